//! `WalWithinCap`.

use jiff::{SignedDuration, Timestamp};
use tailrace_spec::{ByteSize, annotations::RAISE_CAP};

use super::{
    Context, WAL_WITHIN_CAP,
    reason::Reason,
    verdict::{Verdict, exceeds},
    words::{self, size, span, time},
};
use crate::guard::{Enforcement, Reading, SlotMeasure};

/// The step that a pipeline replaces with what it knows of its worker.
pub const REVIVE_CONSUMER: &str = "Get its consumer to catch up";
/// Likewise.
pub const START_OVER: &str = "Its consumer needs a new slot and a new snapshot; a slot of this name is guarded again.";

pub fn is_gone(reason: &str) -> bool {
    [Reason::CapExceeded, Reason::SlotLost, Reason::SlotMissing].iter().any(|gone| gone.is(reason))
}

pub fn dropped(reading: &Reading, enforcement: &Enforcement) -> Verdict {
    let (retained, cap, at) = (size(enforcement.retained_bytes), size(enforcement.cap), time(enforcement.at));
    let from =
        enforcement.confirmed_lsn.map_or(String::new(), |lsn| format!(" Changes after {lsn} were not consumed."));
    let held = enforcement
        .open_transaction
        .as_ref()
        .map_or(String::new(), |open| format!(" {}.", words::open_transaction(open)));
    let message = format!(
        "Slot {} retained {retained}, past its {cap} cap, and was dropped at {at} to protect the database.{from}{held} \
         {START_OVER}",
        reading.name
    );
    Verdict::no(Reason::CapExceeded, message)
}

pub fn missing(reading: &Reading) -> Verdict {
    let message = format!("Slot {} no longer exists: it was dropped, or a failover or restore lost it.", reading.name);
    Verdict::no(Reason::SlotMissing, message).followed_by(START_OVER)
}

pub fn lost(reading: &Reading, slot: &SlotMeasure) -> Verdict {
    let status = slot.wal_status.as_deref().unwrap_or("lost");
    let cause =
        slot.invalidation_reason.as_ref().map_or(String::new(), |cause| format!(", invalidation_reason {cause}"));
    let prevention = match (slot.invalidation_reason.as_deref(), slot.server_cap) {
        (Some("idle_timeout"), _) => " Raise idle_replication_slot_timeout to prevent a repeat.".into(),
        (None | Some("wal_removed"), Some(limit)) => {
            format!(" Raise max_slot_wal_keep_size ({}) to prevent a repeat.", size(limit))
        }
        _ => String::new(),
    };
    let message = format!("The server gave up slot {} (wal_status {status}{cause}).{prevention}", reading.name);
    Verdict::no(Reason::SlotLost, message).followed_by(START_OVER)
}

pub fn judge(context: &Context, reading: &Reading, slot: &SlotMeasure) -> Verdict {
    let was = |reason: Reason| context.was(WAL_WITHIN_CAP).is_some_and(|was| reason.is(&was.reason));
    let level = reading.policy.warning_level(slot.server_cap);
    let near = exceeds(slot.retained_bytes.saturating_add(1), level, was(Reason::ApproachingCap))
        || slot.wal_status.as_deref() == Some("unreserved");
    let idle_left = slot.server_idle_timeout.filter(|&timeout| slot.inactive_for > timeout / 2);

    if let Some(obstacle) = &slot.unenforceable {
        let verdict = Verdict::no(
            Reason::CapUnenforceable,
            format!("The cap of slot {} cannot be enforced: {obstacle}.", reading.name),
        );
        if near { verdict.followed_by(&format!("It retains {}.", size(slot.retained_bytes))) } else { verdict }
    } else if near {
        Verdict::no(Reason::ApproachingCap, approaching(context, reading, slot))
    } else if let Some(timeout) = idle_left {
        let message = format!(
            "Slot {} is idle, and the server gives it up in about {} (idle_replication_slot_timeout is {}). \
             {REVIVE_CONSUMER}, or raise that setting.",
            reading.name,
            span(timeout.saturating_sub(slot.inactive_for)),
            span(timeout)
        );
        Verdict::no(Reason::ApproachingCap, message)
    } else {
        calm(reading, slot)
    }
}

