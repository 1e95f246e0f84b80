//! A blocking connection that is made on first use, and again when it breaks.

use std::sync::Arc;
use std::time::Duration;

use orogen_host::http::{self, with_causes};
use orogen_host::{Attempt, Retry, tls};
use orogen_state::{Error, Result};
use tokio::runtime::Runtime;
use tokio_postgres::error::{Severity, SqlState};
use tokio_postgres::types::{FromSql, ToSql};
use tokio_postgres::{Client, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::remote;

const QUERY_TIMEOUT: Duration = Duration::from_secs(120);

pub type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub struct Database {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// The host, port and database, without credentials.
    pub name: String,
}

pub struct Connection {
    pub database: Arc<Database>,
    open: Option<(Client, Runtime)>,
    /// How many connections have broken. The locks of each ended with it.
    pub breaks: u32,
}

enum Fault {
    /// The server refused the statement, and the connection is still good.
    Statement(tokio_postgres::Error),
    Connection {
        cause: String,
        is_transient: bool,
    },
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let is_transient = match error.as_db_error() {
            Some(refusal) if refusal.parsed_severity() == Some(Severity::Error) => return Self::Statement(error),
            // The classes for a broken connection, a lack of resources, and a shutdown.
            Some(refusal) => ["08", "53", "57"].iter().any(|class| refusal.code().code().starts_with(class)),
            None if tls::is_refusal(&error) => false,
            None => {
                error.is_closed() || std::error::Error::source(&error).is_some_and(|cause| cause.is::<std::io::Error>())
            }
        };
        Self::Connection { cause: describe(&error), is_transient }
    }
}

/// The server's details are left out, since they may quote a row.
fn describe(error: &tokio_postgres::Error) -> String {
    error.as_db_error().map_or_else(|| http::describe(error), |refusal| refusal.message().to_owned())
}

impl Connection {
    pub fn new(database: Arc<Database>) -> Self {
        Self { database, open: None, breaks: 0 }
    }

    /// The statement must be safe to repeat.
    pub fn query(&mut self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        self.query_unless(&[], sql, parameters)
    }

    /// A table that has not been created yet has no rows.
    pub fn query_if_present(&mut self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        self.query_unless(&[SqlState::UNDEFINED_TABLE, SqlState::INVALID_SCHEMA_NAME], sql, parameters)
    }

    /// Gives no rows in place of the `expected` errors.
    pub fn query_unless(&mut self, expected: &[SqlState], sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>> {
        let outcome = Retry::default().run(|| {
            let outcome = self.attempt(sql, parameters);
            let Err(Fault::Connection { is_transient, .. }) = outcome else { return Attempt::Final(outcome) };
            if self.open.take().is_some() {
                self.breaks += 1;
            }
            if is_transient { Attempt::transient(outcome) } else { Attempt::Final(outcome) }
        });
        let explain = |cause: &str| remote::describe("use", &self.database.name, cause);
        match outcome {
            Ok(rows) => Ok(rows),
            Err(Fault::Statement(error)) => {
                let text = explain(&describe(&error));
                match error.code() {
                    Some(code) if expected.contains(code) => Ok(Vec::new()),
                    Some(&SqlState::INSUFFICIENT_PRIVILEGE | &SqlState::READ_ONLY_SQL_TRANSACTION) => {
                        Err(Error::Denied(text))
                    }
                    Some(&SqlState::UNDEFINED_TABLE | &SqlState::INVALID_SCHEMA_NAME) => Err(Error::Missing(text)),
                    _ => Err(Error::Backend(text)),
                }
            }
            Err(Fault::Connection { cause, is_transient: true }) => Err(Error::Unreachable(explain(&cause))),
            Err(Fault::Connection { cause, is_transient: false }) => Err(Error::Backend(explain(&cause))),
        }
    }

    fn attempt(&mut self, sql: &str, parameters: Parameters<'_>) -> Result<Vec<Row>, Fault> {
        let (client, runtime) = match &mut self.open {
            Some(open) => open,
            closed => closed.insert(self.database.open()?),
        };
        wait(runtime, client.query(sql, parameters))
    }
}

impl Database {
    fn open(&self) -> Result<(Client, Runtime), Fault> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Fault::Connection { cause: error.to_string(), is_transient: false })?;
        let (client, traffic) = wait(&runtime, self.config.connect(self.tls.clone()))?;
        runtime.spawn(traffic);
        Ok((client, runtime))
    }
}

fn wait<T>(runtime: &Runtime, work: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T, Fault> {
    let outcome = runtime.block_on(async { tokio::time::timeout(QUERY_TIMEOUT, work).await });
    Ok(outcome.map_err(|_| Fault::Connection { cause: http::TIMED_OUT.into(), is_transient: true })??)
}

/// A column of the first row, or `None` if there is no row or the value is null.
pub fn column<'a, T: FromSql<'a>>(rows: &'a [Row], index: usize) -> Result<Option<T>> {
    let unexpected = |error| Error::Backend(format!("The table has an unexpected form: {}.", with_causes(&error)));
    rows.first().map_or(Ok(None), |row| row.try_get(index).map_err(unexpected))
}
