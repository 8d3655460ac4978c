"""The index's tables. All of it is derived from git, so a new version is a rebuild, never a migration."""

VERSION = 11

PAGE_BYTES = 2048
"""An edit changes a page in each of three indexes, so the journal holds more edits if pages are small."""

FTS_TABLES = 3
"""How many tables FTS5 makes for `scoped`, all named `scoped_…`."""

STATEMENTS = """
-- How far the index has come. One row. The entries up to `settled` are in `scoped` and `runs`.
CREATE TABLE state (
    tip TEXT, change INTEGER NOT NULL, entry INTEGER NOT NULL, time INTEGER NOT NULL, settled INTEGER NOT NULL
);
INSERT INTO state VALUES (NULL, 0, 0, 0, 0);

-- `position` counts commits and means nothing outside this file. `entry` is the last so far.
CREATE TABLE changes (
    position INTEGER PRIMARY KEY, id TEXT NOT NULL, time INTEGER NOT NULL,
    kind TEXT NOT NULL, label TEXT NOT NULL, prefix TEXT NOT NULL, via TEXT, trigger TEXT,
    reason TEXT NOT NULL, run TEXT, context TEXT, rollback TEXT, source TEXT, approver TEXT,
    oid BLOB, entry INTEGER, pushed TEXT, clock INTEGER
);
CREATE INDEX changes_by_id ON changes (substr(id, 1, 8));
CREATE INDEX changes_by_time ON changes (time);
CREATE INDEX changes_by_clock ON changes (clock) WHERE clock IS NOT NULL;
CREATE INDEX changes_by_source ON changes (source) WHERE source IS NOT NULL;

CREATE TABLE retired (oid TEXT PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE receipts (key TEXT PRIMARY KEY, payload TEXT NOT NULL, reply TEXT NOT NULL);

CREATE TABLE revisions (
    entry INTEGER PRIMARY KEY, op TEXT NOT NULL, note TEXT NOT NULL, seq INTEGER NOT NULL,
    file TEXT NOT NULL, blob BLOB, size INTEGER, origin TEXT, restored INTEGER, undoes TEXT,
    thinned INTEGER NOT NULL, change INTEGER NOT NULL
);
CREATE INDEX revisions_by_note ON revisions (note);
CREATE INDEX revisions_by_seq ON revisions (note, seq);
CREATE INDEX revisions_thinned ON revisions (note) WHERE thinned;

CREATE TABLE remarks (
    entry INTEGER PRIMARY KEY, op TEXT NOT NULL, note TEXT, seq INTEGER, file TEXT,
    correction TEXT, blob TEXT, size INTEGER, thinned INTEGER NOT NULL, change INTEGER NOT NULL,
    resolved INTEGER
);
CREATE INDEX remarks_by_note ON remarks (note);
CREATE INDEX remarks_by_correction ON remarks (correction);
CREATE INDEX remarks_open ON remarks (note) WHERE blob IS NOT NULL AND resolved IS NULL;

-- A stay is the time that a note, or its tombstone, spends at one path: from entry `since` to just
-- before `until`. Edits start no new stay, so listing costs nothing for them.
CREATE TABLE stays (
    since INTEGER PRIMARY KEY, until INTEGER, note TEXT NOT NULL,
    kind TEXT NOT NULL, deleted INTEGER NOT NULL, path TEXT NOT NULL, file TEXT NOT NULL, folded TEXT NOT NULL
);
CREATE INDEX stays_ever ON stays (kind, deleted, path);
CREATE INDEX stays_now ON stays (kind, deleted, path) WHERE until IS NULL;
CREATE INDEX stays_by_note ON stays (note) WHERE until IS NULL;
CREATE INDEX stays_by_folded ON stays (folded) WHERE until IS NULL AND deleted = 0;
CREATE INDEX stays_canvases ON stays (path) WHERE until IS NULL AND deleted = 0 AND path LIKE '%.canvas';
-- By the last segment, for [[wiki links]].
CREATE INDEX stays_by_name ON stays (substr(folded, length(rtrim(folded, replace(folded, '/', ''))) + 1))
    WHERE until IS NULL AND deleted = 0;

-- See scopes.py.
CREATE VIRTUAL TABLE scoped USING fts5 (lists, content = '', columnsize = 0, detail = none, tokenize = ascii);
CREATE TABLE runs (prefix TEXT NOT NULL, run TEXT NOT NULL, PRIMARY KEY (prefix, run)) WITHOUT ROWID
"""
