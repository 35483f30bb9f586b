-- What agents report about the docs. `at` is in Unix seconds.
CREATE TABLE feedback (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, api TEXT NOT NULL, caller TEXT NOT NULL, org TEXT, page TEXT, text TEXT NOT NULL);

-- Each load that succeeded. `position` orders an API's revisions by when they were last served, and
-- times are in Unix milliseconds. A pair that was removed has no current revision.
CREATE TABLE revisions (
    api TEXT NOT NULL,
    revision TEXT NOT NULL,
    source_hash BLOB NOT NULL,
    tool_count INTEGER NOT NULL,
    position INTEGER NOT NULL,
    loaded_at INTEGER NOT NULL,
    is_current INTEGER NOT NULL,
    removed_at INTEGER NOT NULL,
    PRIMARY KEY (api, revision)
) WITHOUT ROWID;

CREATE TABLE revision_files (
    api TEXT NOT NULL,
    revision TEXT NOT NULL,
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    size INTEGER NOT NULL,
    hash BLOB NOT NULL,
    PRIMARY KEY (api, revision, position)
) WITHOUT ROWID;

-- A file's content in zlib's format, once for all the revisions of an API that have it.
CREATE TABLE contents (api TEXT NOT NULL, hash BLOB NOT NULL, packed BLOB NOT NULL, UNIQUE (api, hash));
