//! A pipeline's status, from its worker's report and its children's conditions.

use std::time::Duration;

use tailrace_control::conditions::{self, Evaluation, PipelineFacts, Transition};
use tailrace_crds::{CdcPipeline, DoneRequest, PipelineStatus, SnapshotStatus};
use tailrace_spec::{
    annotations::Commands,
    runtime::{Lsn, Report, State},
};

use super::Memory;
use crate::{
    reason::Reason,
    reconcile::{Pass, Status, common_status},
};

const POLL: Duration = Duration::from_secs(5);
/// While someone is likely to be waiting.
const QUICK_POLL: Duration = Duration::from_millis(500);

pub async fn judge(pass: &mut Pass<CdcPipeline>, memory: &mut Memory, basis: &conditions::Context<'_>) -> Evaluation {
    let (context, object) = (pass.context.clone(), pass.object.clone());
    let (commands, suspended) = (object.commands(), object.is_suspended());
    let heartbeat_interval = object.spec.as_ref().map(|spec| spec.heartbeat.clone()).unwrap_or_default().interval.get();

    let observer = &mut memory.observer;
    observer.poll(pass).await;
    let report = observer.report();
    let mut news = record_requests(&mut pass.status, &commands, report.map(|(report, _)| report));
    match report {
        Some((report, _)) => news.extend(record(&mut pass.status, report)),
        None => (pass.status.lag, pass.status.lag_seconds) = (None, None),
    }
    pass.news.extend(news);

    let state = report.map(|(report, _)| &report.state);
    memory.rollout.note(state);
    let requested = state == Some(&State::Streaming) && !crate::worker::directives(pass).requests.is_empty();
    if observer.is_starting() || requested || state == Some(&State::Completed) {
        pass.again_within(QUICK_POLL);
    } else if pass.status.snapshot.is_some() && state == Some(&State::Streaming) {
        pass.refresh = Some(Duration::from_secs(2));
        pass.again_within(Duration::from_secs(1));
    }
    pass.again_within(POLL.min(heartbeat_interval));

    let slot = context.slots.get(object.namespace(), object.slot_resource());
    let publication = context.publications.get(object.namespace(), object.publication_resource());
    pass.status.wal = slot.as_ref().and_then(|slot| slot.status.wal.clone());
    let facts = PipelineFacts {
        suspended,
        heartbeat_interval,
        slot: slot.as_ref().map(|slot| slot.status.conditions()),
        owns_slot: object.slot_ref().is_none(),
        publication: publication.as_ref().map(|publication| publication.status.conditions()),
        report,
        worker_trouble: observer.trouble(),
    };
    conditions::pipeline(basis, &facts)
}

/// Returns the notices that have not been announced yet.
fn record(status: &mut PipelineStatus, report: &Report) -> Vec<Transition> {
    status.confirmed_lsn = report.confirmed.or(status.confirmed_lsn);
    status.lag_seconds = report.lag_seconds.map(|seconds| seconds as u64);
    status.lag = status.lag_seconds.map(|seconds| format!("{:#}", jiff::SignedDuration::from_secs(seconds as i64)));
    (status.events, status.dead_letters) = (Some(report.events), Some(report.dead_letters));
    // A worker in any other state may not have read its checkpoint.
    if matches!(report.state, State::Streaming | State::Drained | State::Completed) {
        status.snapshot = SnapshotStatus::new(&report.snapshots);
        status.drained = report.state == State::Drained;
        status.completed = report.state == State::Completed;
    }
    let announced = status.last_notice;
    let notices = report.notices.iter().filter(|notice| Some(notice.at) > announced);
    status.last_notice = notices.clone().map(|notice| notice.at).max().or(announced);
    notices
        .map(|it| Transition { warning: it.warning, reason: it.reason.clone(), message: it.message.clone() })
        .collect()
}

/// Keeps the outcome of each request for as long as its annotation is there, and returns the new refusals.
fn record_requests(status: &mut PipelineStatus, commands: &Commands, report: Option<&Report>) -> Vec<Transition> {
    let before = std::mem::take(&mut status.done_requests);
    let reported = Vec::from_iter(report.iter().flat_map(|report| &report.done_requests).map(DoneRequest::from));
    let done = commands.requests.iter().filter_map(|request| {
        let outcome = before.iter().chain(&reported).find(|outcome| outcome.id == request.id)?;
        Some((Reason::RequestRefused, outcome.clone()))
    });
    let invalid = commands.invalid.iter().map(|invalid| {
        (Reason::InvalidAnnotation, DoneRequest { id: invalid.id.clone(), refused: Some(invalid.to_string()) })
    });
    let mut refusals = Vec::new();
    for (reason, outcome) in done.chain(invalid) {
        if let Some(message) = outcome.refused.clone().filter(|_| !before.contains(&outcome)) {
            refusals.push(Transition { warning: true, reason: reason.to_string(), message });
        }
        status.done_requests.push(outcome);
    }
    refusals
}

impl Status for PipelineStatus {
    common_status!();

    fn without_figures(self) -> Self {
        Self {
            // That there is one matters at once: from then on a missing checkpoint is a gap.
            confirmed_lsn: self.confirmed_lsn.map(|_| Lsn::default()),
            wal: self.wal.map(|_| Default::default()),
            lag: self.lag.map(|_| String::new()),
            lag_seconds: None,
            events: None,
            snapshot: self.snapshot.map(|_| Default::default()),
            dead_letters: None,
            ..self
        }
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use tailrace_spec::{
        annotations::{BACKFILL, RESUME},
        runtime::{Notice, RequestOutcome},
    };

    use super::*;

    #[test]
    fn a_notice_is_announced_once() {
        let notice = |second| Notice {
            at: Timestamp::from_second(second).unwrap(),
            reason: "BackfillStarted".into(),
            message: format!("notice {second}"),
            warning: false,
        };
        let mut status = PipelineStatus::default();
        let mut announced = |notices| {
            let news = record(&mut status, &Report { notices, ..Report::default() });
            Vec::from_iter(news.into_iter().map(|news| news.message))
        };
        assert_eq!(announced(vec![notice(1)]), ["notice 1"]);
        assert_eq!(announced(vec![notice(1), notice(2)]), ["notice 2"]);
        assert!(announced(vec![]).is_empty());
        assert!(announced(vec![notice(2)]).is_empty());
    }

    #[test]
    fn an_outcome_outlives_the_report_and_goes_with_its_annotation() {
        let commands = Commands::parse(&[(BACKFILL.into(), "1 t".into()), (RESUME.into(), "perhaps".into())].into());
        let outcome = RequestOutcome { id: commands.requests[0].id.clone(), refused: Some("No such table.".into()) };
        let report = Report { done_requests: vec![outcome], ..Report::default() };
        let mut status = PipelineStatus::default();

        let reasons = record_requests(&mut status, &commands, Some(&report)).into_iter().map(|news| news.reason);
        assert_eq!(Vec::from_iter(reasons), ["RequestRefused", "InvalidAnnotation"]);
        assert_eq!(record_requests(&mut status, &commands, None), []);
        assert_eq!(status.done_requests.len(), 2);
        record_requests(&mut status, &Commands::default(), Some(&report));
        assert_eq!(status.done_requests, []);
    }
}
