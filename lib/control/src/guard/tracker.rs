//! Follows one slot from survey to survey, and decides what to do about it.

use std::time::{Duration, Instant};

use jiff::Timestamp;
use tailrace_postgres::quote;

use super::{
    Enforcement, Finding, Policy, SlotMeasure, failover,
    history::{History, Trend, seconds},
    survey::{Consumer, Slot, Survey},
};

pub const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
pub const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// The WAL rate to reckon with before a higher one has been seen, in bytes per second.
const ASSUMED_RATE: u64 = 64 << 20;
/// How long a slot that is past its cap, with a consumer that is not, gets for nudges to move it.
const GRACE: Duration = Duration::from_millis(2500);
/// A transaction that is younger than this is not blamed for retained WAL.
const LONG_TRANSACTION: Duration = Duration::from_secs(5);
const DROP_RETRY: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Make the server log a point that `restart_lsn` can move to.
    Nudge,
    Drop(Enforcement),
}

pub struct Round<'a> {
    pub survey: &'a Survey,
    pub history: &'a History,
    pub now: Instant,
    pub clock: Timestamp,
}

#[derive(Default)]
pub struct Tracker {
    trend: Trend,
    inactive_since: Option<Instant>,
    /// The latest one, which is likely to come back.
    consumer: Option<Consumer>,
    over_cap_since: Option<Instant>,
    /// Set from the attempt on, since an answer can get lost after the drop went through.
    enforcement: Option<Enforcement>,
    failed_drop: Option<(Instant, String)>,
}

impl Tracker {
    pub fn observe(&mut self, name: &str, policy: &Policy, round: &Round) -> Finding {
        let Round { survey, history, now, clock } = *round;
        let Some(slot) = survey.slots.iter().find(|slot| slot.name == name) else {
            *self = Self { enforcement: self.enforcement.take(), ..Self::default() };
            return self.enforcement.clone().map_or(Finding::Missing, Finding::Dropped);
        };
        self.enforcement = None;
        self.consumer = slot.consumer.clone().or(self.consumer.take());
        self.inactive_since = (!slot.active).then(|| self.inactive_since.unwrap_or(now));

        let behind = |lsn: Option<_>| lsn.map_or(0, |lsn| survey.position.since(lsn));
        let (retained_bytes, lag_bytes) = (behind(slot.restart_lsn), behind(slot.confirmed_lsn));
        let (lag_time, lag_predates_guard) = history.age_beyond(slot.confirmed_lsn.unwrap_or(survey.position), now);
        let growth = self.trend.record(retained_bytes, now);
        let blamed = |open_for| open_for >= LONG_TRANSACTION && lag_bytes < retained_bytes / 2;
        if policy.cap_at(clock).is_none_or(|cap| retained_bytes <= cap) {
            (self.over_cap_since, self.failed_drop) = (None, None);
        }
        Finding::Measured(Box::new(SlotMeasure {
            restart_lsn: slot.restart_lsn,
            confirmed_lsn: slot.confirmed_lsn,
            retained_bytes,
            lag_bytes,
            lag_time,
            lag_predates_guard,
            active: slot.active,
            inactive_for: self.inactive_for(slot, now),
            xmin_age: slot.xmin_age.map(|age| age.max(0) as u64),
            wal_status: slot.wal_status.clone(),
            invalidation_reason: slot.invalidation_reason.clone(),
            time_to_cap: forecast(policy, survey.server_cap, retained_bytes, growth, clock),
            peak_minute_bytes: history.peak_minute_bytes(),
            open_transaction: history.oldest_writer().filter(|writer| blamed(writer.open_for)).cloned(),
            server_cap: survey.server_cap,
            server_idle_timeout: seconds(survey.idle_timeout),
            unenforceable: policy.cap.and_then(|_| self.obstacle(survey)),
            server_cap_error: None,
            heartbeat_error: None,
            failover: failover::judge(survey, slot),
        }))
    }

