//! Writes that go on beside a test.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rand::{SeedableRng, rngs::StdRng};
use tailrace_e2e::Database;
use tokio::task::JoinHandle;

pub struct Writer {
    stop: Arc<AtomicBool>,
    task: JoinHandle<u64>,
}

impl Writer {
    /// Runs what `next` gives, again and again, in a session of its own.
    pub async fn start(db: &Database, mut next: impl FnMut(&mut StdRng) -> String + Send + 'static) -> Self {
        let (session, stop) = (db.connect().await, Arc::new(AtomicBool::new(false)));
        let stopped = stop.clone();
        let task = tokio::spawn(async move {
            let (mut random, mut writes) = (StdRng::seed_from_u64(1), 0);
            while !stopped.load(Ordering::Relaxed) {
                session.batch_execute(&next(&mut random)).await.expect("a write");
                writes += 1;
                tokio::time::sleep(Duration::from_millis(4)).await;
            }
            writes
        });
        Self { stop, task }
    }

    /// Panics if a write failed, and gives their number.
    pub async fn stop(self) -> u64 {
        self.stop.store(true, Ordering::Relaxed);
        self.task.await.expect("every write to succeed")
    }
}
