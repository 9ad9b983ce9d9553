//! Replication slots, as the catalog shows them and as the replication protocol makes and drops them.

use tailrace_spec::{SlotName, runtime::Lsn};
use tokio_postgres::{Client, types::Type};

use crate::{Error, quote, wire::Connection};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slot {
    pub name: String,
    /// Unset for a physical slot, as `database` is.
    pub plugin: Option<String>,
    pub database: Option<String>,
    pub temporary: bool,
    pub active_pid: Option<i32>,
    pub restart_lsn: Option<Lsn>,
    /// Unset while the slot is being created.
    pub confirmed_flush_lsn: Option<Lsn>,
    pub wal_status: Option<String>,
    /// Reported from PostgreSQL 17 on, as `failover` and `synced` are.
    pub invalidation_reason: Option<String>,
    pub failover: bool,
    pub synced: bool,
}

impl Slot {
    /// The server has given the slot up, and it can only be dropped.
    pub fn is_lost(&self) -> bool {
        self.wal_status.as_deref() == Some("lost") || self.invalidation_reason.is_some()
    }
}

pub async fn read(client: &Client, name: &SlotName) -> Result<Option<Slot>, Error> {
    Ok(select(client, Some(name.as_str())).await?.pop())
}

pub async fn read_all(client: &Client) -> Result<Vec<Slot>, Error> {
    select(client, None).await
}

async fn select(client: &Client, name: Option<&str>) -> Result<Vec<Slot>, Error> {
    // Going through JSON reads the columns that only newer servers have.
    const SQL: &str = "SELECT slot_name::text, plugin::text, database::text, temporary, active_pid, restart_lsn::text,
            confirmed_flush_lsn::text, wal_status, j ->> 'invalidation_reason',
            (j ->> 'failover')::bool IS TRUE, (j ->> 'synced')::bool IS TRUE
        FROM pg_replication_slots s, to_jsonb(s) j WHERE $1 IS NULL OR slot_name = $1";
    let rows = client.query_typed(SQL, &[(&name, Type::TEXT)]).await?;
    let lsn = |text: Option<&str>| text.and_then(|text| text.parse().ok());
    Ok(Vec::from_iter(rows.iter().map(|row| Slot {
        name: row.get(0),
        plugin: row.get(1),
        database: row.get(2),
        temporary: row.get(3),
        active_pid: row.get(4),
        restart_lsn: lsn(row.get(5)),
        confirmed_flush_lsn: lsn(row.get(6)),
        wal_status: row.get(7),
        invalidation_reason: row.get(8),
        failover: row.get(9),
        synced: row.get(10),
    })))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// Ends with the connection.
    Temporary,
    Permanent,
    /// Permanent, and synchronized to standbys on PostgreSQL 17 and newer.
    Failover,
}

/// Creates a logical slot and returns where it starts. This waits for every transaction that has written; if the
/// backend is terminated meanwhile, no slot remains.
pub async fn create(
    connection: &mut Connection,
    name: &SlotName,
    plugin: &str,
    lifetime: Lifetime,
) -> Result<Lsn, Error> {
    let temporary = if lifetime == Lifetime::Temporary { " TEMPORARY" } else { "" };
    let options = match lifetime {
        Lifetime::Failover if connection.major_version() >= 17 => "(SNAPSHOT 'nothing', FAILOVER)",
        _ => "NOEXPORT_SNAPSHOT",
    };
    let (name, plugin) = (quote::identifier(name.as_str()), quote::identifier(plugin));
    connection.query_one(&format!("CREATE_REPLICATION_SLOT {name}{temporary} LOGICAL {plugin} {options}")).await?.get(1)
}

/// Drops a slot as soon as nobody holds it.
pub async fn drop_when_free(connection: &mut Connection, name: &SlotName) -> Result<(), Error> {
    connection.query(&format!("DROP_REPLICATION_SLOT {} WAIT", quote::identifier(name.as_str()))).await.map(drop)
}
