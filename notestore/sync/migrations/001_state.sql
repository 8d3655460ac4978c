-- The fields of each table are described in state.py.
CREATE TABLE position (only INTEGER PRIMARY KEY CHECK (only = 1), json TEXT NOT NULL);

CREATE TABLE bases (
    id TEXT PRIMARY KEY, file TEXT NOT NULL, revision INTEGER NOT NULL, hash TEXT NOT NULL,
    inode INTEGER NOT NULL, stamp INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE heads (
    id TEXT PRIMARY KEY, file TEXT, revision INTEGER NOT NULL, hash TEXT NOT NULL,
    size INTEGER NOT NULL, redacted INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE swaps (
    slot TEXT PRIMARY KEY, file TEXT NOT NULL, expected TEXT NOT NULL, secret INTEGER NOT NULL,
    time REAL NOT NULL, staged TEXT, base TEXT
) WITHOUT ROWID
