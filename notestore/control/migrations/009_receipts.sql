-- The replies that held a new secret, for requests that are sent again with their idempotency key.
CREATE TABLE receipts (
    id TEXT PRIMARY KEY,
    payload TEXT NOT NULL,
    reply TEXT NOT NULL,
    created INTEGER NOT NULL
);
CREATE INDEX receipts_by_age ON receipts (created)
