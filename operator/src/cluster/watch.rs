//! Watches over the namespaces that this operator serves.

use std::collections::HashSet;
use std::fmt::Debug;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, future};
use kube::core::NamespaceResourceScope;
use kube::{Api, Client, Resource};
use kube_runtime::WatchStreamExt;
use kube_runtime::reflector::store::Writer;
use kube_runtime::reflector::{ObjectRef, Store};
use kube_runtime::watcher::{self, Event};
use serde::de::DeserializeOwned;
use tracing::warn;

/// A kind that lives in a namespace.
pub trait Namespaced:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned + Send + Sync + 'static
{
}

impl<K> Namespaced for K where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + Debug
        + DeserializeOwned
        + Send
        + Sync
        + 'static
{
}

/// The namespaces that this operator serves: those listed, or else all but the excluded.
#[derive(Clone)]
pub struct Scope {
    pub client: Client,
    pub only: Vec<String>,
    pub excluded: Vec<String>,
}

impl Scope {
    /// The events of one watch per listed namespace, or of one for the cluster, each with its watch's index.
    pub fn watch<K: Namespaced>(&self, labels: Option<&str>) -> BoxStream<'static, (usize, Event<K>)> {
        let mut apis: Vec<Api<K>> = self.only.iter().map(|name| Api::namespaced(self.client.clone(), name)).collect();
        if apis.is_empty() {
            apis.push(Api::all(self.client.clone()));
        }
        let excluded: Vec<_> = self.excluded.iter().map(|name| format!("metadata.namespace!={name}")).collect();
        let mut config = watcher::Config::default().page_size(100).fields(&excluded.join(","));
        config.label_selector = labels.map(Into::into);
        stream::select_all(apis.into_iter().enumerate().map(|(index, api)| {
            watcher::watcher(api, config.clone())
                .default_backoff()
                .filter_map(move |event| {
                    let event = event.inspect_err(|error| warn!(%error, kind = &*K::kind(&()), "a watch failed"));
                    future::ready(event.ok().map(|event| (index, event)))
                })
                .boxed()
        }))
        .boxed()
    }

    /// Mirrors what `trim` leaves of each object into `writer`, for ever, and then shows `changed` both versions.
    pub async fn mirror<K: Namespaced>(
        self,
        labels: Option<&str>,
        writer: Writer<K>,
        trim: fn(&mut K),
        changed: impl Fn(Option<&K>, Option<&K>),
    ) {
        let mut mirror = Mirror::new(writer, self.only.len().max(1));
        let mut events = self.watch::<K>(labels);
        while let Some((index, event)) = events.next().await {
            mirror.apply(index, event.modify(trim), &changed);
        }
    }
}

/// Merges several watches into one store, which is ready once each has listed.
struct Mirror<K: Namespaced> {
    writer: Writer<K>,
    store: Store<K>,
    watches: Vec<Watched<K>>,
    ready: bool,
}

struct Watched<K: Namespaced> {
    present: HashSet<ObjectRef<K>>,
    /// What was present before the list in progress and has not come up in it.
    unconfirmed: HashSet<ObjectRef<K>>,
    listed: bool,
}

impl<K: Namespaced> Mirror<K> {
    fn new(writer: Writer<K>, watches: usize) -> Self {
        let watches =
            (0..watches).map(|_| Watched { present: HashSet::new(), unconfirmed: HashSet::new(), listed: false });
        Self { store: writer.as_reader(), writer, watches: watches.collect(), ready: false }
    }

    fn apply(&mut self, index: usize, event: Event<K>, changed: &impl Fn(Option<&K>, Option<&K>)) {
        let watch = &mut self.watches[index];
        match event {
            Event::Init => watch.unconfirmed = watch.present.clone(),
            Event::Apply(object) | Event::InitApply(object) => {
                let key = ObjectRef::from_obj(&object);
                let old = self.store.get(&key);
                watch.unconfirmed.remove(&key);
                watch.present.insert(key.clone());
                self.writer.apply_watcher_event(&Event::Apply(object));
                changed(old.as_deref(), self.store.get(&key).as_deref());
            }
            Event::Delete(object) => {
                watch.present.remove(&ObjectRef::from_obj(&object));
                self.writer.apply_watcher_event(&Event::Delete(object.clone()));
                changed(Some(&object), None);
            }
            Event::InitDone => {
                watch.listed = true;
                for key in std::mem::take(&mut watch.unconfirmed) {
                    if let Some(gone) = self.store.get(&key) {
                        self.apply(index, Event::Delete(K::clone(&gone)), changed);
                    }
                }
                if !self.ready && self.watches.iter().all(|watch| watch.listed) {
                    self.mark_ready();
                }
            }
        }
    }

    /// A store becomes ready only by the end of a list, so its contents are replayed as one.
    fn mark_ready(&mut self) {
        self.ready = true;
        for object in self.store.state() {
            self.writer.apply_watcher_event(&Event::InitApply(K::clone(&object)));
        }
        self.writer.apply_watcher_event(&Event::InitDone);
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use futures::FutureExt;
    use k8s_openapi::api::core::v1::ConfigMap;
    use kube::ResourceExt;
    use kube::api::ObjectMeta;

    use super::*;

    fn object(namespace: &str, name: &str) -> ConfigMap {
        let metadata = ObjectMeta { namespace: Some(namespace.into()), name: Some(name.into()), ..Default::default() };
        ConfigMap { metadata, ..Default::default() }
    }

    #[test]
    fn a_new_list_of_one_namespace_removes_only_what_vanished_from_it() {
        let mut mirror = Mirror::new(Writer::default(), 2);
        let store = mirror.store.clone();
        let deleted = RefCell::new(Vec::new());
        let mut list = |index, objects: Vec<ConfigMap>| {
            for event in
                [Event::Init].into_iter().chain(objects.into_iter().map(Event::InitApply)).chain([Event::InitDone])
            {
                mirror.apply(index, event, &|old, new| {
                    deleted.borrow_mut().extend(old.filter(|_| new.is_none()).map(ResourceExt::name_any));
                });
            }
        };

        list(0, vec![object("a", "kept"), object("a", "gone")]);
        assert!(store.wait_until_ready().now_or_never().is_none());
        list(1, vec![object("b", "other")]);
        assert!(store.wait_until_ready().now_or_never().is_some());
        list(0, vec![object("a", "kept")]);

        let mut names: Vec<_> = store.state().iter().map(|object| object.name_any()).collect();
        names.sort();
        assert_eq!(names, ["kept", "other"]);
        assert_eq!(*deleted.borrow(), ["gone"]);
    }
}
