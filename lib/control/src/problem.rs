use tailrace_postgres::{Error, ErrorKind, SqlState};
use tailrace_spec::runtime::PostgresEndpoint;

use crate::{
    Reason,
    conditions::{Cause, Outcome},
};

/// How many problems one message spells out.
const SPELLED_OUT: usize = 3;

/// Something that stands in the way, in whole sentences that name the cause and the fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}: {message}")]
pub struct Problem {
    pub reason: Reason,
    pub message: String,
}

impl Problem {
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into() }
    }

    /// One problem that stands for all: the first one's reason, and a message of bounded length.
    pub fn sum(problems: &[Problem]) -> Option<Self> {
        let shown = problems.iter().take(SPELLED_OUT).map(|problem| problem.message.as_str());
        let mut message = shown.collect::<Vec<_>>().join(" ");
        if problems.len() > SPELLED_OUT {
            message += &format!(" `tailrace plan` lists {} more.", problems.len() - SPELLED_OUT);
        }
        Some(Self::new(problems.first()?.reason, message))
    }

    /// What an error of the connection, or of a statement that only reads, means to a user.
    pub(crate) fn of(error: &Error, endpoint: &PostgresEndpoint) -> Self {
        let PostgresEndpoint { user, database, .. } = endpoint;
        let (reason, what, fix) = match error.kind() {
            ErrorKind::Unreachable | ErrorKind::Protocol => (
                Reason::SourceUnreachable,
                "cannot be reached".into(),
                "Check that it is running, and the host and port in the source's Secret or spec.",
            ),
            ErrorKind::Authentication => (
                Reason::AuthenticationFailed,
                format!("refuses the login of {user}"),
                "Correct the user and password in the source's Secret, or allow the login in pg_hba.conf.",
            ),
            ErrorKind::Tls => (
                Reason::TlsFailed,
                "cannot be reached over TLS".into(),
                "Check source.postgres.tls: its mode (Disable for a server without TLS), CA and client certificate.",
            ),
            ErrorKind::NoSuchDatabase => (
                Reason::DatabaseMissing,
                format!("has no database {database}"),
                "Create it, or correct source.postgres.database or the Secret.",
            ),
            ErrorKind::Permission => {
                (Reason::MissingPrivilege, format!("refuses {user}"), "Grant the role that privilege.")
            }
            ErrorKind::Statement if error.is(&SqlState::LOCK_NOT_AVAILABLE) => {
                (Reason::DatabaseBusy, "has a captured table locked".into(), "Tailrace tries again shortly.")
            }
            ErrorKind::Statement => {
                (Reason::StatementFailed, "rejected a statement".into(), "The server's log has the details.")
            }
        };
        Self::new(reason, format!("PostgreSQL at {endpoint} {what}: {error}. {fix}"))
    }
}

impl From<&Problem> for Outcome {
    fn from(problem: &Problem) -> Self {
        use Reason::*;
        let needs_action = !problem.reason.is_waiting() && problem.reason != SourceUnreachable;
        let cause = Cause { reason: problem.reason.to_string(), message: problem.message.clone(), needs_action };
        match problem.reason {
            SlotCreationBlocked | DatabaseBusy => Self::Waiting(cause),
            NotOwned | OwnedByAnother | NothingToAdopt | SlotMismatch => Self::Refused(cause),
            _ => Self::SourceFailed(cause),
        }
    }
}

/// The first few of a list, for a message.
pub(crate) fn some_of<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(5).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thousand_problems_make_one_short_message() {
        let problems = Vec::from_iter((0..1000).map(|n| Problem::new(Reason::TableMissing, format!("No t{n}."))));
        let sum = Problem::sum(&problems).unwrap();
        assert_eq!(sum.message, "No t0. No t1. No t2. `tailrace plan` lists 997 more.");
        assert_eq!(Problem::sum(&[]), None);
        assert_eq!(some_of(1..=7), "1, 2, 3, 4, 5 and 2 more");
    }
}
