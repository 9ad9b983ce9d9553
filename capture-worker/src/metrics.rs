//! The worker's Prometheus metrics, built from its status at each scrape so that the hot path touches none.

use std::{borrow::Cow, sync::atomic::AtomicU64};

use prometheus_client::{
    encoding::text,
    metrics::{
        counter::ConstCounter,
        family::Family,
        gauge::{ConstGauge, Gauge},
    },
    registry::Registry,
};
use tailrace_spec::runtime::{State, TableProgress};

use crate::session::Shared;

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type TableFigure = fn(&TableProgress) -> Option<f64>;

pub fn render(shared: &Shared) -> String {
    let (owner, report) = (&shared.config.owner, shared.status.report());
    let labels = [("namespace", &owner.namespace), ("pipeline", &owner.name)];
    let labels = labels.into_iter().map(|(name, value)| (Cow::from(name), Cow::from(value.clone())));
    let mut registry = Registry::with_prefix_and_labels("tailrace_worker", labels);
    let facts = shared.status.facts().clone();
    for (name, help, value) in [
        ("events", "Records committed to Kafka", report.events),
        ("bytes", "Bytes of their values, before compression", facts.bytes),
        ("dead_letters", "Records that went to the dead letters", report.dead_letters),
        ("commits", "Checkpoints committed", facts.commits),
        ("restarts", "Times that the stream was rebuilt from the checkpoint", facts.restarts),
    ] {
        registry.register(name, help, ConstCounter::new(value));
    }
    let flag = |holds: bool| Some(f64::from(holds));
    for (name, help, value) in [
        ("streaming", "1 while checkpoints reach Kafka", flag(report.state == State::Streaming)),
        ("halted", "1 while somebody has to act", flag(matches!(report.state, State::Halted(_)))),
        ("lag_seconds", "How far the topics are behind the database", report.lag_seconds),
        ("heartbeat_age_seconds", "Time since a heartbeat reached Kafka", report.heartbeat_age_seconds),
    ] {
        // A former leader's ages say nothing about the pipeline.
        let stale = name.ends_with("seconds") && matches!(report.state, State::Standby(_));
        value.filter(|_| !stale).into_iter().for_each(|value| registry.register(name, help, ConstGauge::new(value)));
    }
    let figures: [(&str, &str, TableFigure); 3] = [
        ("snapshot_rows", "Rows read so far", |table| Some(table.rows as f64)),
        ("snapshot_progress_ratio", "The share of the table that has been read", |table| Some(table.fraction)),
        ("snapshot_remaining_seconds", "The time that the rest should take", |table| Some(table.seconds_left? as f64)),
    ];
    for (name, help, figure) in figures {
        let family = Family::<[(&str, String); 1], Gauge<f64, AtomicU64>>::default();
        for table in &report.snapshots {
            figure(table).map(|value| family.get_or_create(&[("table", table.table.clone())]).set(value));
        }
        registry.register(name, help, family);
    }
    let mut page = String::new();
    text::encode(&mut page, &registry).expect("a String takes any text");
    page
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures;

    #[test]
    fn a_table_name_stays_one_label() {
        let shared = Shared::new(fixtures::config(&["t"]), Default::default(), Default::default());
        shared.status.facts().report.snapshots =
            vec![TableProgress { table: "a\"\n".into(), rows: 7, ..Default::default() }];
        let line = r#"tailrace_worker_snapshot_rows{namespace="shop",pipeline="orders",table="a\"\n"} 7.0"#;
        assert!(render(&shared).lines().any(|found| found == line), "{}", render(&shared));
    }
}
