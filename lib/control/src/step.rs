use std::time::Duration;

use tailrace_postgres::{
    Error, ErrorKind, SqlState, quote, slots,
    wire::{Connection, Mode},
};
use tailrace_spec::{SlotName, runtime::Secret};

use crate::{
    Database, Problem, Reason, catalog,
    database::{APPLICATION_NAME, in_time},
    guard,
};

/// How long a pass waits for a new slot before it leaves the creation to go on alone.
const SLOT_PATIENCE: Duration = Duration::from_secs(1);

/// One change to the database, which happens whole or not at all.
#[derive(Clone, Debug)]
pub struct Step {
    /// What it does, such as `Create publication orders`.
    pub summary: String,
    pub(crate) repair: bool,
    action: Action,
    /// What to do if PostgreSQL refuses it for want of a privilege.
    remedy: Option<String>,
    /// The tables that it locks.
    tables: Vec<u32>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Sql(Vec<String>),
    /// Statements, then the role's password. Its verifier is computed late, so that no plan holds it.
    SqlAndPassword {
        statements: Vec<String>,
        role: String,
        password: Secret,
    },
    /// A statement that creates the slot, which waits for every open writer.
    CreateSlot(SlotName, String),
    DropSlot(SlotName),
    ReplicationCommand(String),
}

impl Step {
    pub(crate) fn new(summary: impl Into<String>, action: Action) -> Self {
        Self { summary: summary.into(), repair: false, action, remedy: None, tables: Vec::new() }
    }

    pub(crate) fn transaction(summary: impl Into<String>, statements: impl IntoIterator<Item = String>) -> Self {
        Self::new(summary, Action::Sql(statements.into_iter().collect()))
    }

    pub(crate) fn repairing(self, repair: bool) -> Self {
        Self { repair, ..self }
    }

    pub(crate) fn or_else(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub(crate) fn locking(self, tables: impl IntoIterator<Item = u32>) -> Self {
        Self { tables: tables.into_iter().collect(), ..self }
    }

    /// The statements, one to a line, without any password.
    pub fn sql(&self) -> String {
        self.render(|_| "<SCRAM verifier>".into())
    }

    fn render(&self, verifier: impl Fn(&Secret) -> String) -> String {
        let statements = match &self.action {
            Action::Sql(statements) => statements.clone(),
            Action::SqlAndPassword { statements, role, password } => {
                let (role, verifier) = (quote::identifier(role), quote::literal(&verifier(password)));
                [statements.clone(), vec![format!("ALTER ROLE {role} PASSWORD {verifier}")]].concat()
            }
            Action::CreateSlot(_, statement) | Action::ReplicationCommand(statement) => vec![statement.clone()],
            Action::DropSlot(name) => vec![format!("SELECT pg_drop_replication_slot('{name}')")],
        };
        statements.join(";\n") + ";"
    }

    pub(crate) async fn run(&self, db: &Database) -> Result<(), Problem> {
        let sql = self.render(|password| postgres_protocol::password::scram_sha_256(password.expose().as_bytes()));
        let result = match &self.action {
            Action::Sql(_) | Action::SqlAndPassword { .. } => db.execute(&sql).await,
            Action::CreateSlot(name, _) => start_creating(db, name, sql).await,
            Action::DropSlot(name) => guard::drop_slot(db.client(), db.endpoint(), name.as_str()).await,
            Action::ReplicationCommand(command) => in_time(replication_command(db, command)).await,
        };
        match result {
            Ok(()) => Ok(()),
            Err(error) => Err(self.explain(db, &error).await),
        }
    }

    async fn explain(&self, db: &Database, error: &Error) -> Problem {
        let message = error.to_string();
        let (reason, fix) = match error.kind() {
            ErrorKind::Permission => {
                let fallback = || format!("Grant {} that privilege.", db.endpoint().user);
                (Reason::MissingPrivilege, self.remedy.clone().unwrap_or_else(fallback))
            }
            ErrorKind::Statement if is_contention(error) => {
                let holder = catalog::lock_holder(db, &self.tables).await.ok().flatten();
                let holder = holder.map(|holder| format!("It waited for {holder}. ")).unwrap_or_default();
                (Reason::DatabaseBusy, format!("{holder}Tailrace gave way, and tries again shortly."))
            }
            ErrorKind::Statement if message.contains("publication WHERE") => (
                Reason::InvalidRowFilter,
                "A `where` may use only columns and built-in immutable functions, operators and types. Cast a varchar \
                 column to text before IN."
                    .into(),
            ),
            ErrorKind::Statement => {
                let fix = self.remedy.clone().filter(|_| error.is(&SqlState::DEPENDENT_OBJECTS_STILL_EXIST));
                (Reason::StatementFailed, fix.unwrap_or_else(|| "The server's log has the details.".into()))
            }
            _ => return db.problem(error),
        };
        Problem::new(reason, format!("{} failed: {message}. {fix}", self.summary))
    }
}

/// Another session holds a lock, or changed the same object since it was observed.
fn is_contention(error: &Error) -> bool {
    let codes = [
        SqlState::LOCK_NOT_AVAILABLE,
        SqlState::T_R_DEADLOCK_DETECTED,
        SqlState::OBJECT_IN_USE,
        SqlState::UNIQUE_VIOLATION,
        SqlState::DUPLICATE_OBJECT,
        SqlState::UNDEFINED_OBJECT,
        SqlState::UNDEFINED_TABLE,
    ];
    codes.iter().any(|code| error.is(code)) || error.to_string().starts_with("tuple concurrently")
}

/// Returns once the slot exists or is listed as being created, so that a deletion that follows cannot miss it.
async fn start_creating(db: &Database, name: &SlotName, sql: String) -> Result<(), Error> {
    let client = tailrace_postgres::connect(db.endpoint(), APPLICATION_NAME).await?;
    client.batch_execute("SET lock_timeout = 0").await?;
    // The creation then ends with this process. A server on Windows refuses the setting, and the mark covers that.
    client.batch_execute("SET client_connection_check_interval = '1s'").await.ok();
    let mut creation = tokio::spawn(async move { client.batch_execute(&sql).await });
    in_time(async {
        loop {
            if let Ok(ended) = tokio::time::timeout(SLOT_PATIENCE, &mut creation).await {
                return Ok(ended.map_err(|error| Error::new(ErrorKind::Unreachable, error.to_string()))??);
            }
            if slots::read(db.client(), name).await?.is_some() {
                return Ok::<_, Error>(());
            }
        }
    })
    .await
}

async fn replication_command(db: &Database, command: &str) -> Result<(), Error> {
    Connection::open(db.endpoint(), APPLICATION_NAME, Mode::Replication).await?.query(command).await.map(drop)
}
