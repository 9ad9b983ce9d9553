//! The latest readings as Prometheus metrics. What is not known has no series, so that no figure goes stale.

use std::{fmt, sync::Weak};

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, counter::ConstCounter},
};

use super::{
    Finding, Reading, SlotKey,
    registry::{Entry, Registry},
};

type Gauge = (&'static str, &'static str, fn(&Reading) -> Option<f64>);

const GAUGES: &[Gauge] = &[
    ("tailrace_slot_measured", "Whether the guard's latest survey of the slot's database succeeded.", |it| {
        let measured = !matches!(it.finding, Finding::Unreachable(_));
        (it.finding != Finding::Pending).then_some(measured.into())
    }),
    ("tailrace_slot_cap_bytes", "The cap in force, a temporary raise included.", |it| {
        Some(it.policy.cap_at(it.at)? as f64)
    }),
    ("tailrace_slot_server_cap_bytes", "The server's max_slot_wal_keep_size.", |it| {
        Some(it.slot()?.server_cap? as f64)
    }),
    ("tailrace_slot_retained_bytes", "WAL that the server keeps for the slot.", |it| {
        Some(it.slot()?.retained_bytes as f64)
    }),
    ("tailrace_slot_time_to_cap_seconds", "Forecast of the time until the slot is dropped or lost.", |it| {
        Some(it.slot()?.time_to_cap?.as_secs_f64())
    }),
    ("tailrace_slot_lag_bytes", "WAL that the consumer has not confirmed.", |it| Some(it.slot()?.lag_bytes as f64)),
    ("tailrace_slot_lag_seconds", "Age of the oldest WAL that the consumer has not confirmed.", |it| {
        Some(it.slot()?.lag_time.as_secs_f64())
    }),
    ("tailrace_slot_active", "Whether a consumer is connected.", |it| Some(it.slot()?.active.into())),
    ("tailrace_slot_inactive_seconds", "Time without a consumer.", |it| Some(it.slot()?.inactive_for.as_secs_f64())),
    ("tailrace_slot_xmin_age", "Transactions by which the slot holds back vacuum.", |it| {
        Some(it.slot()?.xmin_age? as f64)
    }),
    ("tailrace_slot_open_transaction_seconds", "Age of the transaction that holds the slot back, or 0.", |it| {
        Some(it.slot()?.open_transaction.as_ref().map_or(0.0, |open| open.open_for.as_secs_f64()))
    }),
];

#[derive(Debug)]
pub struct SlotMetrics(pub Weak<Registry>);

impl Collector for SlotMetrics {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        let Some(registry) = self.0.upgrade() else { return Ok(()) };
        let state = registry.state();
        for (name, help, value) in GAUGES {
            let mut family = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            for (key, entry) in &state.slots {
                if let Some(value) = value(&entry.latest) {
                    family.encode_family(&labels(key, entry))?.encode_gauge(&value)?;
                }
            }
        }
        let help = "Times that the guard dropped the slot at its cap.";
        let mut family = encoder.encode_descriptor("tailrace_slot_drops", help, None, MetricType::Counter)?;
        state.slots.iter().try_for_each(|(key, entry)| {
            ConstCounter::new(entry.drops).encode(family.encode_family(&labels(key, entry))?)
        })
    }
}

fn labels<'a>(key: &'a SlotKey, entry: &'a Entry) -> [(&'static str, &'a str); 3] {
    [("namespace", &key.namespace), ("name", &key.name), ("slot", &entry.latest.name)]
}
