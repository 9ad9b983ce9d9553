use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Lsn;

/// A worker's account of itself. It holds no passwords and no row values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The `WorkerConfig::hash` that the worker runs. A report with an outdated one says nothing about the spec.
    pub config_hash: String,
    pub state: State,
    /// When the state, or the reason of its problem, last changed.
    pub since: Timestamp,
    /// Everything that committed before this position is in Kafka. Set once a checkpoint exists.
    pub confirmed: Option<Lsn>,
    /// Seconds since a heartbeat last reached a committed checkpoint; unset before the first.
    pub heartbeat_age_seconds: Option<f64>,
    /// How far the topics are behind the database; it keeps growing while nothing is delivered.
    pub lag_seconds: Option<f64>,
    /// Records delivered by this process, and the dead letters among them.
    pub events: u64,
    pub dead_letters: u64,
    /// The tables that are being read or wait for their turn. While streaming, empty means that none is left.
    pub snapshots: Vec<TableProgress>,
    /// The latest requests that the checkpoint records. A backfill counts once it is queued in `snapshots`.
    pub done_requests: Vec<RequestOutcome>,
    /// The latest things that deserve a Kubernetes Event.
    pub notices: Vec<Notice>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    #[default]
    Starting,
    /// Another consumer holds the slot, and this worker takes over when it lets go.
    Standby(Problem),
    /// Checkpoints are reaching Kafka.
    Streaming,
    /// A fault that may pass by itself.
    Retrying(Problem),
    /// Somebody has to act. The worker stays up, and looks again now and then.
    Halted(Problem),
    /// A drain has delivered everything; only a resume goes on.
    Drained,
    /// An `InitialOnly` snapshot is whole. The worker has let go of the slot, which can be dropped.
    Completed,
}

impl State {
    pub fn problem(&self) -> Option<&Problem> {
        match self {
            Self::Standby(problem) | Self::Retrying(problem) | Self::Halted(problem) => Some(problem),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub reason: Reason,
    /// Whole sentences that name the cause and the next step.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.reason, self.message)
    }
}

macro_rules! reasons {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Why a worker is not delivering.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum Reason {
            $($(#[$doc])* $name,)*
        }

        impl Reason {
            pub const ALL: &[Reason] = &[$(Reason::$name,)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Reason::$name => stringify!($name),)*
                }
            }
        }
    };
}

reasons! {
    /// PostgreSQL cannot be reached, or the connection broke.
    SourceUnavailable,
    /// PostgreSQL refuses the worker's login or a privilege.
    SourceRefused,
    /// Another consumer holds the slot.
    SlotInUse,
    /// Kafka cannot be reached, or does not accept writes for now.
    SinkUnavailable,
    /// Kafka refuses the login, an ACL or a setting, or a topic is missing and may not be created.
    SinkRefused,
    /// Changes can no longer be delivered.
    GapDetected,
    /// A record is too large or cannot be encoded.
    BadRecord,
    /// The checkpoint belongs to another pipeline.
    CheckpointConflict,
    /// The checkpoint is damaged, or comes from a newer release.
    CheckpointUnreadable,
    /// A table's key or transforms do not fit its columns.
    TableRefused,
    /// The schema registry cannot be reached or refuses the login.
    RegistryUnavailable,
    /// The schema registry rejects a schema, or lacks one that may not be registered.
    SchemaIncompatible,
    /// The worker's scratch space failed, or the worker met a fault of its own.
    WorkerFault,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TableProgress {
    pub table: String,
    pub rows: u64,
    /// From 0 to 1.
    pub fraction: f64,
    pub seconds_left: Option<u64>,
    /// What the read waits for, such as an open transaction.
    pub waiting_for: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RequestOutcome {
    pub id: String,
    /// Why the request was not carried out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refused: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    /// Rises with every notice, also across restarts.
    pub at: Timestamp,
    /// The Event's reason, such as `BackfillStarted`.
    pub reason: String,
    pub message: String,
    pub warning: bool,
}
