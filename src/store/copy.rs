//! Copies the records of a state directory into another database. A copy that is repeated adds only what is new.

use std::path::Path;

use serde::Serialize;

use super::audit::{self, Follower};
use super::error::CopyError;
use super::revocations::Revocations;
use super::sealing::{SealingKey, SealingKeys};
use super::secrets::{self, Stored};
use super::sql::{Connection, Database, Param, Result, Row};
use super::{feedback, progress, revisions, revocation_table, state_file};

/// How much a copy has added.
#[derive(Default, Serialize)]
pub struct Copied {
    pub revocations: usize,
    pub revisions: u64,
    pub feedback: usize,
    pub audit_records: usize,
    pub secrets: usize,
    /// The secrets for which there was no key, either to open them or to seal them again.
    pub secrets_left: usize,
}

/// A copy that is under way.
struct Copy<'a> {
    source: &'a Database,
    target: &'a Database,
    /// The id of the state file, under which the target remembers how far each part has come.
    replica_id: String,
}

/// Copies a state directory. Its secrets are sealed again with the first of `keys`.
pub fn copy(directory: &Path, target: &Database, keys: &SealingKeys) -> std::result::Result<Copied, CopyError> {
    let source = state_file::open_state_file(directory)?;
    let revocations = Revocations::open(directory);
    if let Some(error) = revocations.file_error() {
        return Err(CopyError::Revocations(error));
    }
    if revocations.has_torn_hashes() {
        return Err(CopyError::TornRevocation);
    }
    let mut opening_keys = keys.clone();
    opening_keys.0.extend(SealingKey::read_own(directory).map_err(CopyError::OwnKey)?);

    let copy = Copy { source: &source, target, replica_id: state_file::replica_id(&source)? };
    // What guards access goes first, in case the copy is cut short.
    let mut copied = Copied { revocations: copy.revocations(&revocations)?, ..Copied::default() };
    for api in source.apis_with_revisions()? {
        copied.revisions += copy.with_both(|source, target| copy_revisions(source, target, &api))?;
    }
    copied.feedback = copy.feedback()?;
    copy.secrets(&opening_keys, keys, &mut copied)?;
    copied.audit_records = copy.audit()?;
    Ok(copied)
}

impl Copy<'_> {
    fn with_both<T>(&self, work: impl FnOnce(&mut dyn Connection, &mut dyn Connection) -> Result<T>) -> Result<T> {
        self.source.read(|source| self.target.write(|target| work(source, target)))
    }

    fn progress_name(&self, part: &str) -> String {
        format!("copy of {} {part}", self.replica_id)
    }

    fn revocations(&self, in_file: &Revocations) -> Result<usize> {
        self.with_both(|source, target| {
            let all = &in_file.all() | &revocation_table::all(source)?;
            let new = &all - &revocation_table::all(target)?;
            revocation_table::insert(target, &new)?;
            Ok(new.len())
        })
    }

    fn feedback(&self) -> Result<usize> {
        let name = self.progress_name("feedback");
        self.with_both(|source, target| {
            target.lock(&name)?;
            let last_copied = progress::get(target, &name)?;
            let mut new = feedback::before(source, i64::MAX)?;
            new.retain(|stored| stored.id > last_copied);
            for stored in new.iter().rev() {
                feedback::insert(target, &stored.feedback)?;
            }
            progress::set(target, &name, new.first().map_or(last_copied, |latest| latest.id), None)?;
            Ok(new.len())
        })
    }

    fn secrets(&self, opening_keys: &SealingKeys, keys: &SealingKeys, copied: &mut Copied) -> Result<()> {
        self.with_both(|source, target| {
            for name in secrets::names(source)? {
                match secrets::get(source, opening_keys, &name)? {
                    Stored::Secret(secret) if !keys.0.is_empty() => {
                        copied.secrets += usize::from(secrets::add(target, keys, &name, &secret)?);
                    }
                    _ => copied.secrets_left += 1,
                }
            }
            Ok(())
        })
    }

    fn audit(&self) -> Result<usize> {
        let totals_name = self.progress_name("totals");
        self.with_both(|source, target| {
            target.lock(&totals_name)?;
            if progress::get(target, &totals_name)? == 0 {
                audit::add_totals_before(source, target)?;
            }
            progress::set(target, &totals_name, 1, None)
        })?;

        let name = self.progress_name("audit");
        let mut follower = Follower::after(self.target.read(|target| progress::get(target, &name))?);
        // A gateway that still runs on the directory must not keep the copy from ending.
        let end = self.source.read(audit::last_id)?;
        let mut count = 0;
        while follower.position < end
            && let Some(stored) = follower.next(self.source)?
        {
            let records: Vec<_> = stored.into_iter().map(|stored| stored.record).collect();
            self.target.write(|target| audit::append(target, &records, &name, follower.position, None))?;
            count += records.len();
        }
        Ok(count)
    }
}

/// Copies the revisions of one API, and returns how many were new. Those that the target has stay the latest.
fn copy_revisions(source: &mut dyn Connection, target: &mut dyn Connection, api: &str) -> Result<u64> {
    target.lock(revisions::LOCK)?;
    let api = Param::from(api);
    let earliest = "SELECT min(position) AS position FROM revisions WHERE api = ?1";
    let earliest: Option<i64> = target.query_value("position", earliest, &[api])?;
    let mut position = earliest.unwrap_or(0);
    let mut count = 0;
    for row in source.query("SELECT * FROM revisions WHERE api = ?1 ORDER BY position DESC", &[api])? {
        position -= 1;
        let name: String = row.get("revision")?;
        let source_hash: Vec<u8> = row.get("source_hash")?;
        let is_current = earliest.is_none() && row.get("is_current")?;
        let values = [
            api,
            (&name).into(),
            Param::Bytes(&source_hash),
            integer(&row, "tool_count")?,
            position.into(),
            integer(&row, "loaded_at")?,
            i64::from(is_current).into(),
            integer(&row, "removed_at")?,
        ];
        count += target
            .execute("INSERT INTO revisions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO NOTHING", &values)?;
    }
    for row in source.query("SELECT * FROM revision_files WHERE api = ?1", &[api])? {
        let revision: String = row.get("revision")?;
        let name: String = row.get("name")?;
        let hash: Vec<u8> = row.get("hash")?;
        let values = [
            api,
            (&revision).into(),
            integer(&row, "position")?,
            (&name).into(),
            integer(&row, "size")?,
            Param::Bytes(&hash),
        ];
        target.insert_rows("revision_files", [values].into_iter(), "ON CONFLICT DO NOTHING")?;
    }
    for row in source.query("SELECT * FROM contents WHERE api = ?1", &[api])? {
        let hash: Vec<u8> = row.get("hash")?;
        let packed: Vec<u8> = row.get("packed")?;
        let values = [api, Param::Bytes(&hash), Param::Bytes(&packed)];
        target.insert_rows("contents", [values].into_iter(), "ON CONFLICT DO NOTHING")?;
    }
    Ok(count)
}

fn integer(row: &Row, column: &'static str) -> Result<Param<'static>> {
    row.get(column).map(Param::Integer)
}
