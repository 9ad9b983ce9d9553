//! All resources of one kind: their cache, their queue and what is remembered of each.

use std::{
    collections::HashMap,
    mem,
    sync::{Arc, Mutex},
};

use futures::channel::mpsc::{self, UnboundedReceiver, UnboundedSender};
use kube_runtime::reflector::{self, ObjectRef, Store, store::Writer};
use tokio::time::Instant;

use super::{Controller, Declared};

type Key<K> = ObjectRef<Declared<K>>;
type Shared<K> = Arc<tokio::sync::Mutex<Remembered<K>>>;

pub struct Resources<K: Controller> {
    pub store: Store<Declared<K>>,
    queue: UnboundedSender<Key<K>>,
    /// By UID.
    entries: Mutex<HashMap<String, Entry<K>>>,
}

struct Entry<K: Controller> {
    remembered: Shared<K>,
    woken: bool,
}

/// What a pass starts from.
pub struct Turn<K: Controller> {
    pub object: Arc<Declared<K>>,
    pub remembered: Shared<K>,
    /// Something has changed since the last turn; otherwise only time has passed.
    pub woken: bool,
}

pub struct Remembered<K: Controller> {
    /// As last written. The cache may be behind, and a pass that trusted it would announce a transition twice.
    pub status: K::Status,
    pub written_at: Option<Instant>,
    /// Until then there is nothing to converge, unless something changes.
    pub settled_until: Option<Instant>,
    pub memory: K::Memory,
}

impl<K: Controller> Resources<K> {
    pub fn new() -> (Self, Writer<Declared<K>>, UnboundedReceiver<Key<K>>) {
        let ((store, writer), (queue, woken)) = (reflector::store(), mpsc::unbounded());
        (Self { store, queue, entries: Mutex::default() }, writer, woken)
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<Declared<K>>> {
        self.store.get(&ObjectRef::new(name).within(namespace))
    }

    pub fn find(&self, namespace: &str, wanted: impl Fn(&Declared<K>) -> bool) -> Option<Arc<Declared<K>>> {
        self.store.find(|object| object.namespace() == namespace && wanted(object))
    }

    pub fn wake(&self, namespace: &str, name: &str) {
        if let Some(object) = self.get(namespace, name)
            && let Some(entry) = self.entries.lock().unwrap().get_mut(object.uid())
        {
            entry.woken = true;
        }
        // The queue closes only while the operator stops.
        self.queue.unbounded_send(ObjectRef::new(name).within(namespace)).ok();
    }

    pub fn wake_where(&self, namespace: &str, wanted: impl Fn(&Declared<K>) -> bool) {
        for object in self.store.state_filter(|object| object.namespace() == namespace && wanted(object)) {
            self.wake(namespace, object.name());
        }
    }

    /// Nothing, if the resource has gone since its pass was scheduled.
    pub fn turn(&self, scheduled: &Declared<K>) -> Option<Turn<K>> {
        // Read under the lock, so that the object is no older than the last call to wake it.
        let mut entries = self.entries.lock().unwrap();
        let object = self.get(scheduled.namespace(), scheduled.name())?;
        let entry = entries.entry(object.uid().to_owned()).or_insert_with(|| {
            let (status, memory) = (object.status.clone(), K::Memory::default());
            let first = Remembered { status, written_at: None, settled_until: None, memory };
            Entry { remembered: Arc::new(first.into()), woken: true }
        });
        Some(Turn { object, remembered: entry.remembered.clone(), woken: mem::take(&mut entry.woken) })
    }

    pub fn forget(&self, object: &Declared<K>) {
        self.entries.lock().unwrap().remove(object.uid());
    }
}
