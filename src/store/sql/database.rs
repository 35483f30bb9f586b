//! A database of either kind, and how its failures are reported.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::connection::Connection;
use super::error::{Error, Result};
use super::postgres::Postgres;
use super::postgres_settings::PostgresSettings;
use super::sqlite::{Location, Sqlite};

/// This many requests may make small changes at once, and this many may search. The other connections are left for the
/// gateway's own work.
const MAX_CHANGES: usize = 4;
const MAX_SEARCHES: usize = 2;
/// A person's searches wait for one another in one of this many lines, so that one person cannot hold up all the others.
const SEARCH_LINES: usize = 64;

/// A state file, or a PostgreSQL database.
pub struct Database {
    engine: Engine,
    /// The tasks whose last attempt failed, so that a series of failures is logged once.
    failing_tasks: Mutex<HashSet<&'static str>>,
    change_turns: Arc<Semaphore>,
    search_turns: Arc<Semaphore>,
    search_lines: [Arc<Semaphore>; SEARCH_LINES],
}

enum Engine {
    Sqlite(Box<Sqlite>),
    Postgres(Postgres),
}

impl Database {
    pub fn in_memory() -> Self {
        Self::sqlite(Location::Memory)
    }

    /// Returns the state file in a directory, which is opened when it is first used.
    pub fn in_directory(directory: Option<&Path>) -> Self {
        Self::sqlite(directory.map_or(Location::Nowhere, |directory| Location::Directory(directory.into())))
    }

    /// Returns a database that is down until [`Self::connect`] has succeeded.
    pub fn postgres(settings: &PostgresSettings) -> Self {
        Self::new(Engine::Postgres(Postgres::new(settings)))
    }

    fn sqlite(location: Location) -> Self {
        Self::new(Engine::Sqlite(Box::new(Sqlite::new(location))))
    }

    fn new(engine: Engine) -> Self {
        Self {
            engine,
            failing_tasks: Mutex::default(),
            change_turns: Arc::new(Semaphore::new(MAX_CHANGES)),
            search_turns: Arc::new(Semaphore::new(MAX_SEARCHES)),
            search_lines: std::array::from_fn(|_| Arc::new(Semaphore::new(1))),
        }
    }

    /// Returns whether other replicas use this database too.
    pub fn is_shared(&self) -> bool {
        matches!(self.engine, Engine::Postgres(_))
    }

    /// Checks that the database can be used, and brings its schema up to date. For PostgreSQL, this is the heartbeat.
    pub fn connect(&self) -> Result<()> {
        match &self.engine {
            Engine::Sqlite(sqlite) => sqlite.open(),
            Engine::Postgres(postgres) => postgres.heartbeat(),
        }
    }

    /// Blocks for as long as the heartbeat finds PostgreSQL down.
    pub fn wait_until_up(&self) {
        if let Engine::Postgres(postgres) = &self.engine {
            postgres.wait_until_up();
        }
    }

    /// Connects, and if the state file is corrupt, sets it aside and starts a new one.
    pub fn connect_or_replace(&self) -> Result<()> {
        if let Engine::Sqlite(sqlite) = &self.engine
            && matches!(sqlite.check_integrity(), Err(Error::Corrupt))
        {
            sqlite.set_aside();
        }
        self.connect()
    }

    /// Moves all that SQLite's log holds into the state file, so that a copy of that file alone is whole.
    pub fn checkpoint(&self) -> Result<()> {
        match &self.engine {
            Engine::Sqlite(sqlite) => sqlite.checkpoint(),
            Engine::Postgres(_) => Ok(()),
        }
    }

    /// Runs queries that change nothing. They hold up no write.
    pub fn read<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        match &self.engine {
            Engine::Sqlite(sqlite) => sqlite.read(work),
            Engine::Postgres(postgres) => postgres.transaction(work),
        }
    }

    /// Runs `work` in one transaction. After an error, that may or may not have been committed.
    pub fn write<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        match &self.engine {
            Engine::Sqlite(sqlite) => sqlite.write(work),
            Engine::Postgres(postgres) => postgres.transaction(work),
        }
    }

    /// Runs `work` in one transaction that not even a power cut undoes. For SQLite, that costs a wait for the disk.
    pub fn write_durably<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        match &self.engine {
            Engine::Sqlite(sqlite) => sqlite.write_durably(work),
            Engine::Postgres(postgres) => postgres.transaction(work),
        }
    }

    /// Runs a request's small piece of work on a thread that may block, when it is that request's turn.
    pub async fn run<T: Send + 'static>(self: &Arc<Self>, work: impl FnOnce(&Self) -> T + Send + 'static) -> T {
        self.run_after(&[&self.change_turns], work).await
    }

    /// Runs a search, which may take long, for the person with this hash.
    pub async fn search<T: Send + 'static>(
        self: &Arc<Self>,
        person_hash: u64,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let line = &self.search_lines[person_hash as usize % SEARCH_LINES];
        self.run_after(&[line, &self.search_turns], work).await
    }

    async fn run_after<T: Send + 'static>(
        self: &Arc<Self>,
        lines: &[&Arc<Semaphore>],
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> T {
        let mut turns = Vec::new();
        for &line in lines {
            turns.push(line.clone().acquire_owned().await);
        }
        let database = self.clone();
        let task = tokio::task::spawn_blocking(move || {
            // The turns last as long as the work, even if the request is dropped.
            let _turns = turns;
            work(&database)
        });
        task.await.expect("work on the database does not panic")
    }

    /// Returns the value of `outcome`, and logs the start and the end of a series of failures, such as a full disk's.
    pub fn log_outcome<T>(&self, task: &'static str, outcome: Result<T>) -> Option<T> {
        self.logged(task, outcome).ok()
    }

    /// Logs as [`Self::log_outcome`] does, and keeps the error.
    pub fn logged<T>(&self, task: &'static str, outcome: Result<T>) -> Result<T> {
        match &outcome {
            Ok(_) => {
                if self.failing_tasks.lock().remove(task) {
                    let name = if self.is_shared() { "PostgreSQL" } else { "the state file" };
                    tracing::info!(task, "{name} works again");
                }
            }
            // These are reported when the database is opened, or by the heartbeat.
            Err(Error::Down | Error::CannotCreate(_) | Error::NoStateDirectory) => {}
            Err(error) => {
                if self.failing_tasks.lock().insert(task) {
                    tracing::error!(%error, "cannot {task}; serving goes on, and it is tried again");
                }
            }
        }
        outcome
    }
}
