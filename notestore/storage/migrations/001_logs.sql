-- One row. `version` rises with every change to the control tables, and its lock puts those in order.
CREATE TABLE cluster (id TEXT NOT NULL, version BIGINT NOT NULL, has_objects BOOLEAN NOT NULL, last_backup BIGINT);
INSERT INTO cluster VALUES (replace(gen_random_uuid()::text, '-', ''), 0, false);

-- `seq` counts the appends to a log. A rewrite starts a new generation.
CREATE TABLE heads (
    workspace TEXT PRIMARY KEY,
    generation BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    tip TEXT NOT NULL,
    -- How many notes there were at the commit `counted`.
    counted TEXT,
    notes BIGINT
) WITH (fillfactor = 50);

-- What is in the object store, or on its way there. A row is made before its upload starts.
CREATE TABLE objects (
    key TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    -- When it was made, or when a pack last stopped needing it.
    touched TIMESTAMPTZ NOT NULL DEFAULT now()
);
CREATE INDEX objects_by_workspace ON objects (workspace);

-- A pack takes a log from the commit `base` to `tip`, which are its appends `first_seq` to `seq`.
-- Its bytes are in `body` and `idx`, or under the key `object`.
CREATE TABLE packs (
    id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES heads ON DELETE CASCADE,
    first_seq BIGINT NOT NULL,
    seq BIGINT NOT NULL,
    base TEXT,
    tip TEXT NOT NULL,
    name TEXT NOT NULL,
    size BIGINT NOT NULL,
    object TEXT REFERENCES objects,
    body BYTEA,
    idx BYTEA
);
ALTER TABLE packs ALTER body SET STORAGE EXTERNAL;
CREATE INDEX packs_by_seq ON packs (workspace, seq);
CREATE INDEX packs_by_object ON packs (object) WHERE object IS NOT NULL;

-- The oldest generation of each workspace that a node's cache may hold.
CREATE TABLE cached (
    node TEXT NOT NULL,
    workspace TEXT NOT NULL,
    name TEXT NOT NULL,
    generation BIGINT NOT NULL,
    PRIMARY KEY (node, workspace)
);
CREATE INDEX cached_by_workspace ON cached (workspace);

CREATE TABLE leases (name TEXT PRIMARY KEY, holder TEXT NOT NULL, expires TIMESTAMPTZ NOT NULL);

-- For the rate limit: when each key will have earned back what it has spent.
CREATE UNLOGGED TABLE debts (prefix TEXT PRIMARY KEY, repaid DOUBLE PRECISION NOT NULL);
