use tailrace_postgres::quote;

use crate::{Problem, Reason, Server};

const OLDEST_VERSION: i32 = 14;

/// Whether the server can do logical decoding at all.
pub(crate) fn check(server: &Server) -> Result<(), Problem> {
    let Server { version, wal_level, .. } = server;
    if *version < OLDEST_VERSION {
        let message = format!("The server runs PostgreSQL {version}. Upgrade it to {OLDEST_VERSION} or newer.");
        return Err(Problem::new(Reason::UnsupportedVersion, message));
    }
    if server.standby {
        let message = "The server is a standby. Point the source at the primary, such as its read-write Service.";
        return Err(Problem::new(Reason::SourceIsStandby, message));
    }
    if wal_level != "logical" {
        let message = format!(
            "wal_level is {wal_level}, and capturing changes needs logical. Run ALTER SYSTEM SET wal_level = logical \
             and restart PostgreSQL; a managed service has a setting for it, such as rds.logical_replication."
        );
        return Err(Problem::new(Reason::WalLevelNotLogical, message));
    }
    Ok(())
}

/// Whether a consumer can stream without taking part in the application's commits.
pub(crate) fn check_asynchronous(server: &Server) -> Result<(), Problem> {
    if !server.synchronous_standbys.split([',', '(', ')', '"', ' ']).any(|name| name == "*") {
        return Ok(());
    }
    let message = "synchronous_standby_names has a *, so the worker would count as a synchronous standby and commits \
                   would wait for Kafka. List the standbys by name.";
    Err(Problem::new(Reason::AnyStandbyIsSynchronous, message))
}

/// Whether the connected role may create and drop slots.
pub(crate) fn check_replication(server: &Server) -> Result<(), Problem> {
    let grant = grant_replication(server, &server.user);
    let message = format!("Role {} may not use replication slots. Run: {grant};", server.user);
    server.replicates.then_some(()).ok_or_else(|| Problem::new(Reason::MissingPrivilege, message))
}

pub(crate) fn grant_replication(server: &Server, role: &str) -> String {
    let role = quote::identifier(role);
    if server.has_rds_replication && !server.superuser {
        format!("GRANT rds_replication TO {role}")
    } else {
        format!("ALTER ROLE {role} REPLICATION")
    }
}

/// Whether there is room for one more slot and its consumer.
pub(crate) fn check_room(server: &Server) -> Result<(), Problem> {
    if server.used_slots >= server.max_slots {
        let message = format!(
            "All {} of max_replication_slots are taken. Drop a slot that nobody needs (see pg_replication_slots), or \
             raise the setting and restart PostgreSQL.",
            server.max_slots
        );
        return Err(Problem::new(Reason::NoFreeSlot, message));
    }
    if server.used_senders >= server.max_senders {
        let message = format!(
            "All {} of max_wal_senders are taken. Stop another consumer (see pg_stat_replication), or raise the \
             setting and restart PostgreSQL.",
            server.max_senders
        );
        return Err(Problem::new(Reason::NoFreeWalSender, message));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::fixtures::server;

    #[test]
    fn names_what_the_server_lacks() {
        let cases = [
            (server(), None),
            (Server { version: 13, ..server() }, Some(Reason::UnsupportedVersion)),
            (Server { standby: true, ..server() }, Some(Reason::SourceIsStandby)),
            (Server { wal_level: "replica".into(), ..server() }, Some(Reason::WalLevelNotLogical)),
            (Server { synchronous_standbys: "ANY 1 (a, b)".into(), ..server() }, None),
            (Server { synchronous_standbys: "ANY 1 (a,*)".into(), ..server() }, Some(Reason::AnyStandbyIsSynchronous)),
            (Server { replicates: false, ..server() }, Some(Reason::MissingPrivilege)),
            (Server { used_slots: 10, ..server() }, Some(Reason::NoFreeSlot)),
            (Server { max_senders: 0, ..server() }, Some(Reason::NoFreeWalSender)),
        ];
        for (server, expected) in cases {
            let result = check(&server).and(check_replication(&server)).and(check_room(&server));
            let result = result.and(check_asynchronous(&server));
            assert_eq!(result.err().map(|problem| problem.reason), expected, "{server:?}");
        }
    }
}
