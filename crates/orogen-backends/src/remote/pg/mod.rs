//! The `pg` backend: a row of a PostgreSQL table for each workspace.

mod connection;
mod lock;
mod parameters;
mod store;
mod table;
mod tls;

use std::sync::Arc;

use orogen_addr::Dialect;
use orogen_provider::Block;
use orogen_state::{Result, StateStore, Workspaces};
use orogen_value::Type;

use self::connection::{Connection, Database};
use self::table::Table;
use super::{Kind, Remote, optional, workspace_list};
use crate::Arguments;
use crate::BackendError;

pub const KIND: Kind = Kind {
    name: "pg",
    schema,
    unknown_to: |dialect| if dialect == Dialect::Terraform { &["table_name", "index_name"] } else { &[] },
    connect,
};

fn schema() -> Block {
    let flags = optional(Type::Bool, &["skip_schema_creation", "skip_table_creation", "skip_index_creation"]);
    Block::of(optional(Type::String, &["conn_str", "schema_name", "table_name", "index_name"]).chain(flags))
}

struct Backend {
    database: Arc<Database>,
    table: Arc<Table>,
}

fn connect(arguments: Arguments<'_>) -> Result<Remote, BackendError> {
    let text = arguments.text_or("conn_str", &["PG_CONN_STR"]).unwrap_or_default();
    Ok(Remote::new(Backend {
        database: Arc::new(parameters::database(arguments.env, &text)?),
        table: Arc::new(Table::new(arguments)?),
    }))
}

impl Workspaces for Backend {
    fn list(&self) -> Result<Vec<String>> {
        let mut connection = Connection::new(self.database.clone());
        let rows = connection.query_if_present(&format!("SELECT name FROM {}", self.table.states()), &[])?;
        Ok(workspace_list(rows.iter().filter_map(|row| row.try_get(0).ok())))
    }

    fn open(&self, name: &str) -> Result<Box<dyn StateStore>> {
        Ok(Box::new(store::Store::new(Connection::new(self.database.clone()), self.table.clone(), name)))
    }

    fn delete(&self, name: &str) -> Result<()> {
        store::Store::new(Connection::new(self.database.clone()), self.table.clone(), name).delete()
    }
}
