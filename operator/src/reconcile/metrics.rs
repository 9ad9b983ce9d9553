//! The controllers' own metrics.

use std::time::Duration;

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};
use tailrace_control::conditions::ConditionMetrics;

type ByKind<M> = Family<[(&'static str, &'static str); 1], M>;

pub struct Metrics {
    pub conditions: ConditionMetrics,
    passes: ByKind<Histogram>,
    failures: ByKind<Counter>,
    status_writes: ByKind<Counter>,
}

impl Metrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self {
            conditions: ConditionMetrics::register(registry),
            passes: ByKind::new_with_constructor(|| Histogram::new(exponential_buckets(0.001, 4.0, 9))),
            failures: Family::default(),
            status_writes: Family::default(),
        };
        let registry = registry.sub_registry_with_prefix("tailrace_operator");
        registry.register("pass_duration_seconds", "How long passes of a controller take", metrics.passes.clone());
        registry.register("pass_failures", "Passes that could not write their result", metrics.failures.clone());
        registry.register("status_writes", "Writes of a resource's status", metrics.status_writes.clone());
        metrics
    }

    pub fn passed(&self, kind: &'static str, took: Duration, failed: bool) {
        self.passes.get_or_create(&[("kind", kind)]).observe(took.as_secs_f64());
        self.failures.get_or_create(&[("kind", kind)]).inc_by(failed.into());
    }

    pub fn wrote_status(&self, kind: &'static str) {
        self.status_writes.get_or_create(&[("kind", kind)]).inc();
    }
}
