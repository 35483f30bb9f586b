//! The queries of the table `approvals`.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime};

use super::model::{Approval, ApprovalState, CallHash, Hashes};
use crate::json;
use crate::store::sealing::SealingKeys;
use crate::store::sql::{Connection, Dialect, Error, Param, Result, Row, from_microseconds, microseconds};

/// Whoever changes an approval holds this lock.
pub const LOCK: &str = "approvals";
/// An approval can be looked up for this long after its time is up.
const KEPT_AFTER_EXPIRY: Duration = Duration::from_hours(24);
const IS_OPEN: &str = "state IN ('waiting', 'approved')";
/// This is the condition that a row still counts. Every query that has it takes [`present`] as `?1` and `?2`.
/// A rejection lets nothing run, so it counts even in an old copy.
const IS_LIVE: &str = "(expires_at > ?1 AND (server_run = ?2 OR state = 'rejected'))";

/// Returns a text that changes whenever the database may have gone back to an old copy, in which a used approval is unused.
fn server_run(connection: &mut dyn Connection) -> Result<String> {
    if connection.dialect() == Dialect::Postgres {
        // A restart or a failover changes the first part, and a dump that is restored changes one of the others.
        let sql = "SELECT concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), oid,
            pg_relation_filenode('approvals')) AS run FROM pg_database WHERE datname = current_database()";
        return connection.query_value("run", sql, &[])?.ok_or(Error::Damaged("server_run"));
    }
    // A backup that is put in place is another file. A database in memory has no file.
    let sql = "SELECT file FROM pragma_database_list WHERE name = 'main'";
    let file: String = connection.query_value("file", sql, &[])?.unwrap_or_default();
    let Ok(metadata) = fs::metadata(file) else { return Ok(String::new()) };
    Ok(format!("{} {}", metadata.ino(), metadata.created().map_or(0, microseconds)))
}

