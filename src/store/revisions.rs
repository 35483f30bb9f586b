//! Stores the source files of each load that succeeded. Every function here blocks.

use std::io::Read;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::{ZlibDecoder, ZlibEncoder};
use rusqlite::types::Type;
use rusqlite::{Connection, Error, Result, Row, TransactionBehavior};
use sha2::{Digest, Sha256};

use super::database::Database;

/// The revisions of a pair that was removed are kept for this long.
const RETENTION_AFTER_REMOVAL: Duration = Duration::from_hours(24 * 30);

type Hash = [u8; 32];

/// One version of an API's source files that has been served.
#[derive(Clone)]
pub struct Revision {
    pub name: String,
    /// The hash that approvals are bound to. It is never shown.
    pub source_hash: Hash,
    pub tool_count: u32,
    pub loaded_at: SystemTime,
    pub is_current: bool,
}

/// A revision whose files have been hashed and compressed, so that recording it is quick.
pub struct PackedRevision {
    api: String,
    revision: Revision,
    files: Vec<PackedFile>,
}

struct PackedFile {
    name: String,
    size: i64,
    hash: Hash,
    /// The compressed content, or `None` if an earlier revision has it.
    content: Option<Vec<u8>>,
}

impl Database {
    /// Returns the revisions of an API, the latest first.
    pub fn revisions(&self, api: &str) -> Result<Vec<Revision>> {
        let connection = self.connection();
        let mut query = connection.prepare_cached(
            "SELECT revision, source_hash, tool_count, loaded_at, is_current FROM revisions
             WHERE api = ? ORDER BY position DESC",
        )?;
        query.query_map([api], read_revision)?.collect()
    }

    /// Returns the name of every API that has a revision, even if its pair was removed.
    pub fn apis_with_revisions(&self) -> Result<Vec<String>> {
        let connection = self.connection();
        let mut query = connection.prepare("SELECT DISTINCT api FROM revisions ORDER BY api")?;
        query.query_map([], |row| row.get(0))?.collect()
    }

    /// Returns the name and the size of each file of a revision.
    pub fn revision_listing(&self, api: &str, revision: &str) -> Result<Vec<(String, i64)>> {
        let connection = self.connection();
        let mut query = connection
            .prepare("SELECT name, size FROM revision_files WHERE api = ? AND revision = ? ORDER BY position")?;
        query.query_map([api, revision], |row| row.try_into())?.collect()
    }

    /// Returns the name and the content of each file of a revision, or of the one that `only` names.
    pub fn revision_files(&self, api: &str, revision: &str, only: Option<&str>) -> Result<Vec<(String, Bytes)>> {
        let packed: Vec<(String, Vec<u8>)> = self
            .connection()
            .prepare(
                "SELECT name, packed FROM revision_files LEFT JOIN contents USING (api, hash)
                 WHERE api = ?1 AND revision = ?2 AND name = ifnull(?3, name) ORDER BY position",
            )?
            .query_map((api, revision, only), |row| row.try_into())?
            .collect::<Result<_>>()?;
        let mut files = Vec::with_capacity(packed.len());
        for (name, compressed) in packed {
            files.push((name, decompress(&compressed)?));
        }
        Ok(files)
    }

    /// Prepares a revision for [`Self::record_revisions`]. It calls `files` only if the revision is not stored yet.
    pub fn pack_revision(
        &self,
        api: &str,
        revision: Revision,
        files: impl FnOnce() -> Vec<(String, Bytes)>,
    ) -> Result<PackedRevision> {
        let is_stored = self
            .connection()
            .prepare_cached("SELECT 1 FROM revisions WHERE api = ? AND revision = ?")?
            .exists([api, &revision.name])?;
        let mut packed_files = Vec::new();
        if !is_stored {
            for (name, bytes) in files() {
                packed_files.push(self.pack_file(api, name, &bytes)?);
            }
        }
        Ok(PackedRevision { api: api.into(), revision, files: packed_files })
    }

    fn pack_file(&self, api: &str, name: String, bytes: &[u8]) -> Result<PackedFile> {
        let hash: Hash = Sha256::digest(bytes).into();
        let is_stored = self
            .connection()
            .prepare_cached("SELECT 1 FROM contents WHERE api = ? AND hash = ?")?
            .exists((api, hash))?;
        let content = if is_stored { None } else { Some(compress(bytes)?) };
        Ok(PackedFile { name, size: bytes.len() as i64, hash, content })
    }

    /// Makes each of `loaded` its API's current revision, and keeps only the latest `keep` of that API.
    /// An API for which `exists` is false no longer has a current one. All of it happens, or none.
    pub fn record_revisions<'a>(
        &self,
        loaded: impl Iterator<Item = &'a PackedRevision>,
        keep: u32,
        exists: Option<&dyn Fn(&str) -> bool>,
    ) -> Result<()> {
        let mut connection = self.connection();
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for packed in loaded {
            insert(&transaction, packed)?;
            prune(&transaction, &packed.api, keep)?;
        }
        if let Some(exists) = exists {
            retire_removed_apis(&transaction, exists)?;
        }
        transaction.commit()
    }
}

