use std::time::Duration;

use jiff::Timestamp;
use tailrace_spec::{
    Condition, ConditionStatus,
    runtime::{self, Report},
};

use super::{
    Context, Evaluation, FAILOVER_READY, HEARTBEAT_FRESH, LAG_WITHIN_LIMIT, Outcome, READY, SNAPSHOT_COMPLETE,
    SOURCE_READY, STALLED, STREAMING, WAL_WITHIN_CAP, XMIN_AGE_WITHIN_LIMIT, find,
    reason::Reason,
    summary,
    verdict::{Readiness, Verdict},
    wal, worker,
};

#[derive(Clone, Copy)]
pub struct PipelineFacts<'a> {
    pub suspended: bool,
    pub heartbeat_interval: Duration,
    /// The conditions of the `ReplicationSlot`, once it exists.
    pub slot: Option<&'a [Condition]>,
    /// The slot is the pipeline's child and not a `slotRef`, so its cap is raised through the pipeline.
    pub owns_slot: bool,
    pub publication: Option<&'a [Condition]>,
    /// The active worker's last report, however old, and when it came.
    pub report: Option<(&'a Report, Timestamp)>,
    /// Why the last poll failed, or what is wrong with the pod. Unset while a new pod is merely starting.
    pub worker_trouble: Option<&'a str>,
}

pub fn pipeline(context: &Context, facts: &PipelineFacts) -> Evaluation {
    let delivery = worker::streaming(context, facts);
    let (Readiness::Ready(streaming)
    | Readiness::Reconciling(streaming)
    | Readiness::Stalled(streaming)
    | Readiness::Paused(streaming)) = &delivery;
    let streaming = streaming.clone();
    let mut details = vec![
        (SOURCE_READY, source(context, facts, &streaming)),
        (STREAMING, streaming.clone()),
        (SNAPSHOT_COMPLETE, worker::snapshot(context, facts)),
    ];
    if Reason::Completed.is(&streaming.reason) {
        // The slot has been released, so there is nothing left to measure.
        let completed = Readiness::Ready(Verdict::yes(Reason::Completed, streaming.message));
        return summary::conclude(context, summary::blocked(context.outcome).unwrap_or(completed), details);
    }

    let heartbeat = worker::heartbeat(context, facts, &streaming);
    let of_slot = |kind| match facts.slot.and_then(|slot| find(slot, kind)) {
        Some(condition) => retell(context, facts, condition.into(), &streaming),
        None => Verdict::unknown("The slot has not been measured yet."),
    };
    let readiness = readiness(context, facts, delivery, &streaming, &heartbeat);
    details.push((HEARTBEAT_FRESH, heartbeat));
    details.extend(
        [WAL_WITHIN_CAP, LAG_WITHIN_LIMIT, XMIN_AGE_WITHIN_LIMIT, FAILOVER_READY].map(|kind| (kind, of_slot(kind))),
    );
    summary::conclude(context, readiness, details)
}

/// Picks the trouble that is closest to the root.
fn readiness(
    context: &Context,
    facts: &PipelineFacts,
    delivery: Readiness,
    streaming: &Verdict,
    heartbeat: &Verdict,
) -> Readiness {
    let waiting = matches!(context.outcome, Outcome::Waiting(_));
    let (failed, in_progress) = match summary::blocked(context.outcome) {
        blocked if waiting => (None, blocked),
        blocked => (blocked, None),
    };
    let children = [facts.publication, facts.slot].into_iter().flatten().filter_map(|child| {
        let ready = find(child, READY).filter(|ready| ready.status != ConditionStatus::True)?;
        let stalled = find(child, STALLED).is_some_and(|stalled| stalled.status == ConditionStatus::True);
        // The worker knows more about a slot that vanished: which changes are lost.
        let outranked =
            Reason::SlotMissing.is(&ready.reason) && streaming.reason == runtime::Reason::GapDetected.as_str();
        (!outranked).then(|| (stalled, retell(context, facts, Verdict::no(&ready.reason, &ready.message), streaming)))
    });
    let child = children.min_by_key(|(stalled, _)| !stalled);
    match (failed, child, delivery) {
        (Some(failed), ..) => failed,
        (_, Some((true, child)), _) => Readiness::Stalled(child),
        (_, _, halted @ Readiness::Stalled(_)) => halted,
        (_, Some((false, child)), _) => Readiness::Reconciling(child),
        (_, None, delivery) => in_progress.unwrap_or(match delivery {
            Readiness::Ready(_) if heartbeat.is_false() => Readiness::Reconciling(heartbeat.clone()),
            delivery => delivery,
        }),
    }
}

fn source(context: &Context, facts: &PipelineFacts, streaming: &Verdict) -> Verdict {
    let own = summary::source(context);
    let children = [facts.slot, facts.publication].into_iter().flatten();
    let children = Vec::from_iter(children.filter_map(|child| find(child, SOURCE_READY)).map(Verdict::from));
    let about_source = [runtime::Reason::SourceUnavailable, runtime::Reason::SourceRefused];
    let worker = Some(streaming).filter(|it| about_source.iter().any(|reason| reason.as_str() == it.reason));
    let witnesses = || [&own].into_iter().chain(&children).chain(worker);
    let is_true = |verdict: &&Verdict| verdict.status == ConditionStatus::True;
    witnesses().find(|verdict| verdict.is_false()).or_else(|| witnesses().find(is_true)).unwrap_or(&own).clone()
}

/// Puts what the worker says, and the pipeline's commands, in place of a slot's advice about some consumer.
fn retell(context: &Context, facts: &PipelineFacts, mut verdict: Verdict, streaming: &Verdict) -> Verdict {
    let Context { namespace, name, .. } = context;
    let recovery = match context.generation {
        Some(_) => format!("tailrace resume -n {namespace} {name} --resnapshot"),
        None => "tailrace run --resnapshot".into(),
    };
    let recovery = format!("Once Kafka is reachable, repair the topics with `{recovery}`, or go on with --accept-gap.");
    verdict.message = verdict.message.replace(wal::START_OVER, &recovery);
    if facts.owns_slot {
        verdict.message = verdict.message.replace(" cdcslot ", " cdc ");
    }
    if streaming.is_false() {
        let cause = super::words::sentence(&streaming.message);
        verdict.message = match verdict.message.split_once(". ") {
            Some((facts, _)) if Reason::LagTooHigh.is(&verdict.reason) => format!("{facts}. {cause}"),
            _ => verdict.message.replace(wal::REVIVE_CONSUMER, &format!("{cause} See to that")),
        };
    }
    verdict
}
