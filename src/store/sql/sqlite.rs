//! The SQLite file in a state directory. One connection writes, and others read beside it.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use rusqlite::types::ValueRef;
use rusqlite::{OpenFlags, TransactionBehavior, params_from_iter};

use super::connection::{Connection, Dialect};
use super::error::{Error, Result};
use super::schema;
use super::value::{Param, Row};

pub const STATE_FILE: &str = "state.db";

/// A write waits this long for another process to finish its own.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);
/// A read keeps the log from being reused, so it must end.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
const INSTRUCTIONS_BETWEEN_CHECKS: i32 = 100_000;
const MAX_IDLE_READERS: usize = 2;
const WRITER_SETTINGS: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -8000; PRAGMA wal_autocheckpoint = 8000; PRAGMA journal_size_limit = 64000000;";

/// Where the data is kept.
pub enum Location {
    Directory(PathBuf),
    Memory,
    /// There is no state directory, so every query fails.
    Nowhere,
}

/// A state file. If it cannot be opened, each later use tries again.
pub struct Sqlite {
    location: Location,
    writer: Mutex<Option<rusqlite::Connection>>,
    has_writer: AtomicBool,
    idle_readers: Mutex<Vec<rusqlite::Connection>>,
}

impl Sqlite {
    pub fn new(location: Location) -> Self {
        Self { location, writer: Mutex::default(), has_writer: AtomicBool::new(false), idle_readers: Mutex::default() }
    }

    /// Opens the file, or creates it, and migrates it.
    pub fn open(&self) -> Result<()> {
        self.writer().map(drop)
    }

    /// Checks every table but the audit trail's, which are too large to be read at each start.
    pub fn check_integrity(&self) -> Result<()> {
        self.read(|connection| {
            let small_tables = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'audit%'";
            for table in connection.query_column::<String>("name", small_tables, &[])? {
                let sql = "SELECT quick_check FROM pragma_quick_check(?1)";
                let verdict: Option<String> = connection.query_value("quick_check", sql, &[(&table).into()])?;
                if verdict.as_deref() != Some("ok") {
                    return Err(Error::Corrupt);
                }
            }
            Ok(())
        })
    }

    /// Renames the file, and the two that SQLite keeps beside it. The next use starts a new one.
    pub fn set_aside(&self) {
        let Location::Directory(directory) = &self.location else { return };
        self.close(&mut self.writer.lock());
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let new_name = format!("{STATE_FILE}.corrupt-{}", now.as_secs());
        tracing::error!(
            file = %directory.join(STATE_FILE).display(),
            "the state file is corrupt; it is kept as {new_name}, and a new one is started"
        );
        for suffix in ["", "-wal", "-shm"] {
            _ = fs::rename(
                directory.join(format!("{STATE_FILE}{suffix}")),
                directory.join(format!("{new_name}{suffix}")),
            );
        }
    }

    pub fn checkpoint(&self) -> Result<()> {
        Ok(self.writer()?.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?)
    }

