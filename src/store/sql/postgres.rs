//! A pool of connections to PostgreSQL, and the heartbeat that says whether it is up.
//!
//! While it is down, every query fails at once, and only the heartbeat goes on trying.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::BytesMut;
use deadpool_postgres::{Manager, Object, Pool, PoolError, TimeoutType};
use rusqlite::types::Value;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;
use tokio_postgres::Statement;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::connection::{Connection, Dialect};
use super::error::{Error, Result};
use super::postgres_settings::PostgresSettings;
use super::schema;
use super::value::{Param, Row};

/// The heartbeat has one more connection, so that it never waits for one.
const MAX_CONNECTIONS: usize = 9;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A server that leaves a heartbeat unanswered for this long is down, which also ends every query that waits for it.
const HEARTBEAT_TIMEOUT: Duration = Duration::from_secs(2);
/// The server ends a slow statement before this, so only a connection that has died without a word takes so long.
const STATEMENT_TIMEOUT: Duration = Duration::from_secs(15);
const MIGRATION_TIMEOUT: Duration = Duration::from_hours(1);
/// A replica that hangs in a transaction must not hold its locks against the others. The settings are the transaction's
/// own, so that they also hold behind a pooler.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = '10s';
    SET LOCAL idle_in_transaction_session_timeout = '5s'; SET LOCAL plan_cache_mode = force_custom_plan";

/// The connections have a thread of their own, so that they take no turns from calls.
static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let runtime = Builder::new_multi_thread().worker_threads(1).thread_name("postgres").enable_all().build();
    runtime.expect("a thread can be started")
});

/// One PostgreSQL database.
pub struct Postgres {
    pool: Pool,
    heartbeat_pool: Pool,
    is_down: watch::Sender<bool>,
    has_been_up: AtomicBool,
}

impl Postgres {
    /// Returns a database that is down until its first heartbeat.
    pub fn new(settings: &PostgresSettings) -> Self {
        Self {
            pool: new_pool(settings, MAX_CONNECTIONS),
            heartbeat_pool: new_pool(settings, 1),
            is_down: watch::Sender::new(true),
            has_been_up: AtomicBool::new(false),
        }
    }

    /// Finds out whether the server is up, and migrates a schema that is missing or old.
    pub fn heartbeat(&self) -> Result<()> {
        let outcome = lend(&self.heartbeat_pool, HEARTBEAT_TIMEOUT, None, |connection| self.check_schema(connection));
        self.is_down.send_replace(outcome.is_err());
        if outcome.is_ok() {
            self.has_been_up.store(true, Ordering::Relaxed);
        } else {
            // The other connections may be just as dead, and each would have to time out to show it.
            self.pool.retain(|_, _| false);
        }
        outcome
    }

    fn check_schema(&self, connection: &mut Lent) -> Result<()> {
        let version = schema::version(connection)?;
        // During a rolling upgrade, a replica that is running goes on after a newer one has migrated.
        if version > schema::LATEST_VERSION && !self.has_been_up.load(Ordering::Relaxed) {
            return Err(Error::NewerSchema(version));
        }
        if version >= schema::LATEST_VERSION {
            return Ok(());
        }
        let query = "SELECT current_setting('server_encoding') AS encoding";
        let encoding = (connection as &mut dyn Connection).query_value::<String>("encoding", query, &[])?;
        if !matches!(encoding.as_deref(), Some("UTF8" | "SQL_ASCII")) {
            return Err(Error::Postgres("the database must be created with the encoding UTF8".into()));
        }
        connection.timeout = MIGRATION_TIMEOUT;
        connection.in_transaction(|connection| {
            connection.run_script("SET LOCAL statement_timeout = 0")?;
            schema::migrate(connection)
        })
    }

    pub fn wait_until_up(&self) {
        _ = RUNTIME.block_on(self.is_down.subscribe().wait_for(|is_down| !is_down));
    }

    /// Runs `work` in a transaction. Reads have one too, since that carries the timeouts.
    pub fn transaction<T>(&self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        lend(&self.pool, STATEMENT_TIMEOUT, Some(self.is_down.subscribe()), |connection| {
            connection.in_transaction(work)
        })
    }
}

fn new_pool(settings: &PostgresSettings, size: usize) -> Pool {
    let manager = Manager::new(settings.config.clone(), MakeRustlsConnect::new(settings.tls.clone()));
    let pool = Pool::builder(manager)
        .max_size(size)
        .runtime(deadpool_postgres::Runtime::Tokio1)
        .create_timeout(Some(CONNECT_TIMEOUT))
        .wait_timeout(Some(CONNECT_TIMEOUT));
    pool.build().expect("the pool has a runtime for its timeouts")
}

