//! Why a pass got no further.

use std::fmt::Display;

use tailrace_control::{
    Problem,
    conditions::{Cause, Outcome},
};
use tailrace_spec::secrets::SecretError;

use crate::{
    cluster::api::{Address, ApiError},
    reason::Reason,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Stop {
    /// Goes into the conditions.
    At(Outcome),
    /// Nothing to report: the pass is repeated.
    Stale(ApiError),
}

impl Stop {
    pub fn waiting(reason: Reason, message: impl Into<String>) -> Self {
        Self::At(Outcome::Waiting(cause(reason, message, false)))
    }

    pub fn source_failed(reason: Reason, message: impl Into<String>) -> Self {
        Self::At(Outcome::SourceFailed(cause(reason, message, false)))
    }

    pub fn refused(reason: Reason, message: impl Into<String>) -> Self {
        Self::At(Outcome::Refused(cause(reason, message, true)))
    }

    pub fn invalid(error: impl Display) -> Self {
        let error = error.to_string();
        Self::refused(Reason::InvalidSpec, format!("{}. Correct the spec.", error.trim_end_matches('.')))
    }

    pub fn name_taken(address: &Address) -> Self {
        let message =
            format!("{address} exists and is not this resource's. Delete it, or give this resource another name.");
        Self::refused(Reason::NameTaken, message)
    }

    /// A fault in a Secret that the source does not use leaves `SourceReady` alone.
    pub fn apart_from_source(self) -> Self {
        match self {
            Self::At(Outcome::SourceFailed(cause)) => Self::At(Outcome::Waiting(Cause { needs_action: true, ..cause })),
            other => other,
        }
    }

    pub fn is_for(&self, reason: Reason) -> bool {
        self.cause().is_some_and(|cause| cause.reason == reason.to_string())
    }

    pub fn cause(&self) -> Option<&Cause> {
        match self {
            Self::At(Outcome::Waiting(cause) | Outcome::SourceFailed(cause) | Outcome::Refused(cause)) => Some(cause),
            Self::At(Outcome::Provisioned) | Self::Stale(_) => None,
        }
    }
}

fn cause(reason: Reason, message: impl Into<String>, needs_action: bool) -> Cause {
    Cause { reason: reason.to_string(), message: message.into(), needs_action }
}

impl From<ApiError> for Stop {
    fn from(error: ApiError) -> Self {
        if error.is_stale() {
            return Self::Stale(error);
        }
        let step = "Check the spec's worker fields, the namespace's quotas and policies, and the operator's role.";
        Self::waiting(Reason::KubernetesRefused, format!("{}. {step}", error.message.trim_end_matches('.')))
    }
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::At(Outcome::from(&problem))
    }
}

impl From<SecretError> for Stop {
    fn from(error: SecretError) -> Self {
        let reason = match error {
            SecretError::Missing { .. } => Reason::SecretMissing,
            SecretError::Invalid { .. } => Reason::SecretInvalid,
        };
        Self::source_failed(reason, error.to_string())
    }
}