    pub fn write<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        in_transaction(&mut *self.writer()?, work)
    }

    /// Writes like [`Self::write`], and returns only once the disk has the transaction.
    pub fn write_durably<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        let mut writer = self.writer()?;
        writer.execute_batch("PRAGMA synchronous = FULL")?;
        let outcome = in_transaction(&mut writer, work);
        writer.execute_batch("PRAGMA synchronous = NORMAL")?;
        outcome
    }

    pub fn read<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        let Location::Directory(directory) = &self.location else { return self.write(work) };
        if !self.has_writer.load(Ordering::Acquire) {
            self.open()?;
        }
        let idle = self.idle_readers.lock().pop();
        let mut reader = match idle {
            Some(reader) => reader,
            None => connect(&directory.join(STATE_FILE))?,
        };
        let deadline = Instant::now() + READ_TIMEOUT;
        reader.progress_handler(INSTRUCTIONS_BETWEEN_CHECKS, Some(move || Instant::now() > deadline))?;
        let value = work(&mut Lent(&reader))?;
        let mut idle_readers = self.idle_readers.lock();
        if idle_readers.len() < MAX_IDLE_READERS {
            idle_readers.push(reader);
        }
        Ok(value)
    }

    /// Locks the connection that writes, and opens it if it is not open.
    fn writer(&self) -> Result<MappedMutexGuard<'_, rusqlite::Connection>> {
        let mut writer = self.writer.lock();
        // What is written to a file that has been deleted would be lost without an error.
        if let Location::Directory(directory) = &self.location
            && writer.is_some()
            && matches!(directory.join(STATE_FILE).try_exists(), Ok(false))
        {
            tracing::error!("the state file has been deleted, and a new one is started");
            self.close(&mut writer);
        }
        let connection = match writer.take() {
            Some(connection) => connection,
            None => self.open_writer()?,
        };
        self.has_writer.store(true, Ordering::Release);
        Ok(MutexGuard::map(writer, |slot| slot.insert(connection)))
    }

    fn open_writer(&self) -> Result<rusqlite::Connection> {
        let mut connection = match &self.location {
            Location::Directory(directory) => {
                create_privately(directory).map_err(Error::CannotCreate)?;
                connect(&directory.join(STATE_FILE))?
            }
            Location::Memory => rusqlite::Connection::open_in_memory()?,
            Location::Nowhere => return Err(Error::NoStateDirectory),
        };
        connection.execute_batch(WRITER_SETTINGS)?;
        connection.set_prepared_statement_cache_capacity(64);
        if schema::version(&mut Lent(&connection))? != schema::LATEST_VERSION {
            in_transaction(&mut connection, schema::migrate)?;
        }
        Ok(connection)
    }

    fn close(&self, writer: &mut Option<rusqlite::Connection>) {
        self.has_writer.store(false, Ordering::Release);
        self.idle_readers.lock().clear();
        *writer = None;
    }
}

/// Reads a state file in whichever schema it has.
pub fn read_unmigrated<T>(file: &Path, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
    work(&mut Lent(&connect(file)?))
}

/// Creates the directory and an empty file, unless they exist, so that only their owner can read them.
fn create_privately(directory: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
    match File::options().write(true).create_new(true).mode(0o600).open(directory.join(STATE_FILE)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn connect(file: &Path) -> Result<rusqlite::Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = rusqlite::Connection::open_with_flags(file, flags)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    Ok(connection)
}

fn in_transaction<T>(
    connection: &mut rusqlite::Connection,
    work: impl FnOnce(&mut dyn Connection) -> Result<T>,
) -> Result<T> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let value = work(&mut Lent(&transaction))?;
    transaction.commit()?;
    Ok(value)
}

struct Lent<'a>(&'a rusqlite::Connection);

impl Connection for Lent<'_> {
    fn dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64> {
        Ok(self.0.prepare_cached(sql)?.execute(params_from_iter(params.iter().map(to_value)))? as u64)
    }

    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let mut statement = self.0.prepare_cached(sql)?;
        let columns: Arc<[String]> = statement.column_names().map(String::from).collect();
        let rows = statement.query_map(params_from_iter(params.iter().map(to_value)), |row| {
            let values = (0..columns.len()).map(|index| row.get(index)).collect::<rusqlite::Result<_>>()?;
            Ok(Row { columns: columns.clone(), values })
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    fn run_script(&mut self, sql: &str) -> Result<()> {
        Ok(self.0.execute_batch(sql)?)
    }

    /// A transaction that writes already has the whole file to itself.
    fn lock(&mut self, _name: &str) -> Result<()> {
        Ok(())
    }
}

fn to_value<'a>(param: &Param<'a>) -> ValueRef<'a> {
    match *param {
        Param::Integer(Some(number)) => ValueRef::Integer(number),
        Param::Text(Some(text)) => ValueRef::Text(text.as_bytes()),
        Param::Bytes(bytes) => ValueRef::Blob(bytes),
        Param::Integer(None) | Param::Text(None) => ValueRef::Null,
    }
}