fn lend<T>(
    pool: &Pool,
    timeout: Duration,
    is_down: Option<watch::Receiver<bool>>,
    work: impl FnOnce(&mut Lent) -> Result<T>,
) -> Result<T> {
    let client = wait(pool.get(), STATEMENT_TIMEOUT, is_down.clone())?;
    let mut connection = Lent { client, timeout, is_down };
    let outcome = work(&mut connection);
    // Closing the connection rolls its transaction back, and leaves a server that is no longer the primary.
    if outcome.is_err() {
        drop(Object::take(connection.client));
    }
    outcome
}

/// Blocks until a request ends, its time is up, or the server is found to be down.
fn wait<T, E: Into<Error>>(
    request: impl Future<Output = std::result::Result<T, E>>,
    timeout: Duration,
    is_down: Option<watch::Receiver<bool>>,
) -> Result<T> {
    let until_down = async {
        match is_down {
            Some(mut is_down) => _ = is_down.wait_for(|is_down| *is_down).await,
            None => std::future::pending().await,
        }
    };
    RUNTIME.block_on(async {
        tokio::select! {
            biased;
            () = until_down => Err(Error::Down),
            outcome = pin!(request) => outcome.map_err(Into::into),
            () = tokio::time::sleep(timeout) => Err(no_answer()),
        }
    })
}

fn no_answer() -> Error {
    Error::Postgres("it does not answer".into())
}

impl From<PoolError> for Error {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Backend(error) => error.into(),
            PoolError::Timeout(TimeoutType::Wait) => Self::Busy,
            _ => no_answer(),
        }
    }
}

struct Lent {
    client: Object,
    timeout: Duration,
    /// This is `None` for the heartbeat.
    is_down: Option<watch::Receiver<bool>>,
}

impl Lent {
    fn in_transaction<T>(&mut self, work: impl FnOnce(&mut dyn Connection) -> Result<T>) -> Result<T> {
        self.run_script(BEGIN)?;
        let value = work(self)?;
        self.run_script("COMMIT")?;
        Ok(value)
    }

    fn wait<T>(&self, request: impl Future<Output = std::result::Result<T, tokio_postgres::Error>>) -> Result<T> {
        wait(request, self.timeout, self.is_down.clone())
    }

    fn prepare(&self, sql: &str, params: &[Param<'_>]) -> Result<Statement> {
        let types: Vec<_> = params.iter().map(type_of).collect();
        self.wait(self.client.prepare_typed_cached(&sql.replace('?', "$"), &types))
    }
}

impl Connection for Lent {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<u64> {
        let statement = self.prepare(sql, params)?;
        self.wait(self.client.execute_raw(&statement, params))
    }

    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let statement = self.prepare(sql, params)?;
        let params: Vec<_> = params.iter().map(|param| param as &(dyn ToSql + Sync)).collect();
        let columns: Arc<[String]> = statement.columns().iter().map(|column| column.name().into()).collect();
        let mut rows = Vec::new();
        for row in self.wait(self.client.query(&statement, &params))? {
            let values = (0..row.len()).map(|index| value_at(&row, index)).collect::<Result<_>>()?;
            rows.push(Row { columns: columns.clone(), values });
        }
        Ok(rows)
    }

    fn run_script(&mut self, sql: &str) -> Result<()> {
        self.wait(self.client.batch_execute(sql))
    }

    fn lock(&mut self, name: &str) -> Result<()> {
        let sql = "SELECT pg_advisory_xact_lock(hashtext(current_schema()), hashtext(?1))";
        self.execute(sql, &[name.into()]).map(drop)
    }
}

fn type_of(param: &Param<'_>) -> Type {
    match param {
        Param::Integer(_) => Type::INT8,
        Param::Text(_) => Type::TEXT,
        Param::Bytes(_) => Type::BYTEA,
    }
}

fn value_at(row: &tokio_postgres::Row, index: usize) -> Result<Value> {
    Ok(match *row.columns()[index].type_() {
        Type::INT8 => row.try_get::<_, Option<i64>>(index)?.into(),
        Type::INT4 => row.try_get::<_, Option<i32>>(index)?.into(),
        Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(index)?.into(),
        _ => row.try_get::<_, Option<String>>(index)?.into(),
    })
}

impl ToSql for Param<'_> {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> std::result::Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Self::Integer(number) => number.to_sql(kind, out),
            Self::Text(text) => text.map(without_nul).to_sql(kind, out),
            Self::Bytes(bytes) => bytes.to_sql(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

/// PostgreSQL refuses a text with a NUL, and would refuse the whole batch that holds it.
fn without_nul(text: &str) -> Cow<'_, str> {
    if text.contains('\0') { text.replace('\0', "\u{fffd}").into() } else { text.into() }
}
