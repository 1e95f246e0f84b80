//! One workspace's row, and its journals.

use std::collections::BTreeMap;
use std::sync::Arc;

use orogen_state::{Error, LockInfo, RemoteJournals, Result, Revision, StateStore, Stored};
use tokio_postgres::Row;

use super::connection::{Connection, column};
use super::lock::{Keys, release_all};
use super::table::Table;
use crate::remote::store::not_held_as;

pub struct Store {
    connection: Connection,
    table: Arc<Table>,
    workspace: String,
    keys: Keys,
    /// The connection's count of breaks when the lock was taken.
    locked_at: Option<u32>,
    has_journal_table: bool,
}

impl Store {
    pub fn new(connection: Connection, table: Arc<Table>, workspace: &str) -> Self {
        let keys = Keys::new(&table, workspace);
        Self { connection, table, workspace: workspace.to_owned(), keys, locked_at: None, has_journal_table: false }
    }

    pub fn delete(mut self) -> Result<()> {
        self.connection.query(&format!("DELETE FROM {} WHERE name = $1", self.table.states()), &[&self.workspace])?;
        // A role that cannot reach the journals has not written any.
        let sql = format!("DELETE FROM {} WHERE state = $1", self.table.journals());
        let _ = self.connection.query(&sql, &[&self.journal_owner()]);
        Ok(())
    }

    fn journal_owner(&self) -> String {
        format!("{}/{}", self.table.name, self.workspace)
    }

    /// Runs a statement on some batches of one journal.
    fn on_batches(&mut self, statement: &str, ending: &str, name: &str, numbers: &[u64]) -> Result<Vec<Row>> {
        let sql = format!("{statement} WHERE state = $1 AND name = $2 AND sequence = ANY($3) {ending}");
        let numbers: Vec<i64> = numbers.iter().map(|number| number.cast_signed()).collect();
        self.connection.query_if_present(&sql, &[&self.journal_owner(), &name, &numbers])
    }

    fn insert(&mut self, text: &str) -> Result<Option<String>> {
        self.table.ensure_states(&mut self.connection)?;
        // The ID is locked before anyone else can see the row.
        let sql = format!(
            "INSERT INTO {} (name, data) VALUES ($1, $2) ON CONFLICT DO NOTHING \
             RETURNING xmin::text, CASE WHEN $3 THEN pg_try_advisory_lock(id) END",
            self.table.states()
        );
        let rows = self.connection.query(&sql, &[&self.workspace, &text, &self.locked_at.is_some()])?;
        if column(&rows, 1)? == Some(true) {
            self.keys.end_creation(&mut self.connection)?;
        }
        column(&rows, 0)
    }

    fn update(&mut self, text: &str, expected: &Revision) -> Result<Option<String>> {
        let sql = format!(
            "UPDATE {} SET data = $2 WHERE name = $1 AND xmin::text = $3 RETURNING xmin::text",
            self.table.states()
        );
        column(&self.connection.query(&sql, &[&self.workspace, &text, &expected.0])?, 0)
    }
}

/// A revision is the ID of the transaction that wrote the row.
impl StateStore for Store {
    fn location(&self) -> String {
        format!(
            "{} (row {:?} of {}.{})",
            self.connection.database.name, self.workspace, self.table.schema, self.table.name
        )
    }

    fn read(&mut self) -> Result<Option<Stored>> {
        let sql = format!("SELECT xmin::text, data FROM {} WHERE name = $1", self.table.states());
        let rows = self.connection.query_if_present(&sql, &[&self.workspace])?;
        let bytes = column::<String>(&rows, 1)?.unwrap_or_default().into_bytes();
        Ok(column(&rows, 0)?.map(|transaction| Stored { bytes, revision: Revision(transaction) }))
    }

    fn write(&mut self, bytes: &[u8], expected: Option<&Revision>) -> Result<Revision> {
        let text = std::str::from_utf8(bytes).map_err(|error| Error::Encode(error.to_string()))?;
        let transaction = match expected {
            Some(expected) => self.update(text, expected)?,
            None => self.insert(text)?,
        };
        transaction.map(Revision).ok_or(Error::Conflict)
    }