fn approaching(context: &Context, reading: &Reading, slot: &SlotMeasure) -> String {
    let Reading { name, policy, at, .. } = reading;
    let retained = size(slot.retained_bytes);
    let forecast = |fate: &str| match slot.time_to_cap {
        Some(left) => format!("reaches it in about {}, when {fate}", span(left)),
        None => format!("is not growing now; past that {fate}"),
    };
    let step = slot.open_transaction.as_ref().map_or(REVIVE_CONSUMER.into(), words::open_transaction);
    let ignored = ignored_raise(reading).map_or(String::new(), |message| format!(" {message}"));
    match (policy.preempting(*at, slot.server_cap), policy.cap_at(*at)) {
        (Some(limit), _) => format!(
            "Slot {name} retains {retained} of the server's {} max_slot_wal_keep_size (wal_status {}) and {}. {step}, \
             or raise that setting.",
            size(limit),
            slot.wal_status.as_deref().unwrap_or("unknown"),
            forecast("a checkpoint will invalidate it")
        ),
        (None, Some(cap)) => format!(
            "Slot {name} retains {retained} of its {} cap and {}.{}{ignored} {step}, or {}",
            size(cap),
            forecast("it will be dropped"),
            raised(reading).map_or(String::new(), |message| format!(" {message}")),
            buy_time(context, cap, *at)
        ),
        (None, None) => format!(
            "Slot {name} retains {retained}, past the warning at {}, and has no cap, so it can fill the disk. {step}.",
            size(policy.warn_at)
        ),
    }
}

fn buy_time(context: &Context, cap: u64, now: Timestamp) -> String {
    if context.generation.is_none() {
        return "raise wal.cap if the disk has room.".into();
    }
    let until = now.saturating_add(SignedDuration::from_hours(5)).unwrap_or(now).strftime("%Y-%m-%dT%H:00:00Z");
    format!(
        "buy time if the disk has room: kubectl annotate --overwrite -n {} cdcslot {} {RAISE_CAP}='{} until {until}'",
        context.namespace,
        context.name,
        ByteSize(cap.saturating_mul(2))
    )
}

fn raised(reading: &Reading) -> Option<String> {
    let (raise, own) = (reading.policy.raise_at(reading.at)?, reading.policy.cap?);
    let cap = raise.cap.readable();
    Some(format!("The cap is raised to {cap} until {}, and then {} again.", time(raise.until), size(own)))
}

fn ignored_raise(reading: &Reading) -> Option<String> {
    let Reading { policy, at, .. } = reading;
    let too_low =
        policy.cap.is_some() && policy.raise.is_some_and(|raise| *at < raise.until) && policy.raise_at(*at).is_none();
    let why = policy.raise_error.as_deref().or(too_low.then_some("it names no more than wal.cap"))?;
    Some(format!("The annotation {RAISE_CAP} is ignored: {why}. Correct or remove it."))
}

/// The slot is far from every limit; anything that would matter once it is not is said now.
fn calm(reading: &Reading, slot: &SlotMeasure) -> Verdict {
    let Reading { policy, at, .. } = reading;
    let cap = policy.cap_at(*at);
    let verdict = if let Some(message) = ignored_raise(reading) {
        Verdict::yes(Reason::RaiseIgnored, message)
    } else if let Some(error) = &slot.server_cap_error {
        let step = "Set max_slot_wal_keep_size in the server's own configuration, and turn wal.setServerCap off.";
        Verdict::yes(Reason::ServerCapNotSet, format!("wal.setServerCap has no effect: {error}. {step}"))
    } else if let Some(limit) = policy.preempting(*at, slot.server_cap) {
        let message = format!(
            "The server's max_slot_wal_keep_size ({}) strikes before wal.cap ({}). Raise the one or lower the other.",
            size(limit),
            cap.map_or("Unlimited".into(), size)
        );
        Verdict::yes(Reason::ServerLimitFirst, message)
    } else if let Some(message) = raised(reading) {
        Verdict::yes(Reason::CapRaised, message)
    } else if let Some(cap) = cap.filter(|&cap| cap < slot.peak_minute_bytes) {
        let (cap, peak) = (size(cap), size(slot.peak_minute_bytes));
        let message = format!(
            "The server has written {peak} of WAL in one minute, more than the {cap} cap, so a short pause of the \
             consumer would cost the slot. Raise wal.cap."
        );
        Verdict::yes(Reason::CapTooSmall, message)
    } else if let Some(cap) = cap {
        Verdict::yes(
            Reason::WithinCap,
            format!("Retained WAL is under {}; the cap is {}.", size(policy.warn_at), size(cap)),
        )
    } else {
        Verdict::yes(Reason::Unlimited, format!("Retained WAL is under {}; there is no cap.", size(policy.warn_at)))
    };
    match slot.server_idle_timeout.map(span) {
        Some(timeout) => verdict.followed_by(&format!(
            "The server gives up a slot that is idle for {timeout} (idle_replication_slot_timeout)."
        )),
        None => verdict,
    }
}
