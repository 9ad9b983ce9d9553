//! Runs one session after another, on a thread of its own.

use std::{panic::AssertUnwindSafe, sync::Arc, thread, time::Duration};

use futures::FutureExt;
use tailrace_spec::runtime::{Directives, Reason, Report, Secret, State, WorkerFile};
use tokio::{
    runtime::Handle,
    sync::oneshot,
    time::{sleep, timeout},
};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::{
    checkpoint::End,
    fault::{Fault, Trip},
    session::{self, Shared},
};

/// How long a stop waits for the last commit.
const GRACE: Duration = Duration::from_secs(8);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const HALTED_PAUSE: Duration = Duration::from_secs(10);

/// A running capture worker.
#[derive(Clone)]
pub struct Worker {
    pub(crate) shared: Arc<Shared>,
    pub(crate) token: Secret,
    ended: CancellationToken,
}

impl Worker {
    /// Call it inside a multi-threaded runtime.
    pub fn start(file: WorkerFile) -> Self {
        let shared = Shared::new(file.config, file.directives, CancellationToken::new());
        let worker = Self { shared: shared.clone(), token: file.token, ended: CancellationToken::new() };
        let ended = worker.ended.clone().drop_guard();
        drop(on_own_thread(async move || {
            supervise(&shared).await;
            drop(ended);
        }));
        worker
    }

    pub fn report(&self) -> Report {
        self.shared.status.report()
    }

    pub fn direct(&self, directives: Directives) {
        self.shared.directives.send_if_modified(|held| std::mem::replace(held, directives) != *held);
    }

    /// Returns at the next change of state.
    pub async fn changed(&self) {
        _ = self.shared.status.changes.subscribe().changed().await;
    }

    /// Commits what has been read and lets go of the slot. With Kafka down it gives up, which loses nothing.
    pub async fn stop(&self) {
        self.shared.stop.cancel();
        _ = timeout(GRACE + Duration::from_secs(2), self.ended.cancelled()).await;
    }
}

/// Runs async work that also blocks in calls to Kafka.
pub(crate) fn on_own_thread<T: Send + 'static>(work: impl AsyncFnOnce() -> T + Send + 'static) -> oneshot::Receiver<T> {
    let (runtime, (sender, receiver)) = (Handle::current(), oneshot::channel());
    let thread = thread::Builder::new().name("sequencer".into()).stack_size(8 << 20);
    thread.spawn(move || sender.send(runtime.block_on(work())).is_ok()).expect("a thread can be started");
    receiver
}

async fn supervise(shared: &Arc<Shared>) {
    let mut pause = FIRST_PAUSE;
    while !shared.stop.is_cancelled() {
        let (mut directives, halted_in) = (shared.directives.subscribe(), shared.halted_in());
        let heartbeat = shared.status.facts().heartbeat;
        let outcome = attempt(shared).await;
        // A session that delivered ends the back-off, whatever it reported while it waited for Kafka at the end.
        if shared.status.facts().heartbeat != heartbeat {
            pause = FIRST_PAUSE;
            shared.set_unspent_answer(None);
        }
        let wait = match outcome {
            _ if shared.stop.is_cancelled() => return,
            Ok(None) => return,
            Ok(Some(end)) => {
                shared.status.set(if end == End::Drained { State::Drained } else { State::Completed });
                Duration::MAX
            }
            // Once more, to deliver what came before the transaction that halts.
            Err(Fault { halts: true, .. }) if shared.halted_in() != halted_in && shared.halted_in().is_some() => {
                continue;
            }
            Err(Fault { halts: true, problem }) => {
                shared.status.set(State::Halted(problem));
                HALTED_PAUSE
            }
            Err(Fault { problem, .. }) => {
                shared.status.set(State::Retrying(problem));
                pause = (2 * pause).min(LONGEST_PAUSE);
                pause / 2
            }
        };
        shared.status.facts().restarts += 1;
        tokio::select! {
            () = sleep(wait) => {}
            _ = directives.changed() => {}
            () = shared.stop.cancelled() => {}
        }
    }
}

async fn attempt(shared: &Arc<Shared>) -> Result<Option<End>, Fault> {
    let (trip, stop) = (Trip::default(), shared.stop.clone());
    let _deadline = AbortOnDropHandle::new(tokio::spawn(trip.watch(async move {
        stop.cancelled().await;
        sleep(GRACE).await;
        Err(Fault::retry(Reason::SinkUnavailable, "The worker stopped before its last commit."))
    })));
    AssertUnwindSafe(session::run(shared, &trip)).catch_unwind().await.unwrap_or_else(|_| {
        Err(Fault::halt(Reason::WorkerFault, "The worker met a fault of its own. Report it, with the worker's log."))
    })
}
