-- Changes that wait for review. They are kept here, and not in git, so that no clone holds them.
CREATE TABLE proposals (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    prefix TEXT NOT NULL,
    -- Empty for no run.
    run TEXT NOT NULL,
    -- The proposer and, once closed, whoever closed it, each as a JSON list.
    actor TEXT NOT NULL,
    closer TEXT,
    -- All that the proposer could see.
    folder TEXT NOT NULL,
    -- The old and new name of each folder that moves whole, as JSON.
    moved_folders TEXT NOT NULL,
    state TEXT NOT NULL,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    requests INTEGER NOT NULL,
    verdict TEXT,
    -- Of the last request that set out to close it.
    receipt TEXT
);
CREATE INDEX proposals_by_state ON proposals (workspace, state, created);
CREATE INDEX proposals_by_key ON proposals (workspace, prefix, state);

CREATE TABLE proposed_notes (
    proposal TEXT NOT NULL REFERENCES proposals (id) ON DELETE CASCADE,
    note TEXT NOT NULL,
    seq INTEGER NOT NULL,
    origin TEXT,
    file TEXT,
    edited INTEGER NOT NULL,
    relink INTEGER NOT NULL,
    reasons TEXT NOT NULL,
    accepted INTEGER NOT NULL,
    size INTEGER NOT NULL,
    checksum TEXT,
    base BLOB,
    content BLOB,
    PRIMARY KEY (proposal, note)
);

CREATE TABLE proposal_receipts (
    proposal TEXT NOT NULL REFERENCES proposals (id) ON DELETE CASCADE,
    id TEXT PRIMARY KEY,
    payload TEXT NOT NULL,
    reply TEXT NOT NULL
);
CREATE INDEX proposal_receipts_by_proposal ON proposal_receipts (proposal);

CREATE TABLE proposal_events (
    workspace TEXT NOT NULL,
    -- The time in milliseconds, raised where needed so that it rises within a workspace.
    number INTEGER NOT NULL,
    proposal TEXT NOT NULL REFERENCES proposals (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    PRIMARY KEY (workspace, number)
);
CREATE INDEX proposal_events_by_proposal ON proposal_events (proposal);

-- The number of the last event of a proposal that the webhook has been told of.
ALTER TABLE webhooks ADD COLUMN announced INTEGER NOT NULL DEFAULT 0;

-- What its open proposals hold, so that a write need not add that up to keep to the cap.
ALTER TABLE workspaces ADD COLUMN proposed_bytes INTEGER NOT NULL DEFAULT 0
