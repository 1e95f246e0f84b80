//! The names of the tables, and their creation on first use.

use orogen_state::Result;
use tokio_postgres::error::SqlState;

use super::connection::{Connection, column};
use crate::Arguments;
use crate::BackendError;

pub struct Table {
    pub schema: String,
    pub name: String,
    index: String,
    creates_schema: bool,
    creates_tables: bool,
    creates_index: bool,
}

fn quoted(identifier: &str) -> String {
    format!("\"{}\"", identifier.replace('"', "\"\""))
}

impl Table {
    pub fn new(arguments: Arguments<'_>) -> Result<Self, BackendError> {
        let variable = |name: &str| format!("PG_{}", name.to_ascii_uppercase());
        let text = |name, default: &str| arguments.text_or(name, &[&variable(name)]).unwrap_or_else(|| default.into());
        let unless = |name| arguments.flag_or(name, &variable(name)).map(|skips| skips != Some(true));
        Ok(Self {
            schema: text("schema_name", "terraform_remote_state"),
            name: text("table_name", "states"),
            index: text("index_name", "states_by_name"),
            creates_schema: unless("skip_schema_creation")?,
            creates_tables: unless("skip_table_creation")?,
            creates_index: unless("skip_index_creation")?,
        })
    }

    /// The table of states, as SQL.
    pub fn states(&self) -> String {
        format!("{}.{}", quoted(&self.schema), quoted(&self.name))
    }

    /// The table that holds the journals of every state in the schema, as SQL.
    pub fn journals(&self) -> String {
        format!("{}.orogen_journal", quoted(&self.schema))
    }

    /// Creates only what is missing: `IF NOT EXISTS` needs the right to create, even with nothing to do.
    pub fn ensure_states(&self, connection: &mut Connection) -> Result<()> {
        let (schema, states) = (quoted(&self.schema), self.states());
        if exists(connection, "regclass", &states)? || !self.creates_tables {
            return Ok(());
        }
        if !exists(connection, "regnamespace", &schema)? && self.creates_schema {
            create(connection, &format!("SCHEMA IF NOT EXISTS {schema}"))?;
        }
        // Even to ask this needs a right on `public`, which a role that uses a prepared table may lack.
        if !exists(connection, "regclass", "public.global_states_id_seq")? {
            create(connection, "SEQUENCE IF NOT EXISTS public.global_states_id_seq AS bigint")?;
        }
        let id = "id bigint NOT NULL DEFAULT nextval('public.global_states_id_seq') PRIMARY KEY";
        create(connection, &format!("TABLE IF NOT EXISTS {states} ({id}, name text UNIQUE, data text)"))?;
        if self.creates_index {
            create(connection, &format!("UNIQUE INDEX IF NOT EXISTS {} ON {states} (name)", quoted(&self.index)))?;
        }
        Ok(())
    }

    pub fn ensure_journals(&self, connection: &mut Connection) -> Result<()> {
        if exists(connection, "regclass", &self.journals())? || !self.creates_tables {
            return Ok(());
        }
        let columns =
            "state text, name text, sequence bigint, batch bytea NOT NULL, PRIMARY KEY (state, name, sequence)";
        create(connection, &format!("TABLE IF NOT EXISTS {} ({columns})", self.journals()))
    }
}

fn exists(connection: &mut Connection, kind: &str, name: &str) -> Result<bool> {
    let found = connection.query(&format!("SELECT to_{kind}($1) IS NOT NULL"), &[&name])?;
    Ok(column(&found, 0)? == Some(true))
}

/// Succeeds too if someone else creates the same thing at the same moment.
fn create(connection: &mut Connection, what: &str) -> Result<()> {
    let raced =
        [SqlState::UNIQUE_VIOLATION, SqlState::DUPLICATE_SCHEMA, SqlState::DUPLICATE_TABLE, SqlState::DUPLICATE_OBJECT];
    connection.query_unless(&raced, &format!("CREATE {what}"), &[]).map(drop)
}
