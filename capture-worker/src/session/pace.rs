//! When to read the replication socket.
//!
//! The walsender sends each message by itself, and is about twice as fast when those sends pile up behind a closed
//! window. So under load we rest between reads, and otherwise read at once.

use std::time::Duration;

use tokio::time::Instant;

pub const BATCH_BYTES: usize = 256 << 10;

/// The server is busy when it sends this much within one window.
const BUSY_BYTES: usize = 32 << 10;
const WINDOW: Duration = Duration::from_millis(10);
const REST: Duration = Duration::from_millis(25);
/// A read of this size shows that more had piled up, and a glance later the next part of it is here.
const PILE_BYTES: usize = 96 << 10;
const GLANCE: Duration = Duration::from_millis(1);

pub struct Pace {
    window: Instant,
    bytes: usize,
    was_full: bool,
    pub rest_until: Option<Instant>,
}

impl Pace {
    pub fn new(now: Instant) -> Self {
        Self { window: now, bytes: 0, was_full: false, rest_until: None }
    }

    /// Takes the size of a read, and returns whether the server is busy.
    pub fn record(&mut self, now: Instant, bytes: usize) -> bool {
        let was_busy = self.bytes >= BUSY_BYTES && now < self.window + WINDOW + 2 * REST;
        if now >= self.window + WINDOW {
            (self.window, self.bytes) = (now, 0);
        }
        self.bytes += bytes;
        let (busy, full) = (self.bytes >= BUSY_BYTES, bytes >= BATCH_BYTES);
        self.rest_until = match std::mem::replace(&mut self.was_full, full) {
            _ if full => None,
            was_full if was_full || bytes >= PILE_BYTES => Some(now + GLANCE),
            _ => busy.then_some(now + REST),
        };
        busy || was_busy
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_trickle_is_read_at_once_and_a_pile_is_drained_before_the_next_rest() {
        let (mut now, mut rests) = (Instant::now(), Vec::new());
        let mut pace = Pace::new(now);
        for bytes in [200, 200, 40_000, BATCH_BYTES, 9000, 150_000, 9000, 200, 200] {
            pace.record(now, bytes);
            let until = pace.rest_until.unwrap_or(now);
            rests.push((until - std::mem::replace(&mut now, until)).as_millis());
        }
        assert_eq!(rests, [0, 0, 25, 0, 1, 1, 25, 0, 0]);
    }
}