/// Returns the parameters of a query that has [`IS_LIVE`]: the time, the run, and then the query's own.
fn present<'a>(run: &'a str, own: &[Param<'a>]) -> Vec<Param<'a>> {
    [&[microseconds(SystemTime::now()).into(), run.into()], own].concat()
}

/// Returns the approvals that meet a condition, whose own parameters begin at `?3`.
fn select(
    connection: &mut dyn Connection,
    keys: &SealingKeys,
    condition: &str,
    params: &[Param<'_>],
) -> Result<Vec<Approval>> {
    let sql = format!(
        "SELECT id, CASE WHEN {IS_OPEN} AND NOT {IS_LIVE} THEN 'expired' ELSE state END AS present_state,
            created_at, expires_at, person, org, details, sealed_hashes
         FROM approvals WHERE {condition}"
    );
    let run = server_run(connection)?;
    connection.query(&sql, &present(&run, params))?.iter().map(|row| read_row(row, keys)).collect()
}

fn read_row(row: &Row, keys: &SealingKeys) -> Result<Approval> {
    let id: String = row.get("id")?;
    let org: String = row.get("org")?;
    Ok(Approval {
        hashes: open_hashes(keys, &id, &row.get::<Vec<u8>>("sealed_hashes")?),
        id,
        state: row.get::<String>("present_state")?.parse().map_err(|_| Error::Damaged("state"))?,
        created_at: from_microseconds(row.get("created_at")?),
        expires_at: from_microseconds(row.get("expires_at")?),
        person: row.get("person")?,
        org: serde_json::from_str(&org).map_err(|_| Error::Damaged("org"))?,
        details: serde_json::from_str(&row.get::<String>("details")?).map_err(|_| Error::Damaged("details"))?,
    })
}

fn open_hashes(keys: &SealingKeys, id: &str, sealed: &[u8]) -> Option<Hashes> {
    let opened = keys.open(&place(id, "hashes"), sealed)?;
    let (call, settings) = opened.secret.split_first_chunk()?;
    Some(Hashes { call: *call, settings: settings.try_into().ok()? })
}

pub fn by_id(connection: &mut dyn Connection, keys: &SealingKeys, id: &str) -> Result<Option<Approval>> {
    // PostgreSQL takes no text with this character, and no id has it.
    if id.contains('\0') {
        return Ok(None);
    }
    Ok(select(connection, keys, "id = ?3", &[id.into()])?.pop())
}

/// Returns the approval that decides about a call: one that waits, is approved or is rejected, and has not expired.
///
/// One that was stored under a key which has since been removed is not found.
pub fn by_call(connection: &mut dyn Connection, keys: &SealingKeys, call_hash: &CallHash) -> Result<Option<Approval>> {
    let condition = format!("call_hash = ?3 AND {IS_LIVE}");
    let mut found = Vec::new();
    for key in &keys.0 {
        found.extend(select(connection, keys, &condition, &[Param::Bytes(&key.hash(call_hash))])?);
    }
    // The plain hash is sealed beside the preview, so no edit of a row can make it stand for another call.
    found.retain(|approval| !approval.is_open() || approval.hashes.is_some_and(|hashes| hashes.call == *call_hash));
    Ok(found.into_iter().max_by_key(|approval| (approval.state == ApprovalState::Rejected, approval.created_at)))
}

/// Returns up to `limit` of an organisation's waiting approvals that were made after a time, the oldest first.
pub fn waiting(
    connection: &mut dyn Connection,
    keys: &SealingKeys,
    org: Option<&str>,
    after: i64,
    limit: usize,
) -> Result<Vec<Approval>> {
    let condition =
        format!("org = ?3 AND state = 'waiting' AND created_at > ?4 AND {IS_LIVE} ORDER BY created_at LIMIT ?5");
    select(connection, keys, &condition, &[(&json::to_string(&org)).into(), after.into(), (limit as i64).into()])
}

pub fn open_of_person(connection: &mut dyn Connection, keys: &SealingKeys, person: &str) -> Result<Vec<Approval>> {
    select(connection, keys, &format!("person = ?3 AND {IS_OPEN} AND {IS_LIVE}"), &[person.into()])
}

/// Adds an approval. No two that wait in one organisation get the same time, so a time can serve as a cursor.
pub fn insert(connection: &mut dyn Connection, keys: &SealingKeys, approval: &Approval, preview: &str) -> Result<()> {
    let hashes = approval.hashes.ok_or(Error::Damaged("sealed_hashes"))?;
    let seal = |part, secret: &[u8]| keys.seal(&place(&approval.id, part), secret).ok_or(Error::NoSealingKey);
    let call_hash = keys.0.first().ok_or(Error::NoSealingKey)?.hash(&hashes.call);
    let sealed_hashes = seal("hashes", &[hashes.call, hashes.settings].concat())?;
    let sealed_preview = seal("preview", preview.as_bytes())?;
    let org = json::to_string(&approval.org);
    let latest = "SELECT max(created_at) AS latest FROM approvals WHERE org = ?1 AND state = 'waiting'";
    let latest: i64 = connection.query_value("latest", latest, &[(&org).into()])?.unwrap_or(0);
    let created_at = microseconds(approval.created_at).max(latest + 1);
    let details = json::to_string(&approval.details);
    let run = server_run(connection)?;
    let values = [
        (&approval.id).into(),
        <&str>::from(approval.state).into(),
        created_at.into(),
        microseconds(approval.expires_at).into(),
        (&approval.person).into(),
        (&org).into(),
        (&run).into(),
        (&details).into(),
        Param::Bytes(&call_hash),
        Param::Bytes(&sealed_hashes),
        Param::Bytes(&sealed_preview),
    ];
    connection.insert_rows("approvals", [values].into_iter(), "")
}

/// Stores an approval's state and details, and erases what that state has no more use for.
pub fn update(connection: &mut dyn Connection, approval: &Approval) -> Result<()> {
    let id = Param::from(&approval.id);
    let details = json::to_string(&approval.details);
    let values = [id, <&str>::from(approval.state).into(), (&details).into()];
    connection.execute("UPDATE approvals SET state = ?2, details = ?3 WHERE id = ?1", &values)?;
    if !approval.is_open() {
        let erase = "UPDATE approvals SET sealed_hashes = ?2, sealed_preview = ?2 WHERE id = ?1";
        connection.execute(erase, &[id, Param::Bytes(&[])])?;
    }
    if approval.state == ApprovalState::Used {
        connection.execute("UPDATE approvals SET call_hash = ?2 WHERE id = ?1", &[id, Param::Bytes(&[])])?;
    }
    Ok(())
}

/// Returns the preview of an approval, unless it has been erased or no key opens it.
pub fn preview(connection: &mut dyn Connection, keys: &SealingKeys, id: &str) -> Result<Option<String>> {
    let sql = "SELECT sealed_preview FROM approvals WHERE id = ?1";
    let sealed: Vec<u8> = connection.query_value("sealed_preview", sql, &[id.into()])?.unwrap_or_default();
    let opened = keys.open(&place(id, "preview"), &sealed);
    Ok(opened.and_then(|opened| String::from_utf8(opened.secret).ok()))
}

/// What is sealed opens only in its own row and column.
fn place(id: &str, part: &str) -> String {
    format!("approvals/{id}/{part}")
}

pub fn forget_expired(connection: &mut dyn Connection) -> Result<()> {
    connection.lock(LOCK)?;
    let long_ago = microseconds(SystemTime::now() - KEPT_AFTER_EXPIRY);
    connection.execute("DELETE FROM approvals WHERE expires_at < ?1", &[long_ago.into()])?;
    let erase = format!(
        "UPDATE approvals SET call_hash = ?3, sealed_hashes = ?3, sealed_preview = ?3
         WHERE call_hash <> ?3 AND NOT {IS_LIVE}"
    );
    let run = server_run(connection)?;
    connection.execute(&erase, &present(&run, &[Param::Bytes(&[])])).map(drop)
}

/// Copies the open approvals that the target lacks, and returns how many those were.
///
/// Each waits afresh there, because a gateway that still runs on the source may yet use one that is approved.
pub fn copy_open(
    source: &mut dyn Connection,
    target: &mut dyn Connection,
    opening_keys: &SealingKeys,
    keys: &SealingKeys,
) -> Result<usize> {
    if keys.0.is_empty() {
        return Ok(0);
    }
    target.lock(LOCK)?;
    let mut count = 0;
    for mut approval in select(source, opening_keys, &format!("{IS_OPEN} AND {IS_LIVE} ORDER BY created_at"), &[])? {
        let Some(hashes) = approval.hashes else { continue };
        if by_id(target, keys, &approval.id)?.is_some() || by_call(target, keys, &hashes.call)?.is_some() {
            continue;
        }
        // A gateway that still runs on the source may just have used the approval.
        let Some(preview) = preview(source, opening_keys, &approval.id)? else { continue };
        approval.state = ApprovalState::Waiting;
        for rule in &mut approval.details.rules {
            rule.approved = None;
        }
        insert(target, keys, &approval, &preview)?;
        count += 1;
    }
    Ok(count)
}