fn read_revision(row: &Row<'_>) -> Result<Revision> {
    let loaded_at_ms: i64 = row.get("loaded_at")?;
    Ok(Revision {
        name: row.get("revision")?,
        source_hash: row.get("source_hash")?,
        tool_count: row.get("tool_count")?,
        loaded_at: SystemTime::UNIX_EPOCH + Duration::from_millis(loaded_at_ms.unsigned_abs()),
        is_current: row.get("is_current")?,
    })
}

fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut compressed = Vec::new();
    ZlibEncoder::new(bytes, Compression::fast())
        .read_to_end(&mut compressed)
        .map_err(|error| Error::ToSqlConversionFailure(error.into()))?;
    Ok(compressed)
}

fn decompress(compressed: &[u8]) -> Result<Bytes> {
    let mut bytes = Vec::new();
    ZlibDecoder::new(compressed)
        .read_to_end(&mut bytes)
        .map_err(|error| Error::FromSqlConversionFailure(1, Type::Blob, error.into()))?;
    Ok(bytes.into())
}

fn unix_milliseconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

/// Stores a revision with its files, and makes it the current one of its API.
fn insert(connection: &Connection, packed: &PackedRevision) -> Result<()> {
    let PackedRevision { api, revision, files } = packed;
    let name = &revision.name;
    for (position, file) in (0_i64..).zip(files) {
        connection
            .prepare_cached("INSERT OR IGNORE INTO revision_files VALUES (?, ?, ?, ?, ?, ?)")?
            .execute((api, name, position, &file.name, file.size, file.hash))?;
        if let Some(content) = &file.content {
            let mut insert = connection.prepare_cached("INSERT OR IGNORE INTO contents VALUES (?, ?, ?)")?;
            insert.execute((api, file.hash, content))?;
        }
    }
    connection
        .prepare_cached("UPDATE revisions SET is_current = 0 WHERE api = ? AND revision != ? AND is_current")?
        .execute([api, name])?;
    let mut upsert = connection.prepare_cached(
        "INSERT INTO revisions
         VALUES (?1, ?2, ?3, ?4, (SELECT ifnull(max(position), 0) + 1 FROM revisions WHERE api = ?1), ?5, 1, 0)
         ON CONFLICT DO UPDATE SET position = excluded.position, loaded_at = ?5, is_current = 1 WHERE NOT is_current",
    )?;
    upsert.execute((api, name, revision.source_hash, revision.tool_count, unix_milliseconds(revision.loaded_at)))?;
    Ok(())
}

/// Deletes all but the latest `keep` revisions of an API, and the files that only they had.
fn prune(connection: &Connection, api: &str, keep: u32) -> Result<()> {
    let mut delete_older = connection.prepare_cached(
        "DELETE FROM revisions WHERE api = ?1 AND revision IN
         (SELECT revision FROM revisions WHERE api = ?1 ORDER BY position DESC LIMIT -1 OFFSET ?2)",
    )?;
    let deleted = delete_older.execute((api, keep))?;
    if deleted == 0 {
        return Ok(());
    }
    connection.execute(
        "DELETE FROM revision_files WHERE api = ?1 AND revision NOT IN (SELECT revision FROM revisions WHERE api = ?1)",
        [api],
    )?;
    connection.execute(
        "DELETE FROM contents WHERE api = ?1 AND hash NOT IN (SELECT hash FROM revision_files WHERE api = ?1)",
        [api],
    )?;
    Ok(())
}

/// What the revisions of one API say about whether it is served.
struct ApiStatus {
    name: String,
    has_current_revision: bool,
    removed_at_ms: i64,
}

/// Marks each API that no longer exists as removed, and deletes the revisions of those that were removed long ago.
fn retire_removed_apis(connection: &Connection, exists: &dyn Fn(&str) -> bool) -> Result<()> {
    let now = SystemTime::now();
    let apis: Vec<ApiStatus> = connection
        .prepare("SELECT api, max(is_current), max(removed_at) FROM revisions GROUP BY api")?
        .query_map([], |row| {
            Ok(ApiStatus { name: row.get(0)?, has_current_revision: row.get(1)?, removed_at_ms: row.get(2)? })
        })?
        .collect::<Result<_>>()?;
    for api in apis {
        if exists(&api.name) {
            continue;
        }
        if api.has_current_revision {
            connection.execute(
                "UPDATE revisions SET is_current = 0, removed_at = ? WHERE api = ? AND is_current",
                (unix_milliseconds(now), &api.name),
            )?;
        } else if api.removed_at_ms < unix_milliseconds(now - RETENTION_AFTER_REMOVAL) {
            prune(connection, &api.name, 0)?;
        }
    }
    Ok(())
}
