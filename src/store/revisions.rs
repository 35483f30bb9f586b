//! The source files of each load that succeeded. Everything here blocks.

use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::{ZlibDecoder, ZlibEncoder};
use rusqlite::types::Type;
use rusqlite::{Connection, Error, Result, TransactionBehavior};
use sha2::{Digest, Sha256};

use super::Database;

/// How long the history of a pair that was removed is kept.
const AFTERLIFE: Duration = Duration::from_hours(24 * 30);

type Hash = [u8; 32];

#[derive(Clone)]
pub struct Revision {
    pub name: String,
    /// It keys approvals, and is never shown.
    pub source_hash: Hash,
    pub tool_count: u32,
    pub loaded_at: SystemTime,
    pub is_current: bool,
}

/// A revision with the slow work done, so that recording it is quick.
pub struct Packed {
    api: String,
    revision: Revision,
    files: Vec<PackedFile>,
}

struct PackedFile {
    name: String,
    size: i64,
    hash: Hash,
    /// `None` if an earlier revision has it.
    content: Option<Vec<u8>>,
}

impl Database {
    /// For a command, which must not start a state file where there is none.
    pub fn open_existing(directory: &Path) -> std::result::Result<Self, String> {
        let file = directory.join("state.db");
        std::fs::File::open(&file).map_err(|error| format!("cannot read {}: {error}", file.display()))?;
        Self::open(directory)
    }

    /// The latest first.
    pub fn revisions(&self, api: &str) -> Result<Vec<Revision>> {
        let connection = self.connection();
        let mut query = connection.prepare_cached(
            "SELECT revision, source_hash, tool_count, loaded_at, is_current FROM revisions
             WHERE api = ? ORDER BY position DESC",
        )?;
        let revision = |row: &rusqlite::Row<'_>| {
            let (name, source_hash, tool_count, loaded_at, is_current): (_, _, _, i64, _) = row.try_into()?;
            let loaded_at = SystemTime::UNIX_EPOCH + Duration::from_millis(loaded_at.unsigned_abs());
            Ok(Revision { name, source_hash, tool_count, loaded_at, is_current })
        };
        query.query_map([api], revision)?.collect()
    }

    /// Every API that has a revision, even if its pair was removed.
    pub fn revised_apis(&self) -> Result<Vec<String>> {
        let connection = self.connection();
        let mut query = connection.prepare("SELECT DISTINCT api FROM revisions ORDER BY api")?;
        query.query_map([], |row| row.get(0))?.collect()
    }

    /// The name and the size of each file.
    pub fn revision_listing(&self, api: &str, revision: &str) -> Result<Vec<(String, i64)>> {
        let connection = self.connection();
        let mut query = connection
            .prepare("SELECT name, size FROM revision_files WHERE api = ? AND revision = ? ORDER BY position")?;
        query.query_map([api, revision], |row| row.try_into())?.collect()
    }

    /// The name and the content of each file, or only of the one with this name.
    pub fn revision_files(&self, api: &str, revision: &str, only: Option<&str>) -> Result<Vec<(String, Bytes)>> {
        let packed: Vec<(String, Vec<u8>)> = self
            .connection()
            .prepare(
                "SELECT name, packed FROM revision_files LEFT JOIN contents USING (api, hash)
                 WHERE api = ?1 AND revision = ?2 AND name = ifnull(?3, name) ORDER BY position",
            )?
            .query_map((api, revision, only), |row| row.try_into())?
            .collect::<Result<_>>()?;
        let unpack = |(name, packed): (String, Vec<u8>)| {
            let content = read_all(ZlibDecoder::new(&*packed));
            Ok((name, content.map_err(|error| Error::FromSqlConversionFailure(1, Type::Blob, error.into()))?.into()))
        };
        packed.into_iter().map(unpack).collect()
    }

    /// `files` is called only for a revision that is not stored yet.
    pub fn pack(&self, api: &str, revision: Revision, files: impl FnOnce() -> Vec<(String, Bytes)>) -> Result<Packed> {
        let known = "SELECT 1 FROM revisions WHERE api = ? AND revision = ?";
        let is_known = self.connection().prepare_cached(known)?.exists([api, &revision.name])?;
        let pack = |(name, bytes): (String, Bytes)| {
            let hash: Hash = Sha256::digest(&bytes).into();
            let held = "SELECT 1 FROM contents WHERE api = ? AND hash = ?";
            let is_held = self.connection().prepare_cached(held)?.exists((api, hash))?;
            let content = (!is_held).then(|| read_all(ZlibEncoder::new(&*bytes, Compression::fast()))).transpose();
            let content = content.map_err(|error| Error::ToSqlConversionFailure(error.into()))?;
            Ok(PackedFile { name, size: bytes.len() as i64, hash, content })
        };
        let files = if is_known { Vec::new() } else { files().into_iter().map(pack).collect::<Result<_>>()? };
        Ok(Packed { api: api.into(), revision, files })
    }

    /// Makes each of `loaded` its API's current revision, and keeps only the latest `keep` of that API.
    /// An API for which `exists` is false no longer has a current one. All of it happens, or none.
    pub fn record<'a>(
        &self,
        loaded: impl Iterator<Item = &'a Packed>,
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
            retire(&transaction, exists)?;
        }
        transaction.commit()
    }
}

fn read_all(mut reader: impl Read) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).map(|_| bytes)
}

fn unix_milliseconds(time: SystemTime) -> i64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

fn insert(connection: &Connection, Packed { api, revision, files }: &Packed) -> Result<()> {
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

fn prune(connection: &Connection, api: &str, keep: u32) -> Result<()> {
    let mut drop_older = connection.prepare_cached(
        "DELETE FROM revisions WHERE api = ?1 AND revision IN
         (SELECT revision FROM revisions WHERE api = ?1 ORDER BY position DESC LIMIT -1 OFFSET ?2)",
    )?;
    if drop_older.execute((api, keep))? > 0 {
        for orphans in [
            "DELETE FROM revision_files WHERE api = ?1 AND revision NOT IN (SELECT revision FROM revisions WHERE api = ?1)",
            "DELETE FROM contents WHERE api = ?1 AND hash NOT IN (SELECT hash FROM revision_files WHERE api = ?1)",
        ] {
            connection.execute(orphans, [api])?;
        }
    }
    Ok(())
}

fn retire(connection: &Connection, exists: &dyn Fn(&str) -> bool) -> Result<()> {
    let now = SystemTime::now();
    let apis: Vec<(String, bool, i64)> = connection
        .prepare("SELECT api, max(is_current), max(removed_at) FROM revisions GROUP BY api")?
        .query_map([], |row| row.try_into())?
        .collect::<Result<_>>()?;
    for (api, was_served, removed_at) in apis.into_iter().filter(|(api, ..)| !exists(api)) {
        if was_served {
            let removal = "UPDATE revisions SET is_current = 0, removed_at = ? WHERE api = ? AND is_current";
            connection.execute(removal, (unix_milliseconds(now), api))?;
        } else if removed_at < unix_milliseconds(now - AFTERLIFE) {
            prune(connection, &api, 0)?;
        }
    }
    Ok(())
}
