//! Kubernetes Events. kube's recorder would merge those that share a reason, and lose their messages.

use jiff::Timestamp;
use k8s_openapi::{api::events::v1::Event, apimachinery::pkg::apis::meta::v1::MicroTime};
use serde_json::json;
use tailrace_control::conditions::Transition;
use tracing::{info, warn};

use super::{
    api::{Address, Api},
    names,
};

const LONGEST_NOTE: usize = 1024;

/// Logs the news and records it. An Event that cannot be recorded holds nothing up.
pub async fn publish(api: &Api, about: &Address, uid: &str, news: &Transition) {
    let Transition { warning, reason, message } = news;
    let Address { api_version, kind, namespace, name, .. } = about;
    if *warning {
        warn!(kind, namespace, name, reason, "{message}");
    } else {
        info!(kind, namespace, name, reason, "{message}");
    }
    let now = Timestamp::now();
    let address = Address::of::<Event>(namespace, &format!("{}.{:x}", names::label_value(name), now.as_nanosecond()));
    let event = json!({
        "eventTime": MicroTime(now),
        "type": if *warning { "Warning" } else { "Normal" },
        "action": "Reconcile",
        "reason": reason,
        "note": message[..message.floor_char_boundary(LONGEST_NOTE)],
        "regarding": {"apiVersion": api_version, "kind": kind, "namespace": namespace, "name": name, "uid": uid},
        "reportingController": "tailrace.dev/operator",
        "reportingInstance": *api.identity,
    });
    match api.create(&address, event, false).await {
        Err(error) if !error.is_namespace_terminating() => warn!(%error, namespace, "an Event was not recorded"),
        _ => {}
    }
}
