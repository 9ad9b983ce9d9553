//! Conditions as one gauge, so that alerts fire on exactly what `kubectl describe` shows.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use prometheus_client::{
    metrics::{family::Family, gauge::Gauge},
    registry::Registry,
};
use tailrace_spec::Condition;

type Labels = [(&'static str, String); 6];

#[derive(Clone, Default)]
pub struct ConditionMetrics {
    family: Family<Labels, Gauge>,
    /// The series of each resource, by kind, namespace and name.
    series: Arc<Mutex<BTreeMap<[String; 3], Vec<Labels>>>>,
}

impl ConditionMetrics {
    pub fn register(registry: &mut Registry) -> Self {
        let metrics = Self::default();
        let help = "1 for the present status and reason of each condition";
        registry.register("tailrace_condition", help, metrics.family.clone());
        metrics
    }

    pub fn set(&self, kind: &str, namespace: &str, name: &str, conditions: &[Condition]) {
        let present = Vec::from_iter(conditions.iter().map(|condition| {
            [
                ("kind", kind.to_owned()),
                ("namespace", namespace.to_owned()),
                ("name", name.to_owned()),
                ("type", condition.type_.clone()),
                ("status", format!("{:?}", condition.status)),
                ("reason", condition.reason.clone()),
            ]
        }));
        let mut series = self.series.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let key = [kind, namespace, name].map(str::to_owned);
        for labels in &present {
            self.family.get_or_create(labels).set(1);
        }
        for outdated in series.remove(&key).iter().flatten().filter(|labels| !present.contains(labels)) {
            self.family.remove(outdated);
        }
        if !present.is_empty() {
            series.insert(key, present);
        }
    }

    pub fn remove(&self, kind: &str, namespace: &str, name: &str) {
        self.set(kind, namespace, name, &[]);
    }
}
