//! Passes are frequent and cheap; the database is looked at only when its inputs change or a check is due.

use std::{
    hash::{BuildHasher, RandomState},
    time::Duration,
};

use tokio::time::Instant;

use super::Stop;

/// With the jitter and the check itself, drift is noticed within a minute.
const INTERVAL: Duration = Duration::from_secs(52);
const LONGEST_RETRY: Duration = Duration::from_secs(16);

#[derive(Default)]
pub struct Recheck {
    last: Option<Check>,
}

struct Check {
    inputs: String,
    due: Instant,
    failures: u32,
    result: Result<(), Stop>,
}

impl Recheck {
    pub fn is_due(&self, inputs: &str) -> bool {
        self.last.as_ref().is_none_or(|last| last.inputs != inputs || last.due <= Instant::now())
    }

    pub fn record(&mut self, inputs: String, result: Result<(), Stop>) {
        let before = self.last.as_ref().filter(|last| last.inputs == inputs).map_or(0, |last| last.failures);
        let (failures, delay) = match result {
            Ok(()) => (0, INTERVAL),
            Err(Stop::Stale(_)) => (before, Duration::ZERO),
            Err(_) => (before + 1, Duration::from_secs(1 << (before / 2).min(8)).min(LONGEST_RETRY)),
        };
        // Resources that started together drift apart.
        let jitter = 0.85 + 0.15 * f64::from(RandomState::new().hash_one(()) as u8) / 255.0;
        self.last = Some(Check { inputs, due: Instant::now() + delay.mul_f64(jitter), failures, result });
    }

    pub fn result(&self) -> Result<(), Stop> {
        self.last.as_ref().map_or(Ok(()), |last| last.result.clone())
    }

    pub fn due_in(&self) -> Duration {
        self.last.as_ref().map_or(INTERVAL, |last| last.due.saturating_duration_since(Instant::now()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_check_is_repeated_for_new_inputs_and_soon_after_a_failure() {
        let mut recheck = Recheck::default();
        assert!(recheck.is_due("a"));
        recheck.record("a".into(), Ok(()));
        assert!(!recheck.is_due("a") && recheck.is_due("b"));

        for _ in 0..100 {
            recheck.record("a".into(), Err(Stop::invalid("no")));
            assert!(recheck.due_in() <= LONGEST_RETRY);
        }
        recheck.record("b".into(), Err(Stop::invalid("no")));
        assert!(recheck.due_in() <= Duration::from_secs(1));
        assert_eq!(recheck.result(), Err(Stop::invalid("no")));
    }
}
