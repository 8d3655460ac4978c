-- One row. It travels with a backup, so a recovered data folder is known to that backup's destination.
CREATE TABLE identity (id TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(16))));
