-- A member and a connection each have a row in keys, which holds their rights and whose secret nobody has.
ALTER TABLE keys ADD COLUMN kind TEXT NOT NULL DEFAULT 'key';
-- A JSON list, or NULL for all that it sees.
ALTER TABLE keys ADD COLUMN write_paths TEXT;
-- The prefix of the key or member that made it. NULL for the operator.
ALTER TABLE keys ADD COLUMN maker TEXT;
ALTER TABLE links ADD COLUMN maker TEXT;

CREATE INDEX keys_by_maker ON keys (maker);

CREATE TABLE members (
    key TEXT PRIMARY KEY REFERENCES keys (prefix) ON DELETE CASCADE,
    email TEXT NOT NULL,
    -- Both are NULL until the first sign-in.
    issuer TEXT,
    subject TEXT
);

CREATE INDEX members_by_email ON members (email);
CREATE INDEX members_by_subject ON members (subject);

CREATE TABLE connections (
    key TEXT PRIMARY KEY REFERENCES keys (prefix) ON DELETE CASCADE,
    resource TEXT NOT NULL,
    -- Hashes: of the client's id, of the part that all of its refresh tokens share, and of the newest one.
    client BLOB NOT NULL,
    family BLOB NOT NULL UNIQUE,
    refresh BLOB NOT NULL
);

CREATE TABLE access_tokens (
    hash BLOB NOT NULL UNIQUE,
    key TEXT NOT NULL REFERENCES keys (prefix) ON DELETE CASCADE,
    expires INTEGER NOT NULL
);

CREATE INDEX access_tokens_by_key ON access_tokens (key);

CREATE TABLE authorization_codes (
    hash BLOB NOT NULL UNIQUE,
    maker TEXT NOT NULL REFERENCES keys (prefix) ON DELETE CASCADE,
    -- What was agreed to, sealed under the code.
    consent TEXT NOT NULL,
    expires INTEGER NOT NULL,
    -- The connection that it was exchanged for.
    used_for TEXT
);

CREATE INDEX authorization_codes_by_maker ON authorization_codes (maker);

CREATE TABLE audit (
    workspace TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    created INTEGER NOT NULL,
    prefix TEXT NOT NULL,
    label TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT,
    -- Only the program's own words, so that no path or address stays here after it is taken out elsewhere.
    detail TEXT,
    PRIMARY KEY (workspace, seq)
);
