CREATE TABLE orgs (
    name TEXT PRIMARY KEY,
    retention_days INTEGER
);

ALTER TABLE workspaces ADD COLUMN storage_cap INTEGER;
-- When the periodic jobs last ran.
ALTER TABLE workspaces ADD COLUMN maintained INTEGER NOT NULL DEFAULT 0;
-- The last authenticated use, to the hour. Kept for the free plan only.
ALTER TABLE workspaces ADD COLUMN used INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workspaces ADD COLUMN stage TEXT NOT NULL DEFAULT 'active';
-- How long the jobs have seen the stage last, and when they last looked.
ALTER TABLE workspaces ADD COLUMN stage_ran INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workspaces ADD COLUMN stage_seen INTEGER NOT NULL DEFAULT 0;

UPDATE workspaces SET used = created;
