//! What the worker knows about itself, kept where the HTTP server can read it while the sequencer blocks.

use std::{
    mem::discriminant,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use jiff::Timestamp;
use tailrace_spec::runtime::{Notice, Report, State};
use tokio::sync::watch;

use crate::{checkpoint::Head, reason};

const NOTICES: usize = 20;

pub struct Status {
    facts: Mutex<Facts>,
    pub changes: watch::Sender<()>,
}

#[derive(Clone, Default)]
pub struct Facts {
    /// Its two ages are filled in when it is read.
    pub report: Report,
    pub heartbeat: Option<Instant>,
    /// The topics hold what the database held at this time.
    pub as_of: Option<Timestamp>,
    /// More had been written when the last checkpoint committed.
    pub behind: bool,
    pub bytes: u64,
    pub commits: u64,
    pub restarts: u64,
}

impl Status {
    pub fn new(config_hash: String) -> Self {
        let report = Report { config_hash, since: Timestamp::now(), ..Report::default() };
        Self { facts: Mutex::new(Facts { report, ..Facts::default() }), changes: watch::Sender::new(()) }
    }

    pub fn facts(&self) -> MutexGuard<'_, Facts> {
        self.facts.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn report(&self) -> Report {
        let facts = self.facts();
        let current = facts.report.state == State::Streaming && !facts.behind;
        let lag = |as_of| if current { 0.0 } else { Timestamp::now().duration_since(as_of).as_secs_f64().max(0.0) };
        Report {
            heartbeat_age_seconds: facts.heartbeat.map(|at| at.elapsed().as_secs_f64()),
            lag_seconds: facts.as_of.map(lag),
            ..facts.report.clone()
        }
    }

    /// Shows what a committed checkpoint holds.
    pub fn record(&self, head: &Head) {
        let mut facts = self.facts();
        (facts.report.confirmed, facts.as_of) = (Some(head.confirmed), Some(head.as_of));
        facts.report.done_requests.clone_from(&head.requests);
    }

    pub fn set(&self, state: State) {
        let report = &mut self.facts().report;
        if report.state == state {
            return;
        }
        let kind = |state: &State| (discriminant(state), state.problem().map(|problem| problem.reason));
        if kind(&report.state) != kind(&state) {
            report.since = Timestamp::now();
            match &state {
                State::Halted(problem) => tracing::error!(reason = %problem.reason, "{}", problem.message),
                State::Retrying(problem) => tracing::warn!(reason = %problem.reason, "{}", problem.message),
                State::Standby(problem) => tracing::info!(reason = %problem.reason, "{}", problem.message),
                plain => tracing::info!("{plain:?}"),
            }
        }
        report.state = state;
        self.changes.send_replace(());
    }

    pub fn notice(&self, notice: reason::Notice, message: String) {
        let (reason, warning) = (format!("{notice:?}"), notice.is_warning());
        tracing::info!(reason, "{message}");
        let notices = &mut self.facts().report.notices;
        let after_last = notices.last().map(|last| last.at + jiff::SignedDuration::from_micros(1));
        let at = Timestamp::now().max(after_last.unwrap_or_default());
        notices.push(Notice { at, reason, message, warning });
        notices.drain(..notices.len().saturating_sub(NOTICES));
    }
}

/// Names a few items and counts the rest, to keep a message readable.
pub fn some_of(items: impl IntoIterator<Item = impl ToString>) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(5).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
