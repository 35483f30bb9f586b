-- The calls that need a second person. Times are in Unix microseconds.
-- `call_hash` tells a repeat of the call, and is emptied once a repeat is a new call. It is made with a sealing key.
-- `sealed_hashes` has the plain hashes of the call and of its tool's settings, against which a secret could be guessed.
-- `sealed_preview` is the request as approvers see it. Both are sealed like a secret, and emptied once it cannot be sent.
-- `server_run` tells the database from an old copy of it. `org` is JSON, and so is `details`, which has the caller, the
-- tool, and who decided what.
CREATE TABLE approvals (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    person TEXT NOT NULL,
    org TEXT NOT NULL,
    server_run TEXT NOT NULL,
    details TEXT NOT NULL,
    call_hash BLOB NOT NULL,
    sealed_hashes BLOB NOT NULL,
    sealed_preview BLOB NOT NULL
);
CREATE INDEX approvals_by_call ON approvals (call_hash);
CREATE INDEX approvals_by_person ON approvals (person, expires_at);
CREATE INDEX approvals_by_org ON approvals (org, state, created_at);

ALTER TABLE audit ADD COLUMN approval_id TEXT;
ALTER TABLE audit ADD COLUMN approved_by TEXT;
