//! Stores the source files of each load that succeeded. Every function here blocks.

use std::borrow::Cow;
use std::collections::HashSet;
use std::io::Read;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use flate2::Compression;
use flate2::bufread::{ZlibDecoder, ZlibEncoder};
use sha2::{Digest, Sha256};

use super::sql::{Connection, Database, Error, Param, Result, Row, microseconds};

/// The revisions of a pair that was removed are kept for this long.
const RETENTION_AFTER_REMOVAL: Duration = Duration::from_hours(24 * 30);
/// Whoever changes revisions holds this lock.
pub(super) const LOCK: &str = "revisions";

type Hash = [u8; 32];

/// One version of an API's source files that has been served.
#[derive(Clone)]
pub struct Revision {
    pub name: String,
    /// The hash that confirmations are bound to. It is never shown.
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
    content: Content,
}

enum Content {
    Compressed(Vec<u8>),
    /// An earlier revision has this content. It is kept in case another replica prunes that one meanwhile.
    Plain(Bytes),
}

impl Database {
    /// Returns the revisions of an API, the latest first.
    pub fn revisions(&self, api: &str) -> Result<Vec<Revision>> {
        let sql = "SELECT * FROM revisions WHERE api = ?1 ORDER BY position DESC";
        self.read(|connection| connection.query(sql, &[api.into()]))?.iter().map(read_revision).collect()
    }

    /// Returns the name of every API that has a revision, even if its pair was removed.
    pub fn apis_with_revisions(&self) -> Result<Vec<String>> {
        self.read(|connection| connection.query_column("api", "SELECT DISTINCT api FROM revisions ORDER BY api", &[]))
    }

    /// Returns the name and the size of each file of a revision.
    pub fn revision_listing(&self, api: &str, revision: &str) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT name, size FROM revision_files WHERE api = ?1 AND revision = ?2 ORDER BY position";
        let rows = self.read(|connection| connection.query(sql, &[api.into(), revision.into()]))?;
        rows.iter().map(|row| Ok((row.get("name")?, row.get("size")?))).collect()
    }

    /// Returns the name and the content of each file of a revision, or of the one that `only` names.
    pub fn revision_files(&self, api: &str, revision: &str, only: Option<&str>) -> Result<Vec<(String, Bytes)>> {
        let sql = "SELECT name, packed FROM revision_files LEFT JOIN contents USING (api, hash)
                   WHERE api = ?1 AND revision = ?2 AND name = coalesce(?3, name) ORDER BY position";
        let rows = self.read(|connection| connection.query(sql, &[api.into(), revision.into(), Param::Text(only)]))?;
        rows.iter().map(|row| Ok((row.get("name")?, decompress(&row.get::<Vec<u8>>("packed")?)?))).collect()
    }

    /// Prepares a revision for [`Self::record_revisions`]. That works even while the database does not.
    pub fn pack_revision(&self, api: &str, revision: Revision, files: Vec<(String, Bytes)>) -> PackedRevision {
        let stored_hashes = self.read(|connection| stored_hashes(connection, api)).unwrap_or_default();
        let mut packed_files = Vec::new();
        for (name, bytes) in files {
            let hash: Hash = Sha256::digest(&bytes).into();
            let size = bytes.len() as i64;
            let is_stored = stored_hashes.contains(&hash);
            let content = if is_stored { Content::Plain(bytes) } else { Content::Compressed(compress(&bytes)) };
            packed_files.push(PackedFile { name, size, hash, content });
        }
        PackedRevision { api: api.into(), revision, files: packed_files }
    }

    /// Makes each of `loaded` in turn its API's current revision, and keeps only the latest `keep` of that API.
    /// If `pair_names` is given, any other API no longer has a current one. All of it happens, or none.
    pub fn record_revisions<'a>(
        &self,
        loaded: impl Iterator<Item = &'a PackedRevision>,
        keep: u32,
        pair_names: Option<&HashSet<String>>,
    ) -> Result<()> {
        self.write(|connection| {
            connection.lock(LOCK)?;
            for packed in loaded {
                if make_current(connection, packed)? {
                    insert_files(connection, packed)?;
                }
                prune(connection, &packed.api, keep)?;
            }
            if let Some(pair_names) = pair_names {
                retire_removed_apis(connection, pair_names)?;
            }
            Ok(())
        })
    }
}

fn read_revision(row: &Row) -> Result<Revision> {
    let loaded_at_ms: i64 = row.get("loaded_at")?;
    Ok(Revision {
        name: row.get("revision")?,
        source_hash: row.get("source_hash")?,
        tool_count: row.get("tool_count")?,
        loaded_at: SystemTime::UNIX_EPOCH + Duration::from_millis(loaded_at_ms.unsigned_abs()),
        is_current: row.get("is_current")?,
    })
}

