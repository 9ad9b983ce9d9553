use std::time::Duration;

use serde::de::DeserializeOwned;
use tailrace_postgres::{Client, Error, ErrorKind, slots};
use tailrace_spec::{SlotName, runtime::PostgresEndpoint};
use tokio_postgres::types::{ToSql, Type};

use crate::{Problem, Server, catalog};

pub(crate) const APPLICATION_NAME: &str = "tailrace provisioning";

/// Longer than the session's statement timeout, so it strikes only when the server is silent.
const SILENCE: Duration = Duration::from_secs(40);

/// One session in one database. Tasks may share it at the same time, since no transaction outlasts a message.
pub struct Database {
    endpoint: PostgresEndpoint,
    client: Client,
}

impl Database {
    pub async fn connect(endpoint: &PostgresEndpoint) -> Result<Self, Problem> {
        let client = tailrace_postgres::connect(endpoint, APPLICATION_NAME).await;
        let db = Self { client: client.map_err(|error| Problem::of(&error, endpoint))?, endpoint: endpoint.clone() };
        // The lock timeout is past `deadlock_timeout`, which is when autovacuum gives way.
        let settings = "SET lock_timeout = '2s'; SET statement_timeout = '30s'";
        db.execute(settings).await.map_err(|error| db.problem(&error))?;
        Ok(db)
    }

    pub fn endpoint(&self) -> &PostgresEndpoint {
        &self.endpoint
    }

    pub fn is_closed(&self) -> bool {
        self.client.is_closed()
    }

    pub async fn server(&self) -> Result<Server, Problem> {
        catalog::server(self).await
    }

    pub async fn slot(&self, name: &SlotName) -> Result<Option<slots::Slot>, Problem> {
        in_time(slots::read(&self.client, name)).await.map_err(|error| self.problem(&error))
    }

    pub(crate) fn client(&self) -> &Client {
        &self.client
    }

    pub(crate) fn problem(&self, error: &Error) -> Problem {
        Problem::of(error, &self.endpoint)
    }

    /// Runs statements as one transaction.
    pub(crate) async fn execute(&self, sql: &str) -> Result<(), Error> {
        in_time(self.client.batch_execute(sql)).await
    }

    /// Reads a query's rows into structs with the same field names.
    pub(crate) async fn select<T: DeserializeOwned>(
        &self,
        query: &str,
        parameters: &[(&(dyn ToSql + Sync), Type)],
    ) -> Result<Vec<T>, Problem> {
        let sql = format!("SELECT to_json(selected)::text FROM ({query}) selected");
        let rows = in_time(self.client.query_typed(&sql, parameters)).await.map_err(|error| self.problem(&error))?;
        let rows = rows.iter().map(|row| serde_json::from_str(row.get(0))).collect::<Result<_, _>>();
        rows.map_err(|error| self.problem(&Error::new(ErrorKind::Statement, format!("unexpected catalog: {error}"))))
    }
}

pub(crate) async fn in_time<T, E: Into<Error>>(call: impl Future<Output = Result<T, E>>) -> Result<T, Error> {
    match tokio::time::timeout(SILENCE, call).await {
        Ok(result) => result.map_err(Into::into),
        Err(_) => Err(Error::new(ErrorKind::Unreachable, format!("no answer in {} s", SILENCE.as_secs()))),
    }
}
