use std::time::Duration;

use tailrace_spec::ConditionStatus;

use super::{
    ACTIVE, Context, Evaluation, FAILOVER_READY, LAG_WITHIN_LIMIT, SOURCE_READY, WAL_WITHIN_CAP, XMIN_AGE_WITHIN_LIMIT,
    failover,
    reason::Reason,
    summary,
    verdict::{Readiness, Verdict, exceeds},
    wal,
    words::{self, elapsed, size, span},
};
use crate::guard::{Finding, Reading, SlotMeasure};

/// The guard refreshes a reading every minute.
const STALE_AFTER: Duration = Duration::from_secs(150);
const MEASURED: [&str; 5] = [WAL_WITHIN_CAP, LAG_WITHIN_LIMIT, ACTIVE, XMIN_AGE_WITHIN_LIMIT, FAILOVER_READY];

/// `reading` is unset while the slot is not guarded.
pub fn slot(context: &Context, reading: Option<&Reading>) -> Evaluation {
    let reading = reading.filter(|reading| elapsed(reading.at, context.now) < STALE_AFTER);
    let measured = measured(context, reading);
    let mut source = summary::source(context);
    if let Some(Finding::Unreachable(error)) = reading.map(|reading| &reading.finding).filter(|_| !source.is_false()) {
        let message = format!(
            "The guard cannot query {} No cap is enforced meanwhile. Check the server, the network and the Secret.",
            words::sentence(error)
        );
        source = Verdict::no(Reason::SourceUnreachable, message);
    }

    let [wal, ..] = &measured;
    let readiness = summary::blocked(context.outcome).unwrap_or_else(|| {
        if source.is_false() {
            Readiness::Reconciling(source.clone())
        } else if wal::is_gone(&wal.reason) {
            Readiness::Stalled(wal.clone())
        } else if wal.status == ConditionStatus::Unknown {
            Readiness::Reconciling(Verdict::no(Reason::NotMeasured, &wal.message))
        } else {
            Readiness::Ready(Verdict::yes(Reason::Provisioned, "The slot exists and is guarded."))
        }
    });
    let details = [(SOURCE_READY, source)].into_iter().chain(MEASURED.into_iter().zip(measured));
    summary::conclude(context, readiness, details.collect())
}

/// In the order of [`MEASURED`].
fn measured(context: &Context, reading: Option<&Reading>) -> [Verdict; 5] {
    let only = |wal: Option<Verdict>, why: &str| {
        let mut verdicts = MEASURED.map(|_| Verdict::unknown(why));
        verdicts[0] = wal.unwrap_or_else(|| Verdict::unknown(why));
        verdicts
    };
    // Nothing in PostgreSQL says why a slot is gone, so this status is the only record.
    let remembered = context.was(WAL_WITHIN_CAP).filter(|was| wal::is_gone(&was.reason)).map(Verdict::from);
    let Some(reading) = reading else { return only(remembered, "The slot is not being measured.") };
    let gone = "The slot is gone.";
    match &reading.finding {
        // A restart of the operator is no news about the slot.
        Finding::Pending => MEASURED.map(|kind| {
            context.was(kind).map_or_else(|| Verdict::unknown("The slot has not been measured yet."), Verdict::from)
        }),
        Finding::Unreachable(_) => only(remembered, "The slot cannot be measured while the database is unreachable."),
        Finding::Missing => only(remembered.or_else(|| Some(wal::missing(reading))), gone),
        Finding::Dropped(enforcement) => only(Some(wal::dropped(reading, enforcement)), gone),
        Finding::Measured(slot) if slot.is_lost() => only(Some(wal::lost(reading, slot)), gone),
        Finding::Measured(slot) => [
            wal::judge(context, reading, slot),
            lag(context, reading, slot),
            activity(context, reading, slot),
            xmin_age(context, reading, slot),
            failover::judge(&reading.name, &slot.failover),
        ],
    }
}

fn lag(context: &Context, reading: &Reading, slot: &SlotMeasure) -> Verdict {
    let (name, alerts) = (&reading.name, &reading.policy.alerts);
    let did = context.was_false(LAG_WITHIN_LIMIT);
    let limits = format!("{} and {}", alerts.lag_bytes.readable(), alerts.lag_time);
    let millis = |duration: Duration| duration.as_millis() as u64;
    let behind = exceeds(slot.lag_bytes, alerts.lag_bytes.get(), did)
        || exceeds(millis(slot.lag_time), millis(alerts.lag_time.get()), did)
        || did && slot.lag_predates_guard;
    let heartbeat = slot.heartbeat_error.as_ref().map(|error| {
        format!(
            "The heartbeat table cannot be written ({error}). It needs the columns slot_name text PRIMARY KEY and \
             beat_at timestamptz, and the Secret's role needs SELECT, INSERT and UPDATE on it."
        )
    });
    match heartbeat {
        _ if behind => {
            let at_least = if slot.lag_predates_guard { "at least " } else { "" };
            let step = if slot.active { "Find out why the consumer is slow or stuck." } else { "Start the consumer." };
            let (bytes, time) = (size(slot.lag_bytes), span(slot.lag_time));
            let facts = format!("Slot {name} is {bytes} and {at_least}{time} behind; the limits are {limits}.");
            Verdict::no(Reason::LagTooHigh, facts).followed_by(heartbeat.as_deref().unwrap_or(step))
        }
        Some(message) => Verdict::yes(Reason::HeartbeatFailed, message),
        None => Verdict::yes(Reason::WithinLimit, format!("The lag is within {limits}.")),
    }
}

fn activity(context: &Context, reading: &Reading, slot: &SlotMeasure) -> Verdict {
    let limit = reading.policy.alerts.inactive_for;
    if slot.active {
        Verdict::yes(Reason::ConsumerConnected, "A consumer is connected.")
    } else if slot.inactive_for < limit.get() && !context.was_false(ACTIVE) {
        Verdict::yes(Reason::ConsumerAway, format!("No consumer is connected, for less than {limit} so far."))
    } else {
        let (name, time) = (&reading.name, span(slot.inactive_for.max(limit.get())));
        let step = "Start its consumer, or drop the slot if nothing needs it.";
        Verdict::no(Reason::NoConsumer, format!("Slot {name} has had no consumer for at least {time}. {step}"))
    }
}

fn xmin_age(context: &Context, reading: &Reading, slot: &SlotMeasure) -> Verdict {
    let (age, limit) = (slot.xmin_age.unwrap_or(0), reading.policy.alerts.xmin_age);
    if !exceeds(age, limit.into(), context.was_false(XMIN_AGE_WITHIN_LIMIT)) {
        return Verdict::yes(Reason::WithinLimit, format!("Vacuum is held back by no more than {limit} transactions."));
    }
    let step = slot.open_transaction.as_ref().map_or("Get its consumer to catch up".into(), words::open_transaction);
    let message = format!(
        "Slot {} holds back vacuum by {age} transactions; the limit is {limit}, and near 2 billion PostgreSQL refuses \
         writes. {step}.",
        reading.name
    );
    Verdict::no(Reason::XminTooOld, message)
}
