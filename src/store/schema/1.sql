CREATE TABLE replica (id TEXT NOT NULL);
INSERT INTO replica VALUES (lower(hex(randomblob(6))));

-- `spent` holds a bucket every 12 bytes: when it runs out (Unix milliseconds, 8 bytes), then its
-- count (4 bytes), both little-endian. `until` is when the last bucket runs out.
CREATE TABLE counters (key INTEGER PRIMARY KEY, spent BLOB NOT NULL, until INTEGER NOT NULL);
CREATE INDEX counters_by_end ON counters (until);

-- What agents report about the docs. `at` is in Unix seconds.
CREATE TABLE feedback (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, api TEXT NOT NULL, caller TEXT NOT NULL, page TEXT, text TEXT NOT NULL);
