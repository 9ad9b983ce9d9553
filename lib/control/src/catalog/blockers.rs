use std::fmt;

use serde::Deserialize;
use tokio_postgres::types::Type;

use crate::{Database, Problem};

/// An open transaction that is in the way. Its query is left out, since that may hold row values.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Blocker {
    pid: Option<i32>,
    /// The name of a prepared transaction, which has no process.
    prepared: Option<String>,
    user: Option<String>,
    application: Option<String>,
    /// Hidden from a role that may not see other sessions.
    since: Option<String>,
}

impl Blocker {
    /// The statement that gets it out of the way.
    pub fn remedy(&self) -> String {
        match &self.prepared {
            Some(name) => format!("ROLLBACK PREPARED {}", tailrace_postgres::quote::literal(name)),
            None => format!("SELECT pg_terminate_backend({})", self.pid.unwrap_or_default()),
        }
    }
}

impl fmt::Display for Blocker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.prepared {
            Some(name) => write!(f, "the prepared transaction {name:?}")?,
            None => write!(f, "the transaction of process {}", self.pid.unwrap_or_default())?,
        }
        let facts = [("user", &self.user), ("application", &self.application), ("open since", &self.since)];
        let known = facts.iter().filter_map(|(label, value)| Some(format!("{label} {}", value.as_ref()?)));
        write!(f, " ({})", known.collect::<Vec<_>>().join(", "))
    }
}

/// The oldest holder of the locks that `condition` picks from `held`.
fn query(condition: &str) -> String {
    format!(
        "WITH locks AS MATERIALIZED (SELECT * FROM pg_locks)
        SELECT a.pid, p.gid AS prepared, coalesce(a.usename, p.owner) AS user,
            nullif(a.application_name, '') AS application,
            to_char(coalesce(a.xact_start, p.prepared), 'YYYY-MM-DD HH24:MI:SS \"UTC\"') AS since
        FROM locks held LEFT JOIN pg_stat_activity a USING (pid)
        LEFT JOIN locks own ON held.pid IS NULL AND own.virtualtransaction = held.virtualtransaction
            AND own.locktype = 'transactionid'
        LEFT JOIN pg_prepared_xacts p ON p.transaction = own.transactionid
        WHERE held.granted AND (a.pid IS NOT NULL OR p.gid IS NOT NULL) AND {condition} ORDER BY since LIMIT 1"
    )
}

/// The transaction whose end process `pid` waits for.
pub(crate) async fn blocker_of(db: &Database, pid: i32) -> Result<Option<Blocker>, Problem> {
    let query = query("held.transactionid IN (SELECT transactionid FROM locks WHERE pid = $1 AND NOT granted)");
    Ok(db.select(&query, &[(&pid, Type::INT4)]).await?.pop())
}

/// The oldest transaction with a lock on one of these tables.
pub(crate) async fn lock_holder(db: &Database, tables: &[u32]) -> Result<Option<Blocker>, Problem> {
    let query = query(
        "held.relation = ANY ($1) AND held.database = (SELECT oid FROM pg_database WHERE datname = current_database())",
    );
    Ok(db.select(&query, &[(&tables, Type::OID_ARRAY)]).await?.pop())
}
