use serde::Deserialize;

use crate::{Database, Problem, Reason};

/// The server, and what the connected role may do on it.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Server {
    pub system_identifier: String,
    pub database: String,
    /// The major version.
    pub version: i32,
    pub(crate) standby: bool,
    pub(crate) wal_level: String,
    pub(crate) synchronous_standbys: String,
    pub(crate) max_slots: i64,
    pub(crate) used_slots: i64,
    pub(crate) max_senders: i64,
    pub(crate) used_senders: i64,
    /// The process that serves this connection.
    pub(crate) session: i32,
    pub(crate) user: String,
    pub(crate) superuser: bool,
    pub(crate) creates_roles: bool,
    pub(crate) creates_publications: bool,
    pub(crate) replicates: bool,
    pub(crate) signals_backends: bool,
    /// Amazon RDS grants replication through a role, in place of the attribute.
    pub(crate) has_rds_replication: bool,
}

const QUERY: &str = "
    SELECT (SELECT system_identifier::text FROM pg_control_system()), current_database() AS database,
        current_setting('server_version_num')::int / 10000 AS version, pg_is_in_recovery() AS standby,
        current_setting('wal_level') AS wal_level,
        current_setting('synchronous_standby_names') AS synchronous_standbys,
        current_setting('max_replication_slots')::int AS max_slots,
        (SELECT count(*) FROM pg_replication_slots) AS used_slots,
        current_setting('max_wal_senders')::int AS max_senders,
        (SELECT count(*) FROM pg_stat_replication) AS used_senders,
        pg_backend_pid() AS session, rolname AS user, rolsuper AS superuser, rolsuper OR rolcreaterole AS creates_roles,
        has_database_privilege(current_database(), 'CREATE') AS creates_publications,
        rolsuper OR rolreplication OR pg_has_role(to_regrole('rds_replication'), 'USAGE') IS TRUE AS replicates,
        pg_has_role('pg_signal_backend', 'USAGE') AS signals_backends,
        to_regrole('rds_replication') IS NOT NULL AS has_rds_replication
    FROM pg_roles WHERE rolname = current_user";

pub(crate) async fn server(db: &Database) -> Result<Server, Problem> {
    let gone = || Problem::new(Reason::AuthenticationFailed, "The source's role was dropped. Create it again.");
    db.select(QUERY, &[]).await?.pop().ok_or_else(gone)
}
