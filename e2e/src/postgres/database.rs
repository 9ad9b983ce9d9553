//! One database, reached as the superuser.

use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, ensure};
use reqwest::Url;
use tokio::sync::Mutex;
use tokio_postgres::{Client, NoTls, SimpleQueryMessage};

use super::program;
use crate::{Proxy, eventually, stack, unique};

/// Its statements share one session, which is opened again after a restart of the server.
pub struct Database {
    address: String,
    name: String,
    session: Mutex<Option<Arc<Client>>>,
    drop_afterwards: bool,
}

impl Database {
    /// A new database on the shared server, dropped afterwards with its slots.
    ///
    /// Roles, settings and WAL belong to the whole server: a test that cares about them needs a [`crate::Postgres`].
    pub async fn shared() -> Self {
        let url = Url::parse(&stack::database_url()).expect("DATABASE_URL");
        let address = format!("{}:{}", stack::host(), url.port().expect("a port in DATABASE_URL"));
        let mut database = Self::existing(address.clone(), &unique("test"));
        Self::existing(address, "postgres").execute(&format!("CREATE DATABASE {}", database.name)).await;
        database.drop_afterwards = true;
        database
    }

    pub(super) fn existing(address: String, name: &str) -> Self {
        Self { address, name: name.to_owned(), session: Mutex::new(None), drop_afterwards: false }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// `host:port`, which pods reach too.
    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn port(&self) -> u16 {
        self.address.rsplit(':').next().and_then(|port| port.parse().ok()).expect("host:port")
    }

    pub fn url(&self) -> String {
        self.url_as("postgres", "postgres")
    }

    pub fn url_as(&self, user: &str, password: &str) -> String {
        format!("postgres://{user}:{password}@{}/{}", self.address, self.name)
    }

    /// A proxy for this server, to use with [`Self::url_through`].
    pub fn proxy(&self) -> Proxy {
        Proxy::to(&self.address)
    }

    pub fn url_through(&self, proxy: &Proxy) -> String {
        self.url().replace(&self.address, &proxy.address())
    }

    /// A session of its own, for a transaction that stays open or a concurrent writer.
    pub async fn connect(&self) -> Client {
        self.try_connect().await.expect("a connection to PostgreSQL")
    }

    pub async fn try_connect(&self) -> anyhow::Result<Client> {
        let (client, connection) = tokio_postgres::connect(&self.url(), NoTls).await?;
        tokio::spawn(connection);
        Ok(client)
    }

    pub(super) async fn session(&self) -> anyhow::Result<Arc<Client>> {
        let mut session = self.session.lock().await;
        if let Some(client) = &*session
            && client.batch_execute("").await.is_ok()
        {
            return Ok(client.clone());
        }
        Ok(session.insert(Arc::new(self.try_connect().await?)).clone())
    }

    /// Runs one statement or several, and gives every row as text.
    pub async fn try_rows(&self, sql: &str) -> anyhow::Result<Vec<Vec<Option<String>>>> {
        let messages = self.session().await?.simple_query(sql).await;
        let messages = messages.with_context(|| sql.chars().take(500).collect::<String>())?;
        let rows = messages.iter().filter_map(|message| match message {
            SimpleQueryMessage::Row(row) => Some((0..row.len()).map(|i| row.get(i).map(str::to_owned)).collect()),
            _ => None,
        });
        Ok(rows.collect())
    }

    pub async fn rows(&self, sql: &str) -> Vec<Vec<Option<String>>> {
        self.try_rows(sql).await.unwrap_or_else(|error| panic!("{error:#}"))
    }

    pub async fn execute(&self, sql: &str) {
        self.rows(sql).await;
    }

    /// The first column of every row, with NULL as an empty string.
    pub async fn column(&self, sql: &str) -> Vec<String> {
        self.rows(sql).await.into_iter().map(|mut row| row.swap_remove(0).unwrap_or_default()).collect()
    }

    /// The one value that a query gives.
    pub async fn value(&self, sql: &str) -> String {
        let [value] = self.column(sql).await.try_into().unwrap_or_else(|rows| panic!("{sql} gave {rows:?}"));
        value
    }

    /// Waits until a query gives one row, and it is true.
    pub async fn wait_until(&self, sql: &str) {
        eventually(sql, async || {
            let rows = self.try_rows(sql).await?;
            ensure!(rows == [[Some("t".to_owned())]], "it gave {rows:?}");
            Ok(())
        })
        .await;
    }

    /// `pgbench` against this database, for [`crate::output`] or [`crate::Process::spawn`].
    pub fn pgbench(&self, arguments: &[&str]) -> Command {
        let mut command = program(stack::postgres_version(), "pgbench");
        command.args(arguments).arg(self.url());
        command
    }

    /// `psql` against this database. It stops at the first error.
    pub fn psql(&self, arguments: &[&str]) -> Command {
        let mut command = program(stack::postgres_version(), "psql");
        command.args(["-X", "-v", "ON_ERROR_STOP=1"]).args(arguments).arg(self.url());
        command
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        if self.drop_afterwards {
            let name = &self.name;
            // Nothing may reconnect, or its slot would be active again and keep the database.
            let statements = [
                format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false"),
                format!("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"),
                format!("DROP DATABASE {name} WITH (FORCE)"),
            ];
            let arguments: Vec<_> = statements.iter().flat_map(|sql| ["-c", sql]).collect();
            if let Err(error) = Self::existing(self.address.clone(), "postgres").psql(&arguments).output() {
                eprintln!("could not drop the database {name}: {error}");
            }
        }
    }
}