    fn inactive_for(&self, slot: &Slot, now: Instant) -> Duration {
        self.inactive_since.map_or(Duration::ZERO, |since| seconds(slot.inactive_for).unwrap_or(now - since))
    }

    fn obstacle(&self, survey: &Survey) -> Option<String> {
        let role = quote::identifier(&survey.role);
        if !survey.may_drop {
            return Some(format!("role {role} may not drop slots. Run: ALTER ROLE {role} REPLICATION"));
        }
        match &self.consumer {
            Some(Consumer { may_end: false, superuser: true, role: theirs }) => Some(format!(
                "its consumer logs in as the superuser {}, which role {role} may not end. Give the consumer a role \
                 that is no superuser, or put a superuser in the Secret",
                quote::identifier(theirs)
            )),
            Some(Consumer { may_end: false, role: theirs, .. }) => Some(format!(
                "role {role} may not end its consumer, which logs in as {}. Run: GRANT pg_signal_backend TO {role}",
                quote::identifier(theirs)
            )),
            _ => self.failed_drop.as_ref().map(|(_, error)| {
                format!("dropping it failed ({error}). Stop its consumer, or drop it by hand; the guard keeps trying")
            }),
        }
    }

    pub fn decide(&mut self, policy: &Policy, slot: &SlotMeasure, round: &Round) -> Option<Action> {
        if slot.is_lost() {
            return None;
        }
        if let Some(cap) = policy.cap_at(round.clock).filter(|&cap| slot.retained_bytes > cap) {
            let since = *self.over_cap_since.get_or_insert(round.now);
            if slot.lag_bytes <= cap && round.now - since < GRACE {
                return Some(Action::Nudge);
            }
            if self.failed_drop.as_ref().is_some_and(|(at, _)| round.now - *at < DROP_RETRY) {
                return None;
            }
            self.enforcement = Some(Enforcement {
                at: round.clock,
                cap,
                retained_bytes: slot.retained_bytes,
                confirmed_lsn: slot.confirmed_lsn,
                open_transaction: slot.open_transaction.clone(),
            });
            return self.enforcement.clone().map(Action::Drop);
        }
        // Nudging early spares a consumer that keeps up even the warning. Nothing moves past an open transaction.
        let confirmed_but_retained = slot.retained_bytes.saturating_sub(slot.lag_bytes);
        let helps = slot.active && slot.open_transaction.is_none();
        (helps && confirmed_but_retained > policy.warning_level(slot.server_cap) / 4).then_some(Action::Nudge)
    }

    pub fn drop_failed(&mut self, error: String, now: Instant) {
        self.failed_drop = Some((now, error));
    }
}

/// How long the next survey can wait: half the time in which the slot could reach its cap.
pub fn pause(policy: &Policy, slot: &SlotMeasure, clock: Timestamp) -> Duration {
    let Some(limit) = policy.limit_at(clock, slot.server_cap).filter(|_| !slot.is_lost()) else {
        return LONGEST_PAUSE;
    };
    let rate = ASSUMED_RATE.max(slot.peak_minute_bytes / 30);
    let seconds = limit.saturating_sub(slot.retained_bytes) as f64 / rate as f64 / 2.0;
    Duration::from_secs_f64(seconds).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

fn forecast(
    policy: &Policy,
    server_cap: Option<u64>,
    retained: u64,
    growth: Option<f64>,
    clock: Timestamp,
) -> Option<Duration> {
    let reaches = |at| match policy.limit_at(at, server_cap)?.checked_sub(retained) {
        Some(room) => seconds(Some(room as f64 / growth?)),
        None => Some(Duration::ZERO),
    };
    // The end of a raise is a deadline too, once the slot will have outgrown its own cap.
    let after_raise = policy
        .raise_at(clock)
        .and_then(|raise| Some(reaches(raise.until)?.max(raise.until.duration_since(clock).unsigned_abs())));
    reaches(clock).into_iter().chain(after_raise).min()
}

#[cfg(test)]
mod tests;
