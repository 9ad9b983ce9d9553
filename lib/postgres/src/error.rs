use std::{error::Error as StdError, io, iter};

use openssl::ssl::{self, ErrorCode};
use tokio_postgres::error::SqlState;

/// What went wrong, in the terms that decide what to do about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// No connection, a broken one, or a server that is starting or stopping.
    Unreachable,
    /// The password, certificate or `pg_hba.conf` refuses the login.
    Authentication,
    Tls,
    NoSuchDatabase,
    Permission,
    /// The server rejected a statement; `Error::code` says why.
    Statement,
    /// The peer does not speak the protocol as expected.
    Protocol,
}

impl ErrorKind {
    /// For a failure that OpenSSL reported. A connection that merely broke says nothing against the TLS settings.
    pub(crate) fn of_tls(error: &(dyn StdError + 'static)) -> Option<Self> {
        let error = iter::successors(Some(error), |&error| error.source())
            .find_map(<dyn StdError>::downcast_ref::<ssl::Error>)?;
        let mut causes = error.ssl_error().into_iter().flat_map(|stack| stack.errors());
        let broke =
            error.code() != ErrorCode::SSL || causes.any(|it| it.reason() == Some("unexpected eof while reading"));
        Some(if broke { Self::Unreachable } else { Self::Tls })
    }
}

/// Carries the server's primary message only: details and context may quote row values.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    code: Option<SqlState>,
    message: String,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, code: None, message: message.into() }
    }

    pub(crate) fn protocol(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Protocol, message)
    }

    pub(crate) fn from_server(code: SqlState, message: impl Into<String>) -> Self {
        let kind = match code.code() {
            "3D000" => ErrorKind::NoSuchDatabase,
            "42501" => ErrorKind::Permission,
            "53300" => ErrorKind::Unreachable,
            code if code.starts_with("28") => ErrorKind::Authentication,
            code if code.starts_with("08") || code.starts_with("57P") => ErrorKind::Unreachable,
            _ => ErrorKind::Statement,
        };
        Self { kind, code: Some(code), message: message.into() }
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub fn code(&self) -> Option<&SqlState> {
        self.code.as_ref()
    }

    pub fn is(&self, code: &SqlState) -> bool {
        self.code() == Some(code)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // Under TLS 1.3 a refused client certificate shows only at the first read.
        let kind = error.get_ref().and_then(|cause| ErrorKind::of_tls(cause));
        Self::new(kind.unwrap_or(ErrorKind::Unreachable), error.to_string())
    }
}

impl From<openssl::error::ErrorStack> for Error {
    fn from(error: openssl::error::ErrorStack) -> Self {
        let reason = error.errors().first().and_then(|first| first.reason()).unwrap_or("not PEM");
        Self::new(ErrorKind::Tls, format!("a certificate or key cannot be used: {reason}"))
    }
}

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(server) = error.as_db_error() {
            return Self::from_server(server.code().clone(), server.message());
        }
        // The crate keeps its kinds private, and its messages are their only trace.
        let action = error.to_string();
        let kind = match action.as_str() {
            "error performing TLS handshake" => ErrorKind::of_tls(&error).unwrap_or(ErrorKind::Tls),
            "authentication error" | "invalid configuration" => ErrorKind::Authentication,
            _ if error.is_closed() || error.source().is_some_and(|cause| cause.is::<io::Error>()) => {
                ErrorKind::Unreachable
            }
            _ => ErrorKind::Protocol,
        };
        Self::new(kind, error.source().map_or(action, ToString::to_string))
    }
}
