//! What earlier surveys add to the latest one. PostgreSQL keeps no times for WAL positions, so the guard does.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use tailrace_spec::runtime::Lsn;

use super::{OpenTransaction, survey::Survey};

const MOST_SAMPLES: usize = 2048;
const MINUTE: Duration = Duration::from_secs(60);
const PEAK_MEMORY: Duration = Duration::from_secs(24 * 3600);
const TREND_WINDOW: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct History {
    /// When each position was first seen, ascending.
    samples: Vec<(Instant, Lsn)>,
    peak: Option<(Instant, u64)>,
    /// The oldest writer, and when it was first seen.
    writer: Option<(Instant, OpenTransaction)>,
}

impl History {
    pub fn record(&mut self, survey: &Survey, now: Instant) {
        if self.samples.last().is_some_and(|&(_, last)| survey.position < last) {
            *self = Self::default(); // A failover or a restore took the position back.
        }
        if self.samples.last().is_none_or(|&(_, last)| survey.position > last) {
            self.samples.push((now, survey.position));
        }
        if self.samples.len() > MOST_SAMPLES {
            let mut index = 0;
            self.samples.retain(|_| {
                index += 1;
                index % 2 == 1 || index > MOST_SAMPLES / 2
            });
        }

        let minute = self.samples.partition_point(|&(at, _)| now - at > MINUTE);
        let written = self.samples.get(minute).map_or(0, |&(_, first)| survey.position.since(first));
        if self.peak.is_none_or(|(at, peak)| written >= peak || now - at > PEAK_MEMORY) {
            self.peak = Some((now, written));
        }

        let known = self.writer.take();
        self.writer = survey.oldest_writer.clone().map(|writer| {
            let seen = known.filter(|(_, known)| known.xid == writer.xid).map_or(now, |(seen, _)| seen);
            let open_for = seconds(writer.open_for).unwrap_or(now - seen);
            let (xid, pid, role, database) = (writer.xid, writer.pid, writer.role, writer.database);
            (seen, OpenTransaction { xid, pid, role, database, open_for })
        });
    }

    /// How long ago WAL beyond `confirmed` was first seen, and whether it was there from the start.
    pub fn age_beyond(&self, confirmed: Lsn, now: Instant) -> (Duration, bool) {
        let index = self.samples.partition_point(|&(_, position)| position <= confirmed);
        self.samples.get(index).map_or((Duration::ZERO, false), |&(at, _)| (now - at, index == 0))
    }

    pub fn peak_minute_bytes(&self) -> u64 {
        self.peak.map_or(0, |(_, bytes)| bytes)
    }

    pub fn oldest_writer(&self) -> Option<&OpenTransaction> {
        self.writer.as_ref().map(|(_, writer)| writer)
    }
}

/// One slot's retained bytes over the last minutes.
#[derive(Default)]
pub struct Trend(VecDeque<(Instant, u64)>);

impl Trend {
    /// Adds a sample, and returns the bytes per second by which retention grows, if it does.
    pub fn record(&mut self, retained: u64, now: Instant) -> Option<f64> {
        while self.0.front().is_some_and(|&(at, _)| now - at > TREND_WINDOW) {
            self.0.pop_front();
        }
        if self.0.back().is_none_or(|&(at, _)| now - at >= Duration::from_secs(1)) {
            self.0.push_back((now, retained));
        }
        if retained <= self.0.front()?.1 {
            return None;
        }
        // Measure from where the rise began: a calm before it would make the forecast too hopeful.
        let lowest = self.0.iter().map(|&(_, bytes)| bytes).min()?;
        let calm = lowest + (retained - lowest) / 50;
        let &(at, bytes) = self.0.iter().rfind(|&&(_, bytes)| bytes <= calm)?;
        (now > at).then(|| (retained - bytes) as f64 / (now - at).as_secs_f64())
    }
}

pub fn seconds(value: Option<f64>) -> Option<Duration> {
    Duration::try_from_secs_f64(value?.max(0.0)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MB: u64 = 1_000_000;

    fn after(start: Instant, seconds: u64) -> Instant {
        start + Duration::from_secs(seconds)
    }

    fn history(start: Instant, samples: impl IntoIterator<Item = (u64, u64)>) -> History {
        let mut history = History::default();
        for (second, position) in samples {
            history.record(&Survey { position: Lsn(position), ..Survey::default() }, after(start, second));
        }
        history
    }

    #[test]
    fn lag_is_as_old_as_the_first_unconfirmed_byte() {
        let start = Instant::now();
        let history = history(start, [(0, 100), (5, 100), (10, 200), (15, 300)]);
        let age = |confirmed| history.age_beyond(Lsn(confirmed), after(start, 20));
        assert_eq!(age(50), (Duration::from_secs(20), true));
        assert_eq!(age(100), (Duration::from_secs(10), false));
        assert_eq!(age(250), (Duration::from_secs(5), false));
        assert_eq!(age(300), (Duration::ZERO, false));
    }

    #[test]
    fn a_day_of_samples_stays_small_and_keeps_its_start() {
        let start = Instant::now();
        let history = history(start, (0..86_400).map(|second| (second, 1 + second * MB)));
        assert!(history.samples.len() <= MOST_SAMPLES);
        assert_eq!(history.age_beyond(Lsn(0), after(start, 86_400)).0.as_secs(), 86_400);
        assert_eq!(history.peak_minute_bytes(), 60 * MB);
    }

    #[test]
    fn wal_written_while_nobody_looked_is_no_peak() {
        let history = history(Instant::now(), [(0, 0), (5, MB), (3600, 900 * MB), (3605, 902 * MB)]);
        assert_eq!(history.peak_minute_bytes(), 2 * MB);
    }

    #[test]
    fn a_position_that_goes_back_starts_afresh() {
        let start = Instant::now();
        let history = history(start, [(0, 100), (5, 900), (10, 500)]);
        assert_eq!(history.age_beyond(Lsn(500), after(start, 20)), (Duration::ZERO, false));
    }

    #[test]
    fn growth_ignores_the_calm_before_it_and_a_consumer_that_catches_up() {
        let start = Instant::now();
        let growth = |retained: &dyn Fn(u64) -> u64| {
            let mut trend = Trend::default();
            (0..=200).map(|second| trend.record(retained(second), after(start, second))).last().flatten()
        };
        assert_eq!(growth(&|second| second.saturating_sub(190) * 20 * MB), Some(20e6));
        assert_eq!(growth(&|_| MB), None);
        assert_eq!(growth(&|second| 900 * MB - second / 15 * 60 * MB + second % 15 * MB), None);
    }
}
