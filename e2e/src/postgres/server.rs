//! A server of a test's own.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::ensure;
use tempfile::TempDir;

use super::{Database, program};
use crate::{Port, Process, Signal, eventually, output, stack};

pub struct PostgresBuilder {
    version: u32,
    settings: String,
    rules: String,
}

impl PostgresBuilder {
    /// 14 to 18. The default is [`stack::postgres_version`].
    pub fn version(mut self, version: u32) -> Self {
        self.version = version;
        self
    }

    pub fn setting(mut self, name: &str, value: &str) -> Self {
        self.settings += &format!("{name} = '{}'\n", value.replace('\'', "''"));
        self
    }

    /// A line of pg_hba.conf, ahead of the default of SCRAM for everybody.
    pub fn hba(mut self, rule: &str) -> Self {
        self.rules += &format!("{rule}\n");
        self
    }

    /// A server that has not been started, such as the target of `pg_upgrade`.
    pub async fn create(self) -> Postgres {
        let server = Postgres::empty(self.version);
        server.copy_data(&template(self.version)).await;
        server.append("postgresql.conf", &self.settings);
        let rules = server.data_dir().join("pg_hba.conf");
        fs::write(&rules, self.rules + &fs::read_to_string(&rules).expect("pg_hba.conf")).expect("pg_hba.conf");
        server
    }

    pub async fn start(self) -> Postgres {
        let mut server = self.create().await;
        server.resume().await;
        server
    }
}

/// A private server with logical decoding, TLS and SCRAM. The superuser and its password are `postgres`.
///
/// Servers of one version are copies of one template, so they share a system identifier.
pub struct Postgres {
    process: Option<Process>,
    version: u32,
    port: Port,
    folder: TempDir,
}

fn template(version: u32) -> PathBuf {
    stack::cached(&format!("postgres-{version}-template/data"))
}

/// The user and group that PostgreSQL runs as, since it refuses to run as root.
fn owner(version: u32) -> (u32, u32) {
    let metadata = fs::metadata(template(version)).expect("PostgreSQL's template; run `e2e/stack fetch tests`");
    (metadata.uid(), metadata.gid())
}

impl Postgres {
    pub async fn start() -> Self {
        Self::builder().start().await
    }

    pub fn builder() -> PostgresBuilder {
        PostgresBuilder { version: stack::postgres_version(), settings: String::new(), rules: String::new() }
    }

    fn empty(version: u32) -> Self {
        let folder = stack::scratch();
        let (user, group) = owner(version);
        chown(folder.path(), Some(user), Some(group)).expect("a folder for PostgreSQL");
        Self { process: None, version, port: Port::reserve(), folder }
    }

    async fn copy_data(&self, source: &Path) {
        let mut copy = Command::new("cp");
        copy.arg("-Rp").arg(source).arg(self.data_dir());
        output(copy).await.success();
    }

