use std::{
    io,
    sync::{Arc, OnceLock},
};

use tailrace_postgres::ErrorKind;
use tailrace_spec::runtime::{Problem, Reason};
use tokio_util::sync::CancellationToken;

/// What ends a session. The next one starts from the checkpoint.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", problem.message)]
pub struct Fault {
    pub problem: Problem,
    /// Somebody has to act before it passes.
    pub halts: bool,
}

impl Fault {
    pub fn halt(reason: Reason, message: impl Into<String>) -> Self {
        Self { problem: Problem { reason, message: message.into() }, halts: true }
    }

    pub fn retry(reason: Reason, message: impl Into<String>) -> Self {
        Self { halts: false, ..Self::halt(reason, message) }
    }

    pub(crate) fn source(cause: impl std::fmt::Display) -> Self {
        Self::retry(
            Reason::SourceUnavailable,
            format!("The worker cannot read from PostgreSQL: {cause}. It goes on by itself once the server answers."),
        )
    }
}

impl From<tailrace_postgres::Error> for Fault {
    fn from(error: tailrace_postgres::Error) -> Self {
        let remedy = match error.kind() {
            ErrorKind::Authentication => "Check the replication role's password and pg_hba.conf",
            ErrorKind::Tls => "Check spec.source.postgres.tls against the server's certificate and settings",
            ErrorKind::NoSuchDatabase => "Check the database's name",
            ErrorKind::Permission => "Give the worker's role REPLICATION, and SELECT on the captured tables",
            ErrorKind::Unreachable | ErrorKind::Statement | ErrorKind::Protocol => return Self::source(error),
        };
        Self::retry(Reason::SourceRefused, format!("PostgreSQL refuses the worker: {error}. {remedy}."))
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        tailrace_postgres::Error::from(error).into()
    }
}

impl From<tailrace_events::ParseError> for Fault {
    fn from(error: tailrace_events::ParseError) -> Self {
        Self::source(format_args!("it sent what cannot be parsed ({error})"))
    }
}

/// Sockets have errors of their own, which leaves the scratch files.
impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let folder = std::env::temp_dir();
        Self::retry(
            Reason::WorkerFault,
            format!("A scratch file in {} failed: {error}. Give the worker more space there.", folder.display()),
        )
    }
}

/// Lets any task of a session end it, also while the sequencer blocks in a call to Kafka. The first fault counts.
#[derive(Clone, Default)]
pub(crate) struct Trip {
    fault: Arc<OnceLock<Fault>>,
    fired: CancellationToken,
}

impl Trip {
    pub fn fire(&self, fault: Fault) {
        self.fault.get_or_init(|| fault);
        self.fired.cancel();
    }

    pub fn check(&self) -> Result<(), Fault> {
        self.fault.get().cloned().map_or(Ok(()), Err)
    }

    /// Runs `work` unless, or until, the trip fires.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T, Fault>>) -> Result<T, Fault> {
        let outcome = self.fired.run_until_cancelled(work).await;
        outcome.unwrap_or_else(|| Err(self.fault.wait().clone()))
    }

    /// Runs `task` beside the session, and fires with its fault.
    pub fn watch<F: Future<Output = Result<(), Fault>>>(&self, task: F) -> impl Future<Output = ()> + use<F> {
        let trip = self.clone();
        async move { task.await.unwrap_or_else(|fault| trip.fire(fault)) }
    }
}
