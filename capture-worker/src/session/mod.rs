//! One attempt to stream: from the checkpoint until a stop, a planned end or a fault.

mod feed;
mod judge;
mod opening;
mod pace;
mod proof;
mod pulse;
mod rival;

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicBool, AtomicUsize},
};

pub use feed::Feed;
pub use opening::Source;
pub use pulse::Pulse;
use tailrace_spec::runtime::{Directives, GapAnswer, Lsn, WorkerConfig};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::{
    checkpoint::End,
    fault::{Fault, Trip},
    status::Status,
};

/// What outlives a session.
pub struct Shared {
    pub config: Arc<WorkerConfig>,
    pub status: Arc<Status>,
    pub directives: watch::Sender<Directives>,
    pub stop: CancellationToken,
    pub batch_ceiling: Arc<AtomicUsize>,
    /// The slot proved to hold changes that are older than the publication.
    pub undecodable: AtomicBool,
    halted_in: Mutex<Option<Lsn>>,
    unspent_answer: Mutex<Option<GapAnswer>>,
}

impl Shared {
    pub fn new(config: WorkerConfig, directives: Directives, stop: CancellationToken) -> Arc<Self> {
        Arc::new(Self {
            status: Arc::new(Status::new(config.hash())),
            config: Arc::new(config),
            directives: watch::Sender::new(directives),
            stop,
            batch_ceiling: Arc::new(AtomicUsize::new(usize::MAX)),
            undecodable: AtomicBool::new(false),
            halted_in: Mutex::default(),
            unspent_answer: Mutex::default(),
        })
    }

    /// The transaction that halted an earlier session. Whatever comes before it is committed on its own.
    pub fn halted_in(&self) -> Option<Lsn> {
        *self.halted_in.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_halted_in(&self, commit: Option<Lsn>) {
        *self.halted_in.lock().unwrap_or_else(PoisonError::into_inner) = commit;
    }

    /// The answer that the last session began with, if that delivered nothing. Only decoding shows that a slot is
    /// undecodable, and by then the checkpoint has the request down as done.
    pub fn unspent_answer(&self) -> Option<GapAnswer> {
        *self.unspent_answer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_unspent_answer(&self, answer: Option<GapAnswer>) {
        *self.unspent_answer.lock().unwrap_or_else(PoisonError::into_inner) = answer;
    }
}

/// Returns `None` after a stop. It blocks in calls to Kafka, so it needs a thread of its own.
pub async fn run(shared: &Arc<Shared>, trip: &Trip) -> Result<Option<End>, Fault> {
    match shared.stop.run_until_cancelled(trip.guard(opening::open(shared, trip))).await.transpose()? {
        Some(opening::Opened::Streaming(sequencer)) => sequencer.run().await,
        Some(opening::Opened::Ended(end)) => Ok(Some(end)),
        None => Ok(None),
    }
}
