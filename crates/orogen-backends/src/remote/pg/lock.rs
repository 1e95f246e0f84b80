//! The advisory locks that exclude Orogen, OpenTofu and Terraform from one state.
//!
//! The peers lock a state by its row's ID. While there is no row, each takes a creation key of its own, and
//! refuses every state for as long as someone else has that key. Orogen takes both creation keys in shared mode,
//! which stops the peers and not itself, and always takes a key that is particular to the state.

use orogen_state::{Error, LockInfo, Result};

use super::connection::{Connection, column};
use super::table::Table;

const TERRAFORM_CREATION_KEY: i64 = -1;
/// "ORO" above a 32-bit hash, far from any row's ID.
const OWN_KEYS: i64 = 0x004f_524f << 32;

pub struct Keys {
    own: i64,
    opentofu_creation: i64,
}

/// FNV-1, which OpenTofu's creation key is made with.
fn hash(parts: &[&str]) -> i64 {
    parts.join("\0").bytes().fold(0x811c_9dc5_u32, |hash, byte| hash.wrapping_mul(0x0100_0193) ^ u32::from(byte)).into()
}

impl Keys {
    pub fn new(table: &Table, workspace: &str) -> Self {
        Self {
            own: OWN_KEYS | hash(&[&table.schema, &table.name, workspace]),
            opentofu_creation: -hash(&[&table.schema, &table.name]),
        }
    }

    /// After `false` or an error, some keys may be held: call [`release_all`].
    pub fn acquire(&self, connection: &mut Connection, table: &Table, workspace: &str) -> Result<bool> {
        let sql = "SELECT CASE WHEN pg_try_advisory_lock($1) \
                   THEN pg_try_advisory_lock_shared($2) AND pg_try_advisory_lock_shared($3) END";
        let taken = connection.query(sql, &[&self.own, &TERRAFORM_CREATION_KEY, &self.opentofu_creation])?;
        if column(&taken, 0)? != Some(true) {
            return Ok(false);
        }
        let sql = format!("SELECT pg_try_advisory_lock(id) FROM {} WHERE name = $1", table.states());
        match column(&connection.query(&sql, &[&workspace])?, 0)? {
            Some(true) => self.end_creation(connection).map(|()| true),
            Some(false) => Ok(false),
            None => Ok(true),
        }
    }

    /// Call once the row's ID is locked.
    pub fn end_creation(&self, connection: &mut Connection) -> Result<()> {
        let sql = "SELECT pg_advisory_unlock_shared($1), pg_advisory_unlock_shared($2)";
        connection.query(sql, &[&TERRAFORM_CREATION_KEY, &self.opentofu_creation]).map(drop)
    }

    /// The session that stands in the way, with its process ID as the lock's.
    pub fn holder(&self, connection: &mut Connection, table: &Table, workspace: &str) -> Result<Option<LockInfo>> {
        let sql = format!("SELECT id::bigint FROM {} WHERE name = $1", table.states());
        let row: Option<i64> = column(&connection.query_if_present(&sql, &[&workspace])?, 0)?;
        let keys: Vec<i64> =
            row.into_iter().chain([self.own, TERRAFORM_CREATION_KEY, self.opentofu_creation]).collect();
        let sql = "SELECT pid::text, concat_ws('@', usename, host(client_addr)), application_name, \
                     to_char(backend_start AT TIME ZONE 'UTC', 'YYYY-MM-DD\"T\"HH24:MI:SS\"Z\"') \
                   FROM pg_locks JOIN pg_stat_activity USING (pid), \
                     array_position($1::bigint[], classid::bigint << 32 | objid::bigint) AS rank \
                   WHERE locktype = 'advisory' AND objsubid = 1 AND mode = 'ExclusiveLock' AND granted \
                     AND datname = current_database() AND rank IS NOT NULL \
                   ORDER BY rank";
        let found = connection.query(sql, &[&keys])?;
        let text = |index| Ok::<String, Error>(column(&found, index)?.unwrap_or_default());
        let holder = LockInfo { id: text(0)?, who: text(1)?, info: text(2)?, created: text(3)?, ..LockInfo::default() };
        Ok((!found.is_empty()).then_some(holder))
    }
}

pub fn release_all(connection: &mut Connection) -> Result<()> {
    connection.query("SELECT pg_advisory_unlock_all()", &[]).map(drop)
}

#[test]
fn the_creation_key_is_the_one_that_opentofu_sends() {
    assert_eq!(-hash(&["terraform_remote_state", "states"]), -3_797_183_428);
}