    fn append(&self, file: &str, text: &str) {
        let mut file = OpenOptions::new().append(true).open(self.data_dir().join(file)).expect("a settings file");
        file.write_all(text.as_bytes()).expect("a settings file");
    }

    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// `host:port`, which pods reach too. The server also listens on loopback.
    pub fn address(&self) -> String {
        format!("{}:{}", stack::host(), self.port)
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    /// The log since the last start.
    pub fn log(&self) -> String {
        self.process.as_ref().map(Process::log).unwrap_or_default()
    }

    /// One of the server's programs, such as `pg_resetwal` or `pg_upgrade`, run as the owner of its files.
    pub fn program(&self, name: &str) -> Command {
        let (user, group) = owner(self.version);
        let mut command = program(self.version, name);
        command.uid(user).gid(group).current_dir(self.folder.path()).env("PGPASSWORD", "postgres");
        command
    }

    /// The database `postgres`.
    pub fn db(&self) -> Database {
        self.database("postgres")
    }

    /// A database that exists already.
    pub fn database(&self, name: &str) -> Database {
        Database::existing(self.address(), name)
    }

    pub async fn create_database(&self, name: &str) -> Database {
        self.db().execute(&format!("CREATE DATABASE \"{name}\"")).await;
        self.database(name)
    }

    /// Starts a server that is stopped, on the same port.
    pub async fn resume(&mut self) {
        let host = stack::host();
        let addresses = if host == "127.0.0.1" { host } else { format!("127.0.0.1,{host}") };
        let mut command = self.program("postgres");
        command.arg("-D").arg(self.data_dir()).args(["-h", &addresses, "-p", &self.port.to_string()]);
        self.process.insert(Process::spawn(command)).wait_for_log("database system is ready to accept").await;
    }

    async fn end(&mut self, signal: Signal) {
        let process = self.process.as_mut().expect("the server was started");
        process.signal(signal);
        process.wait().await;
    }

    /// A fast shutdown, which waits for the slots' consumers.
    pub async fn stop(&mut self) {
        self.end(Signal::Int).await;
    }

    /// Stops without a checkpoint, so that the next start recovers from WAL.
    pub async fn crash(&mut self) {
        self.end(Signal::Quit).await;
    }

    pub async fn restart(&mut self) {
        self.stop().await;
        self.resume().await;
    }

    /// `ALTER SYSTEM` and a reload. Some settings need [`Self::restart`] too.
    pub async fn set(&self, name: &str, value: &str) {
        let db = self.db();
        db.execute(&format!("ALTER SYSTEM SET {name} = '{}'", value.replace('\'', "''"))).await;
        db.execute("SELECT pg_reload_conf()").await;
    }

    /// A base backup that has not been started. [`Self::resume`] makes it a restored copy.
    pub async fn backup(&self) -> Self {
        let copy = Self::empty(self.version);
        let mut backup = self.program("pg_basebackup");
        backup.args(["--dbname", &self.db().url(), "--checkpoint=fast", "--no-sync", "-D"]).arg(copy.data_dir());
        output(backup).await.success();
        copy
    }

    /// A copy of the files, slots included, as a volume snapshot gives. The server stops for it.
    pub async fn disk_snapshot(&mut self) -> Self {
        let copy = Self::empty(self.version);
        self.stop().await;
        copy.copy_data(&self.data_dir()).await;
        self.resume().await;
        copy
    }

    /// A streaming standby named `standby`.
    pub async fn standby(&self) -> Self {
        self.standby_with(&self.address(), &[]).await
    }

    /// A standby that reaches this server through `address`, such as a proxy's, with further settings.
    pub async fn standby_with(&self, address: &str, settings: &[(&str, &str)]) -> Self {
        let mut standby = self.backup().await;
        let primary = format!("postgres://postgres:postgres@{address}/postgres?application_name=standby");
        let settings = [("primary_conninfo", primary.as_str())].into_iter().chain(settings.iter().copied());
        let builder = settings.fold(Self::builder(), |builder, (name, value)| builder.setting(name, value));
        standby.append("postgresql.auto.conf", &builder.settings);
        let signal = standby.data_dir().join("standby.signal");
        fs::write(&signal, "").expect("standby.signal");
        let (user, group) = owner(self.version);
        chown(signal, Some(user), Some(group)).expect("standby.signal");
        standby.resume().await;
        standby
    }

    /// Waits until this standby has replayed all that `primary` has flushed by now.
    pub async fn catch_up_with(&self, primary: &Self) {
        let lsn = primary.db().value("SELECT pg_current_wal_flush_lsn()").await;
        let db = self.db();
        eventually("the standby to catch up", async || {
            ensure!(db.value(&format!("SELECT pg_last_wal_replay_lsn() >= '{lsn}'")).await == "t", "not at {lsn} yet");
            Ok(())
        })
        .await;
    }

    pub async fn promote(&self) {
        assert_eq!(self.db().value("SELECT pg_promote()").await, "t");
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // Unlike SIGKILL, this ends the backends too and frees the shared memory.
        if let Some(process) = &mut self.process {
            process.signal(Signal::Quit);
            while process.is_running() {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        }
    }
}
