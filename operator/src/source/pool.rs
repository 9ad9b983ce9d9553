//! Provisioning's connections: a few per database, shared by the resources that log in alike.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use tailrace_control::{Applied, Database, Problem, Slot, Task};
use tailrace_crds::Server;
use tailrace_spec::runtime::PostgresEndpoint;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, timeout},
};

use crate::{reason::Reason, reconcile::Stop};

const IDLE_FOR: Duration = Duration::from_secs(5);
/// An open connection would hide that its password no longer works.
const LIFETIME: Duration = Duration::from_secs(300);
/// How long those who queued behind a failed login share its fate, rather than each wait for their own.
const FAILURE_SHARED_FOR: Duration = Duration::from_millis(500);
const DEADLINE: Duration = Duration::from_secs(120);

pub struct Pool {
    size: usize,
    /// By `host:port/database`.
    databases: Mutex<HashMap<String, Arc<Connections>>>,
}

struct Connections {
    permits: Arc<Semaphore>,
    /// With those in use, never more than there are permits.
    idle: Mutex<Vec<(Connection, Instant)>>,
    failure: Mutex<Option<(PostgresEndpoint, Problem, Instant)>>,
}

struct Connection {
    database: Database,
    server: Server,
    opened: Instant,
}

impl Pool {
    pub fn new(size: usize) -> Self {
        Self { size, databases: Mutex::default() }
    }

    /// Whoever holds a session must not ask for another to the same database.
    pub async fn open(&self, endpoint: &PostgresEndpoint) -> Result<Session, Stop> {
        let home = self.connections(endpoint);
        let permit = home.permits.clone().acquire_owned().await.expect("the semaphore is never closed");
        let connection = match home.reuse(endpoint) {
            Some(connection) => connection,
            None => timeout(DEADLINE, home.connect(endpoint)).await.map_err(|_| too_slow(endpoint))??,
        };
        Ok(Session { server: connection.server.clone(), connection: Some(connection), home, _permit: permit })
    }

    pub fn close_idle(&self) {
        self.databases.lock().unwrap().retain(|_, connections| {
            let mut idle = connections.idle.lock().unwrap();
            idle.retain(|(_, since)| since.elapsed() < IDLE_FOR);
            !idle.is_empty() || Arc::strong_count(connections) > 1
        });
    }

    fn connections(&self, endpoint: &PostgresEndpoint) -> Arc<Connections> {
        let permits = Arc::new(Semaphore::new(self.size));
        let empty = || Arc::new(Connections { permits, idle: Mutex::default(), failure: Mutex::default() });
        self.databases.lock().unwrap().entry(endpoint.to_string()).or_insert_with(empty).clone()
    }
}

impl Connections {
    fn reuse(&self, endpoint: &PostgresEndpoint) -> Option<Connection> {
        let mut idle = self.idle.lock().unwrap();
        idle.retain(|(connection, _)| !connection.database.is_closed() && connection.opened.elapsed() < LIFETIME);
        let alike = idle.iter().rposition(|(connection, _)| connection.database.endpoint() == endpoint);
        let connection = alike.map(|index| idle.remove(index).0);
        idle.truncate(self.permits.available_permits());
        connection
    }

    async fn connect(&self, endpoint: &PostgresEndpoint) -> Result<Connection, Problem> {
        if let Some((failed, problem, at)) = &*self.failure.lock().unwrap()
            && failed == endpoint
            && at.elapsed() < FAILURE_SHARED_FOR
        {
            return Err(problem.clone());
        }
        let database = Database::connect(endpoint).await.inspect_err(|problem| {
            *self.failure.lock().unwrap() = Some((endpoint.clone(), problem.clone(), Instant::now()));
        })?;
        let server = database.server().await?;
        let address = format!("{}:{}", endpoint.host, endpoint.port);
        let server = Server { system_identifier: server.system_identifier, database: server.database, address };
        Ok(Connection { database, server, opened: Instant::now() })
    }
}

/// The sole use of one connection.
pub struct Session {
    pub server: Server,
    /// Taken out while a task runs, so that one which is abandoned does not leave it to the next user.
    connection: Option<Connection>,
    home: Arc<Connections>,
    _permit: OwnedSemaphorePermit,
}

impl Session {
    /// Whether Tailrace made this slot for its owner before, as in a cluster that has been rebuilt since.
    pub async fn has_created(&self, slot: &Slot<'_>) -> bool {
        let Some(connection) = &self.connection else { return false };
        let plan = timeout(DEADLINE, Box::pin(slot.plan(&connection.database))).await;
        plan.ok().and_then(|plan| plan.ok()?.state?.created_at).is_some()
    }

    pub async fn apply<T: Task>(&mut self, task: &T) -> Result<Applied<T::State>, Stop> {
        let Some(connection) = self.connection.take() else { return Err(too_slow(&self.server.database)) };
        let applied = timeout(DEADLINE, Box::pin(task.apply(&connection.database))).await;
        let applied = applied.map_err(|_| too_slow(connection.database.endpoint()))?;
        self.connection = Some(connection);
        Ok(applied)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.home.idle.lock().unwrap().extend(self.connection.take().map(|connection| (connection, Instant::now())));
    }
}

fn too_slow(database: &impl std::fmt::Display) -> Stop {
    let message = format!("{database} did not answer within two minutes. Check the server's load and the network.");
    Stop::source_failed(Reason::SourceTimeout, message)
}
