use std::fmt::Display;

use tailrace_spec::{Condition, ConditionStatus};

use super::{Cause, Context, reason::Reason};

/// A condition without its type and bookkeeping.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub status: ConditionStatus,
    pub reason: String,
    pub message: String,
}

impl Verdict {
    pub fn yes(reason: Reason, message: impl Into<String>) -> Self {
        Self { status: ConditionStatus::True, reason: reason.to_string(), message: message.into() }
    }

    pub fn no(reason: impl Display, message: impl Into<String>) -> Self {
        Self { status: ConditionStatus::False, reason: reason.to_string(), message: message.into() }
    }

    pub fn unknown(message: impl Into<String>) -> Self {
        Self { status: ConditionStatus::Unknown, reason: Reason::NotMeasured.to_string(), message: message.into() }
    }

    pub fn is_false(&self) -> bool {
        self.status == ConditionStatus::False
    }

    pub fn followed_by(mut self, sentences: &str) -> Self {
        self.message = format!("{} {sentences}", self.message);
        self
    }
}

impl From<&Condition> for Verdict {
    fn from(condition: &Condition) -> Self {
        Self { status: condition.status, reason: condition.reason.clone(), message: condition.message.clone() }
    }
}

impl From<&Cause> for Verdict {
    fn from(cause: &Cause) -> Self {
        Self::no(&cause.reason, &cause.message)
    }
}

/// The four states that `Ready`, `Reconciling` and `Stalled` can express.
pub enum Readiness {
    Ready(Verdict),
    /// May come right by itself.
    Reconciling(Verdict),
    /// Somebody has to act.
    Stalled(Verdict),
    /// Stopped on request.
    Paused(Verdict),
}

impl Context<'_> {
    pub(super) fn was_false(&self, kind: &str) -> bool {
        self.was(kind).is_some_and(|condition| condition.status == ConditionStatus::False)
    }
}

/// Once past a threshold, a figure has to fall a fifth below it, so that a condition does not flap.
pub fn exceeds(value: u64, threshold: u64, did: bool) -> bool {
    value > if did { threshold - threshold / 5 } else { threshold }
}
