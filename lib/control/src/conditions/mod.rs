//! Turns what is known of a resource into its conditions. Everything here but the metrics is a pure function.

mod failover;
mod metrics;
mod pipeline;
mod reason;
mod slot;
mod summary;
#[cfg(test)]
mod tests;
mod verdict;
mod wal;
mod words;
mod worker;

use jiff::Timestamp;
pub use metrics::ConditionMetrics;
pub use pipeline::{PipelineFacts, pipeline};
pub use slot::slot;
use tailrace_spec::Condition;
use verdict::{Readiness, Verdict};

pub const READY: &str = "Ready";
pub const RECONCILING: &str = "Reconciling";
pub const STALLED: &str = "Stalled";
pub const SOURCE_READY: &str = "SourceReady";
pub const STREAMING: &str = "Streaming";
pub const SNAPSHOT_COMPLETE: &str = "SnapshotComplete";
pub const HEARTBEAT_FRESH: &str = "HeartbeatFresh";
pub const ACTIVE: &str = "Active";
pub const LAG_WITHIN_LIMIT: &str = "LagWithinLimit";
pub const WAL_WITHIN_CAP: &str = "WalWithinCap";
pub const XMIN_AGE_WITHIN_LIMIT: &str = "XminAgeWithinLimit";
pub const FAILOVER_READY: &str = "FailoverReady";

/// What every kind is judged on.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
    /// Unset outside Kubernetes, where messages do not suggest kubectl.
    pub generation: Option<i64>,
    pub previous: &'a [Condition],
    pub outcome: &'a Outcome,
    pub now: Timestamp,
}

impl Context<'_> {
    fn was(&self, kind: &str) -> Option<&Condition> {
        find(self.previous, kind)
    }
}

/// How the latest pass of provisioning ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    Provisioned,
    /// Under way: behind a blocker, a child or a deletion.
    Waiting(Cause),
    /// The database is unreachable, refuses the login or fails the preflight.
    SourceFailed(Cause),
    /// The spec is invalid, or asks for something that is another's.
    Refused(Cause),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub reason: String,
    /// Whole sentences that name the cause and the next step.
    pub message: String,
    /// Retrying will not help, so the resource is `Stalled` and not `Reconciling`.
    pub needs_action: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Evaluation {
    pub conditions: Vec<Condition>,
    /// One Event each.
    pub transitions: Vec<Transition>,
    /// More than figures changed, so the status should be written now and not with the next refresh.
    pub urgent: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Transition {
    pub warning: bool,
    pub reason: String,
    pub message: String,
}

impl Transition {
    pub fn is_unmeasured(&self) -> bool {
        reason::Reason::NotMeasured.is(&self.reason)
    }
}

pub fn find<'a>(conditions: &'a [Condition], kind: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == kind)
}

pub fn publication(context: &Context) -> Evaluation {
    let provisioned = || Readiness::Ready(Verdict::yes(reason::Reason::Provisioned, "The publication is as declared."));
    let readiness = summary::blocked(context.outcome).unwrap_or_else(provisioned);
    summary::conclude(context, readiness, vec![(SOURCE_READY, summary::source(context))])
}