    fn lock(&mut self, _: &LockInfo) -> Result<()> {
        self.table.ensure_states(&mut self.connection)?;
        let breaks = self.connection.breaks;
        if self.keys.acquire(&mut self.connection, &self.table, &self.workspace)? && self.connection.breaks == breaks {
            self.locked_at = Some(breaks);
            return Ok(());
        }
        release_all(&mut self.connection)?;
        Err(Error::Locked(self.lock_holder()?.map(Box::new)))
    }

    fn unlock(&mut self) -> Result<()> {
        match self.locked_at.take() {
            Some(breaks) if breaks == self.connection.breaks => release_all(&mut self.connection),
            _ => Ok(()),
        }
    }

    fn check_lock(&mut self) -> Result<()> {
        let answered = self.connection.query("SELECT 1", &[]);
        if self.locked_at != Some(self.connection.breaks) {
            return Err(Error::LockLost("it ended with the connection to the database".into()));
        }
        answered.map(drop)
    }

    fn lock_holder(&mut self) -> Result<Option<LockInfo>> {
        Ok(self
            .keys
            .holder(&mut self.connection, &self.table, &self.workspace)?
            .map(|info| info.for_path(self.location())))
    }

    /// Ends the holder's session, which can outlive a vanished machine by hours.
    fn force_unlock(&mut self, id: &str) -> Result<()> {
        match self.lock_holder()? {
            Some(holder) if holder.id == id => {
                self.connection.query("SELECT pg_terminate_backend($1::text::integer)", &[&id]).map(drop)
            }
            other => Err(not_held_as(id, other)),
        }
    }

    fn journals(&mut self) -> Option<&mut dyn RemoteJournals> {
        Some(self)
    }
}

impl RemoteJournals for Store {
    fn index(&mut self) -> Result<BTreeMap<String, Vec<u64>>> {
        let sql = format!("SELECT name, sequence FROM {} WHERE state = $1 ORDER BY sequence", self.table.journals());
        let mut index = BTreeMap::<String, Vec<u64>>::new();
        for row in self.connection.query_if_present(&sql, &[&self.journal_owner()])?.chunks(1) {
            let number: i64 = column(row, 1)?.unwrap_or_default();
            index.entry(column(row, 0)?.unwrap_or_default()).or_default().push(number.cast_unsigned());
        }
        Ok(index)
    }

    fn read_batches(&mut self, name: &str, numbers: &[u64]) -> Result<Vec<u8>> {
        let statement = format!("SELECT sequence, batch FROM {}", self.table.journals());
        let rows = self.on_batches(&statement, "ORDER BY sequence", name, numbers)?;
        let mut joined = Vec::new();
        for (row, number) in rows.chunks(1).zip(numbers) {
            if column(row, 0)? != Some(number.cast_signed()) {
                break;
            }
            joined.extend_from_slice(column(row, 1)?.unwrap_or_default());
        }
        Ok(joined)
    }

    fn add_batch(&mut self, name: &str, number: u64, batch: &[u8]) -> Result<()> {
        if !self.has_journal_table {
            self.table.ensure_states(&mut self.connection)?;
            self.table.ensure_journals(&mut self.connection)?;
            self.has_journal_table = true;
        }
        let sql = format!(
            "INSERT INTO {} (state, name, sequence, batch) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
            self.table.journals()
        );
        match self.connection.query(&sql, &[&self.journal_owner(), &name, &number.cast_signed(), &batch]) {
            // The backend's settings forbid creating the table.
            Err(Error::Missing(cause)) => Err(Error::Denied(cause)),
            inserted => inserted.map(drop),
        }
    }

    fn delete_batches(&mut self, name: &str, numbers: &[u64]) -> Result<()> {
        self.on_batches(&format!("DELETE FROM {}", self.table.journals()), "", name, numbers).map(drop)
    }

    fn empty_batches(&mut self, name: &str, numbers: &[u64]) -> Result<()> {
        self.on_batches(&format!("UPDATE {} SET batch = ''", self.table.journals()), "", name, numbers).map(drop)
    }
}
