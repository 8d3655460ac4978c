-- What recognises redacted content. None of it can be read back.
CREATE TABLE fingerprints (
    workspace TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    -- 'text', 'blob' or 'note'; control/fingerprints.py has the value of each.
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (workspace, kind, value)
);

ALTER TABLE workspaces ADD COLUMN redactions INTEGER NOT NULL DEFAULT 0;
-- The time by which the periodic jobs count ages, and a later reading that they do not yet believe.
ALTER TABLE workspaces ADD COLUMN clock_trusted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workspaces ADD COLUMN clock_doubted INTEGER;

UPDATE workspaces SET clock_trusted = CASE WHEN maintained > created THEN maintained ELSE created END;
