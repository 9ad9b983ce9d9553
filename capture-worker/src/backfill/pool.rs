use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tailrace_postgres::{
    Error,
    wire::{Connection, Mode},
};
use tailrace_spec::runtime::WorkerConfig;
use tokio::time::{Instant, sleep_until};

use super::watermarks::Watermarks;
use crate::memory;

/// Something in between may have dropped a connection that was idle for longer.
const LONGEST_IDLE: Duration = Duration::from_secs(30);
/// Only a huge row takes more.
const LARGEST_BUFFER: usize = 8 << 20;

/// The connections that read tables, and the rate limit and watermarks that they share.
pub struct Pool {
    pub config: Arc<WorkerConfig>,
    pub watermarks: Watermarks,
    idle: Mutex<Vec<(Connection, Instant)>>,
    /// Chunks' buffers are used again, since the allocator would keep a freed one for each thread.
    buffers: Mutex<Vec<Vec<u8>>>,
    /// When the rows read so far are paid for.
    paid_at: Mutex<Instant>,
    scanning: Mutex<()>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pool {
    pub fn new(config: Arc<WorkerConfig>) -> Self {
        Self {
            config,
            watermarks: Watermarks::default(),
            idle: Mutex::default(),
            buffers: Mutex::default(),
            paid_at: Mutex::new(Instant::now()),
            scanning: Mutex::default(),
        }
    }

    /// Waits for the turn to scan a topic. Two scans at once would not fit the worker's memory.
    pub fn turn_to_scan(&self) -> MutexGuard<'_, ()> {
        let turn = lock(&self.scanning);
        lock(&self.buffers).clear();
        memory::trim();
        turn
    }

    pub async fn take(&self) -> Result<Connection, Error> {
        lock(&self.idle).retain(|(_, since)| since.elapsed() < LONGEST_IDLE);
        let idle = lock(&self.idle).pop();
        match idle {
            Some((connection, _)) => Ok(connection),
            None => Connection::open(&self.config.postgres, "tailrace-reader", Mode::Sql).await,
        }
    }

    /// Takes a connection with no statement or transaction open. Any other is dropped, which ends both.
    pub fn give_back(&self, connection: Connection) {
        lock(&self.idle).push((connection, Instant::now()));
    }

    pub fn buffer(&self) -> Vec<u8> {
        lock(&self.buffers).pop().unwrap_or_default()
    }

    pub fn recycle(&self, mut buffer: Vec<u8>) {
        buffer.clear();
        buffer.shrink_to(LARGEST_BUFFER);
        lock(&self.buffers).push(buffer);
    }

    pub fn close(&self) {
        lock(&self.idle).clear();
        lock(&self.buffers).clear();
    }

    /// Waits until the rate limit allows `rows` more.
    pub async fn pay_for(&self, rows: u64) {
        let Some(rate) = self.config.snapshot.max_rows_per_second else { return };
        let until = {
            let mut paid_at = lock(&self.paid_at);
            // Reading takes time too, so a moment's credit keeps the rate up without allowing a burst.
            let start = (*paid_at).max(Instant::now() - Duration::from_millis(100));
            *paid_at = start + Duration::from_secs_f64(rows as f64 / f64::from(rate.max(1)));
            *paid_at
        };
        sleep_until(until).await;
    }
}
