//! Which slots are guarded, and the latest that is known of each.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use tailrace_spec::{Condition, runtime::PostgresEndpoint};
use tokio::sync::{Notify, mpsc};

use super::{Finding, Policy, Reading, database, metrics::SlotMetrics};
use crate::conditions::{self, Context, Outcome};

/// How often figures are published while no verdict changes.
const REFRESH: Duration = Duration::from_secs(60);
/// How long a drop stays published although the slot is back, so that it reaches the status.
const DROP_SHOWN_FOR: Duration = Duration::from_secs(10);

/// The `ReplicationSlot` resource that a slot belongs to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SlotKey {
    pub namespace: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GuardedSlot {
    pub endpoint: PostgresEndpoint,
    /// The name in PostgreSQL.
    pub slot: String,
    pub policy: Policy,
}

/// Guarding ends when the last clone is dropped.
#[derive(Clone)]
pub struct Guard(Arc<Registry>);

impl Guard {
    /// The receiver names each slot whose [`Guard::reading`] has changed.
    pub fn new() -> (Self, mpsc::UnboundedReceiver<SlotKey>) {
        let (changed, receiver) = mpsc::unbounded_channel();
        (Self(Arc::new(Registry { state: Mutex::default(), changed })), receiver)
    }

    /// Starts or updates the guard of a slot, which from now on may be dropped: it must be ours or adopted.
    pub fn watch(&self, key: SlotKey, slot: GuardedSlot) {
        let mut state = self.0.state();
        if state.slots.get(&key).is_some_and(|entry| *entry.slot == slot) {
            return;
        }
        match state.databases.iter().find(|(endpoint, _)| **endpoint == slot.endpoint) {
            Some((_, wake)) => wake.notify_one(),
            None => {
                let (endpoint, wake) = (Arc::new(slot.endpoint.clone()), Arc::new(Notify::new()));
                tokio::spawn(database::run(Arc::downgrade(&self.0), endpoint.clone(), wake.clone()));
                state.databases.push((endpoint, wake));
            }
        }
        match state.slots.get_mut(&key).filter(|entry| entry.slot.slot == slot.slot) {
            Some(entry) => entry.slot = Arc::new(slot),
            None => drop(state.slots.insert(key, Entry::new(slot))),
        }
    }

    /// Changes with a verdict and once a minute, so a status that is derived from it is as calm.
    pub fn reading(&self, key: &SlotKey) -> Option<Reading> {
        self.0.state().slots.get(key).map(|entry| entry.published.clone())
    }

    pub fn remove(&self, key: &SlotKey) {
        self.0.state().slots.remove(key);
    }

    pub fn clear(&self) {
        self.0.state().slots.clear();
    }

    pub fn register_metrics(&self, registry: &mut prometheus_client::registry::Registry) {
        registry.register_collector(Box::new(SlotMetrics(Arc::downgrade(&self.0))));
    }
}

pub struct Registry {
    state: Mutex<State>,
    changed: mpsc::UnboundedSender<SlotKey>,
}

#[derive(Default)]
pub struct State {
    pub slots: BTreeMap<SlotKey, Entry>,
    /// The running tasks, each with the means to wake it.
    databases: Vec<(Arc<PostgresEndpoint>, Arc<Notify>)>,
}

pub struct Entry {
    slot: Arc<GuardedSlot>,
    server_id: Option<String>,
    pub latest: Reading,
    pub drops: u64,
    last_drop: Option<Timestamp>,
    published: Reading,
    published_at: Instant,
    /// What the published reading amounts to.
    conditions: Vec<Condition>,
}

impl Entry {
    fn new(slot: GuardedSlot) -> Self {
        let (name, policy) = (slot.slot.clone(), slot.policy.clone());
        let pending = Reading { name, policy, at: Timestamp::now(), finding: Finding::Pending };
        Self {
            slot: Arc::new(slot),
            server_id: None,
            latest: pending.clone(),
            drops: 0,
            last_drop: None,
            published: pending,
            published_at: Instant::now(),
            conditions: Vec::new(),
        }
    }

    /// Returns whether the reading was published.
    fn update(&mut self, key: &SlotKey, reading: Reading) -> bool {
        let dropped = |reading: &Reading| matches!(reading.finding, Finding::Dropped(_));
        let new_drop = matches!(&reading.finding, Finding::Dropped(it) if self.last_drop.replace(it.at) != Some(it.at));
        self.drops += u64::from(new_drop);
        self.latest = reading;
        let shown_for = self.published_at.elapsed();
        if dropped(&self.published) && !dropped(&self.latest) && shown_for < DROP_SHOWN_FOR {
            return false;
        }
        let context = Context {
            namespace: &key.namespace,
            name: &key.name,
            generation: None,
            previous: &self.conditions,
            outcome: &Outcome::Provisioned,
            now: self.latest.at,
        };
        let evaluation = conditions::slot(&context, Some(&self.latest));
        let due = evaluation.urgent || new_drop || shown_for >= REFRESH || self.latest.policy != self.published.policy;
        if due {
            (self.published, self.published_at) = (self.latest.clone(), Instant::now());
            self.conditions = evaluation.conditions;
        }
        due
    }
}

impl Registry {
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// A database's slots. If it has none, its task is struck off and has to end.
    pub fn slots_or_retire(&self, endpoint: &PostgresEndpoint) -> Option<Vec<(SlotKey, Arc<GuardedSlot>)>> {
        let mut state = self.state();
        let ours = state.slots.iter().filter(|(_, entry)| entry.slot.endpoint == *endpoint);
        let slots = Vec::from_iter(ours.map(|(key, entry)| (key.clone(), entry.slot.clone())));
        if slots.is_empty() {
            state.databases.retain(|(other, _)| **other != *endpoint);
        }
        (!slots.is_empty()).then_some(slots)
    }

    pub fn is_current(&self, key: &SlotKey, slot: &Arc<GuardedSlot>) -> bool {
        self.state().slots.get(key).is_some_and(|entry| Arc::ptr_eq(&entry.slot, slot))
    }

    pub fn caps_on(&self, server_id: &str, clock: Timestamp) -> Vec<Option<u64>> {
        let state = self.state();
        let here = state.slots.values().filter(|entry| entry.server_id.as_deref() == Some(server_id));
        here.map(|entry| entry.slot.policy.cap_at(clock)).collect()
    }

    pub fn record(&self, key: &SlotKey, slot: &Arc<GuardedSlot>, server_id: Option<&str>, finding: Finding) {
        let mut state = self.state();
        let Some(entry) = state.slots.get_mut(key) else { return };
        // A finding about an outdated registration is worthless, unless it is too late to take back.
        if !Arc::ptr_eq(&entry.slot, slot) && !matches!(finding, Finding::Dropped(_)) {
            return;
        }
        entry.server_id = server_id.map(str::to_owned).or(entry.server_id.take());
        let reading = Reading { name: slot.slot.clone(), policy: slot.policy.clone(), at: Timestamp::now(), finding };
        if entry.update(key, reading) {
            // Nobody has to listen.
            self.changed.send(key.clone()).ok();
        }
    }
}
