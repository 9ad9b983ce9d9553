//! All resources of one kind: their cache, their queue and what is remembered of each.

use std::{
    collections::HashMap,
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
    remembered: Mutex<HashMap<String, Shared<K>>>,
}

pub struct Remembered<K: Controller> {
    /// As last written. The cache may be behind, and a pass that trusted it would announce a transition twice.
    pub status: K::Status,
    pub written_at: Option<Instant>,
    pub memory: K::Memory,
}

impl<K: Controller> Resources<K> {
    pub fn new() -> (Self, Writer<Declared<K>>, UnboundedReceiver<Key<K>>) {
        let ((store, writer), (queue, woken)) = (reflector::store(), mpsc::unbounded());
        (Self { store, queue, remembered: Mutex::default() }, writer, woken)
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<Arc<Declared<K>>> {
        self.store.get(&ObjectRef::new(name).within(namespace))
    }

    pub fn find(&self, namespace: &str, wanted: impl Fn(&Declared<K>) -> bool) -> Option<Arc<Declared<K>>> {
        self.store.find(|object| object.namespace() == namespace && wanted(object))
    }

    pub fn wake(&self, namespace: &str, name: &str) {
        // The queue closes only while the operator stops.
        self.queue.unbounded_send(ObjectRef::new(name).within(namespace)).ok();
    }

    pub fn wake_where(&self, namespace: &str, wanted: impl Fn(&Declared<K>) -> bool) {
        for object in self.store.state_filter(|object| object.namespace() == namespace && wanted(object)) {
            self.wake(namespace, object.name());
        }
    }

    /// Nothing, if the resource has gone since its pass was scheduled.
    pub fn remembered(&self, object: &Declared<K>) -> Option<Shared<K>> {
        let mut all = self.remembered.lock().unwrap();
        self.get(object.namespace(), object.name()).filter(|current| current.uid() == object.uid())?;
        let first = || Remembered { status: object.status.clone(), written_at: None, memory: K::Memory::default() };
        Some(all.entry(object.uid().to_owned()).or_insert_with(|| Arc::new(first().into())).clone())
    }

    pub fn forget(&self, object: &Declared<K>) {
        self.remembered.lock().unwrap().remove(object.uid());
    }
}
