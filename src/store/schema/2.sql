-- Times are in Unix microseconds.

-- The SHA-256 of each API key that was revoked, and when the row was added.
CREATE TABLE revocations (hash BLOB PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;

-- `sealed` is the id of a sealing key (8 bytes), a nonce (12 bytes), and the secret under AES-256-GCM-SIV.
CREATE TABLE secrets (name TEXT PRIMARY KEY, sealed BLOB NOT NULL) WITHOUT ROWID;

-- The questions to a person that have been asked and not yet used. `server_run` tells one run of PostgreSQL from the next.
CREATE TABLE confirmations (id TEXT PRIMARY KEY, server_run TEXT NOT NULL, expires_at INTEGER NOT NULL) WITHOUT ROWID;

-- How far some piece of work has come, so that repeating it stores nothing twice. A few numbers that the store must
-- remember are here too, such as `audit.keep` in seconds.
CREATE TABLE progress (name TEXT PRIMARY KEY, position INTEGER NOT NULL, expires_at INTEGER) WITHOUT ROWID;

-- Each id exceeds the one before by the room that its row takes, so two ids tell how many bytes lie between them.
-- The record of an unfinished call has a `ticket`, and so has the final record that replaces it.
CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    duration_us INTEGER NOT NULL,
    upstream_status INTEGER,
    ticket INTEGER,
    kind TEXT NOT NULL,
    caller TEXT NOT NULL,
    owner TEXT,
    org TEXT,
    name TEXT,
    email TEXT,
    client TEXT,
    client_id TEXT,
    api TEXT,
    tool TEXT,
    revision TEXT,
    route TEXT,
    outcome TEXT NOT NULL,
    cause TEXT,
    rule TEXT,
    approval TEXT,
    request_id TEXT,
    trace_id TEXT,
    session TEXT,
    arguments TEXT
);
CREATE INDEX audit_by_time ON audit (at);
CREATE INDEX audit_by_org ON audit (org, at) WHERE org IS NOT NULL;
CREATE INDEX audit_by_outcome ON audit (outcome, at) WHERE outcome <> 'ok';
CREATE INDEX audit_by_kind ON audit (kind, at) WHERE kind <> 'call';
CREATE INDEX audit_by_ticket ON audit (ticket) WHERE outcome = 'unfinished';

-- SQLite writes each page that a transaction has changed, which in a plain index is one for each caller. So there, these
-- indexes begin with a record's segment, which is 4 MiB of ids, and a search looks into each segment.
CREATE INDEX audit_by_caller ON audit (id >> 22, caller, at);
CREATE INDEX audit_by_email ON audit (id >> 22, email, at) WHERE email IS NOT NULL;
CREATE INDEX audit_by_tool ON audit (id >> 22, tool, at);
CREATE INDEX audit_by_api ON audit (id >> 22, api, at);

-- The calls of each hour. A call counts twice: where `subject` is 'tool' under its tool's name, and where it is 'caller'
-- under its caller's. An empty text stands for no organisation, no API or an unknown tool.
CREATE TABLE audit_totals (
    hour INTEGER NOT NULL,
    subject TEXT NOT NULL,
    org TEXT NOT NULL,
    api TEXT NOT NULL,
    name TEXT NOT NULL,
    calls INTEGER NOT NULL,
    errors INTEGER NOT NULL,
    duration_us INTEGER NOT NULL,
    PRIMARY KEY (hour, subject, org, api, name)
) WITHOUT ROWID;

-- The batches of audit records that a replica holds in its state file until PostgreSQL takes them. `records` is JSON.
CREATE TABLE audit_backlog (
    writer TEXT NOT NULL,
    number INTEGER NOT NULL,
    records TEXT NOT NULL,
    PRIMARY KEY (writer, number)
);
