//! Polls a worker's pods, and keeps the report of the one that speaks for the pipeline.

use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use kube::ResourceExt;
use tailrace_spec::runtime::{Report, State};
use tokio::time::Instant;

use super::{Pipeline, deployment, manifest::CONFIG, pods, replicas};

/// How long a pod may take to give its first answer before that is trouble.
const START_UP: Duration = Duration::from_secs(60);
/// How long a start is followed closely.
const BRISK_START: Duration = Duration::from_secs(15);

#[derive(Default)]
pub struct Observer {
    latest: Option<Heard>,
    trouble: Option<String>,
    starting_since: Option<Instant>,
}

struct Heard {
    report: Report,
    at: Timestamp,
    incarnation: String,
}

impl Observer {
    pub fn report(&self) -> Option<(&Report, Timestamp)> {
        self.latest.as_ref().map(|heard| (&heard.report, heard.at))
    }

    pub fn trouble(&self) -> Option<&str> {
        self.trouble.as_deref()
    }

    pub fn is_starting(&self) -> bool {
        self.starting_since.is_some_and(|since| since.elapsed() < BRISK_START)
    }

    pub async fn poll(&mut self, pass: &Pipeline) {
        let running = deployment(pass).filter(|it| replicas(it) > 0 && it.metadata.deletion_timestamp.is_none());
        let (Some(deployment), Ok(Some((config, token)))) = (running, super::token(pass).await) else {
            *self = Self::default();
            return;
        };
        // A pod with an outdated config says nothing about the spec, and must not take requests that are meant for it.
        let (config, all) = (Some(&config), pods::of(pass));
        let current = Vec::from_iter(
            all.iter()
                .filter(|pod| pod.metadata.deletion_timestamp.is_none() && pod.annotations().get(CONFIG) == config),
        );

        let (workers, directives) = (&pass.context.workers, &super::directives(pass));
        let token = &token;
        let reachable = current.iter().filter_map(|pod| Some((pods::incarnation(pod), pods::address(pod)?)));
        let calls = Vec::from_iter(reachable.map(|(incarnation, address)| async move {
            let report = workers.direct(address, token, directives).await?;
            Ok::<_, String>(Heard { report, at: Timestamp::now(), incarnation })
        }));
        let answers = join_all(calls).await;
        let failure = answers.iter().find_map(|answer| answer.as_ref().err()).cloned();
        let best = answers.into_iter().flatten().max_by_key(|heard| authority(&heard.report.state));
        // A standby knows only that someone else has the slot. If that is a pod of ours, its state is what counts.
        let best = best
            .filter(|heard| all.len() == 1 || failure.is_none() && current.len() == all.len() || !is_standby(heard));

        let pod_trouble = current.iter().find_map(|pod| pods::trouble(pod)).or_else(|| pods::refusal(&deployment));
        let answered = best.is_some();
        let is_alive = |heard: &Heard| {
            pod_trouble.is_none() && current.iter().any(|pod| pods::incarnation(pod) == heard.incarnation)
        };
        self.latest = best.or(self.latest.take().filter(is_alive));

        let starting =
            self.latest.as_ref().is_none_or(|heard| heard.report.state == State::Starting || is_standby(heard));
        self.starting_since = starting.then(|| self.starting_since.unwrap_or_else(Instant::now));
        let patient = self.latest.is_none() && self.starting_since.is_some_and(|since| since.elapsed() < START_UP);
        let silence = || (!patient).then(|| failure.unwrap_or_else(|| "no pod has started".into()));
        self.trouble = if answered { None } else { pod_trouble.or_else(silence) };
    }
}

fn is_standby(heard: &Heard) -> bool {
    matches!(heard.report.state, State::Standby(_))
}

/// Of several replicas, the one that is furthest along speaks.
fn authority(state: &State) -> u8 {
    match state {
        State::Standby(_) => 0,
        State::Starting => 1,
        State::Retrying(_) => 2,
        State::Halted(_) => 3,
        State::Drained => 4,
        State::Completed => 5,
        State::Streaming => 6,
    }
}