fn compress(bytes: &[u8]) -> Vec<u8> {
    let mut compressed = Vec::new();
    ZlibEncoder::new(bytes, Compression::fast()).read_to_end(&mut compressed).expect("memory can be read");
    compressed
}

fn decompress(compressed: &[u8]) -> Result<Bytes> {
    let mut bytes = Vec::new();
    ZlibDecoder::new(compressed).read_to_end(&mut bytes).map_err(|_| Error::Damaged("packed"))?;
    Ok(bytes.into())
}

fn unix_milliseconds(time: SystemTime) -> i64 {
    microseconds(time) / 1000
}

fn stored_hashes(connection: &mut dyn Connection, api: &str) -> Result<Vec<Hash>> {
    connection.query_column("hash", "SELECT hash FROM contents WHERE api = ?1", &[api.into()])
}

/// Makes a revision the current one of its API, and returns whether that changed anything.
fn make_current(connection: &mut dyn Connection, packed: &PackedRevision) -> Result<bool> {
    let PackedRevision { api, revision, .. } = packed;
    let changed = connection.execute(
        "INSERT INTO revisions
         VALUES (?1, ?2, ?3, ?4, (SELECT coalesce(max(position), 0) + 1 FROM revisions WHERE api = ?1), ?5, 1, 0)
         ON CONFLICT (api, revision) DO UPDATE SET position = excluded.position, loaded_at = ?5, is_current = 1
         WHERE revisions.is_current = 0",
        &[
            api.into(),
            (&revision.name).into(),
            Param::Bytes(&revision.source_hash),
            i64::from(revision.tool_count).into(),
            unix_milliseconds(revision.loaded_at).into(),
        ],
    )?;
    if changed == 0 {
        return Ok(false);
    }
    let sql = "UPDATE revisions SET is_current = 0 WHERE api = ?1 AND revision <> ?2 AND is_current = 1";
    connection.execute(sql, &[api.into(), (&revision.name).into()])?;
    Ok(true)
}

fn insert_files(connection: &mut dyn Connection, packed: &PackedRevision) -> Result<()> {
    let PackedRevision { api, revision, files } = packed;
    let listing = files.iter().enumerate().map(|(position, file)| {
        let position = position as i64;
        let name = &file.name;
        [api.into(), (&revision.name).into(), position.into(), name.into(), file.size.into(), Param::Bytes(&file.hash)]
    });
    connection.insert_rows("revision_files", listing, "ON CONFLICT DO NOTHING")?;

    let stored_hashes = stored_hashes(connection, api)?;
    for file in files.iter().filter(|file| !stored_hashes.contains(&file.hash)) {
        let compressed = match &file.content {
            Content::Compressed(compressed) => Cow::from(compressed),
            Content::Plain(bytes) => Cow::from(compress(bytes)),
        };
        let sql = "INSERT INTO contents VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        connection.execute(sql, &[api.into(), Param::Bytes(&file.hash), Param::Bytes(&compressed)])?;
    }
    Ok(())
}

/// Deletes all but the latest `keep` revisions of an API, and the files that only they had.
fn prune(connection: &mut dyn Connection, api: &str, keep: u32) -> Result<()> {
    let deleted = connection.execute(
        "DELETE FROM revisions WHERE api = ?1 AND revision NOT IN
         (SELECT revision FROM revisions WHERE api = ?1 ORDER BY position DESC LIMIT ?2)",
        &[api.into(), i64::from(keep).into()],
    )?;
    if deleted == 0 {
        return Ok(());
    }
    connection.execute(
        "DELETE FROM revision_files WHERE api = ?1 AND revision NOT IN (SELECT revision FROM revisions WHERE api = ?1)",
        &[api.into()],
    )?;
    connection.execute(
        "DELETE FROM contents WHERE api = ?1 AND hash NOT IN (SELECT hash FROM revision_files WHERE api = ?1)",
        &[api.into()],
    )?;
    Ok(())
}

/// Marks each API that no longer exists as removed, and deletes the revisions of those that were removed long ago.
fn retire_removed_apis(connection: &mut dyn Connection, pair_names: &HashSet<String>) -> Result<()> {
    let now = SystemTime::now();
    let sql = "SELECT api, max(is_current) AS has_current, max(removed_at) AS removed_at FROM revisions GROUP BY api";
    for row in connection.query(sql, &[])? {
        let api: String = row.get("api")?;
        if pair_names.contains(&api) {
            continue;
        }
        if row.get("has_current")? {
            connection.execute(
                "UPDATE revisions SET is_current = 0, removed_at = ?1 WHERE api = ?2 AND is_current = 1",
                &[unix_milliseconds(now).into(), (&api).into()],
            )?;
        } else if row.get::<i64>("removed_at")? < unix_milliseconds(now - RETENTION_AFTER_REMOVAL) {
            prune(connection, &api, 0)?;
        }
    }
    Ok(())
}
