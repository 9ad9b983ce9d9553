//! Leader election on a Lease.
//!
//! Clocks are never compared across machines: a Lease has expired when this replica has seen it unchanged for its
//! whole duration. The leader stops reconciling well before that if it cannot renew, and ends once it sees a successor.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{ObjectMeta, PostParams};
use kube::{Api, Client};
use tokio::time::{Instant, sleep, timeout};
use tracing::warn;

const LEASE_DURATION: Duration = Duration::from_secs(15);
const RENEW_DEADLINE: Duration = Duration::from_secs(10);
const RENEW_INTERVAL: Duration = Duration::from_secs(3);
const STANDBY_INTERVAL: Duration = Duration::from_secs(1);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// What the rest of the operator may know of the election.
#[derive(Clone, Default)]
pub struct Standing(Arc<Mutex<StandingState>>);

#[derive(Default)]
struct StandingState {
    lease_seen: bool,
    renewed: Option<Instant>,
}

impl Standing {
    /// Whether this replica has reached the Lease, and so could take over.
    pub fn is_candidate(&self) -> bool {
        self.0.lock().unwrap().lease_seen
    }

    /// Whether no other replica can be leading now.
    pub fn is_leader(&self) -> bool {
        self.0.lock().unwrap().renewed.is_some_and(|at| at.elapsed() < RENEW_DEADLINE)
    }
}

pub struct Election {
    leases: Api<Lease>,
    name: String,
    identity: String,
    standing: Standing,
    /// The Lease as last read, and when it was first seen so.
    observed: Option<(LeaseSpec, Instant)>,
}

impl Election {
    pub fn new(client: Client, name: &str, identity: &str, standing: Standing) -> Self {
        let leases = Api::default_namespaced(client);
        Self { leases, name: name.into(), identity: identity.into(), standing, observed: None }
    }

    /// Returns once this replica leads.
    pub async fn acquire(&mut self) {
        while self.attempt().await != Some(true) {
            sleep(STANDBY_INTERVAL).await;
        }
    }

    /// Renews the Lease, and returns once another replica holds it.
    pub async fn hold(&mut self) {
        loop {
            sleep(RENEW_INTERVAL).await;
            if self.attempt().await == Some(false) {
                return;
            }
        }
    }

    /// Lets a standby take over without waiting for the Lease to expire.
    pub async fn release(&self) {
        let release = async {
            let mut lease = self.leases.get(&self.name).await?;
            if lease.spec.get_or_insert_default().holder_identity.take_if(|holder| *holder == self.identity).is_some() {
                self.leases.replace(&self.name, &PostParams::default(), &lease).await?;
            }
            Ok::<_, kube::Error>(())
        };
        if !matches!(timeout(REQUEST_TIMEOUT, release).await, Ok(Ok(()))) {
            warn!("could not release the Lease; a standby takes over when it expires");
        }
    }

    /// Whether this replica holds the Lease, or `None` when the API server did not say.
    async fn attempt(&mut self) -> Option<bool> {
        let started = Instant::now();
        match timeout(REQUEST_TIMEOUT, self.claim()).await {
            Ok(Ok(held)) => {
                *self.standing.0.lock().unwrap() = StandingState { lease_seen: true, renewed: held.then_some(started) };
                return Some(held);
            }
            Ok(Err(error)) => warn!(%error, lease = self.name, "could not claim the Lease"),
            Err(_) => warn!(lease = self.name, "the API server did not answer a claim of the Lease"),
        }
        None
    }

    async fn claim(&mut self) -> kube::Result<bool> {
        let Some(mut lease) = self.leases.get_opt(&self.name).await? else {
            let metadata = ObjectMeta { name: Some(self.name.clone()), ..Default::default() };
            let spec = claimed(&LeaseSpec::default(), &self.identity, Duration::ZERO, Timestamp::now());
            self.leases.create(&PostParams::default(), &Lease { metadata, spec }).await?;
            return Ok(true);
        };
        let current = lease.spec.take().unwrap_or_default();
        self.observed.take_if(|(seen, _)| *seen != current);
        let (_, since) = self.observed.get_or_insert_with(|| (current.clone(), Instant::now()));
        lease.spec = claimed(&current, &self.identity, since.elapsed(), Timestamp::now());
        if lease.spec.is_some() {
            // The resource version makes this fail if another replica wrote first.
            self.leases.replace(&self.name, &PostParams::default(), &lease).await?;
        }
        Ok(lease.spec.is_some())
    }
}

/// The Lease as `identity` would write it, unless another replica still holds it.
fn claimed(current: &LeaseSpec, identity: &str, unchanged_for: Duration, now: Timestamp) -> Option<LeaseSpec> {
    let mut next = current.clone();
    match current.holder_identity.as_deref() {
        Some(holder) if holder == identity => {}
        Some(holder) if !holder.is_empty() && unchanged_for < LEASE_DURATION => return None,
        _ => {
            next.holder_identity = Some(identity.into());
            next.acquire_time = Some(MicroTime(now));
            next.lease_transitions = Some(current.lease_transitions.map_or(0, |count| count + 1));
        }
    }
    next.renew_time = Some(MicroTime(now));
    next.lease_duration_seconds = Some(LEASE_DURATION.as_secs() as i32);
    Some(next)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_is_taken_only_when_free_expired_or_our_own() {
        let cases = [
            (None, 0, Some(5)),
            (Some(""), 0, Some(5)),
            (Some("us"), 0, Some(4)),
            (Some("them"), 14, None),
            (Some("them"), 15, Some(5)),
        ];
        for (holder, unchanged_for, transitions) in cases {
            let current =
                LeaseSpec { holder_identity: holder.map(Into::into), lease_transitions: Some(4), ..Default::default() };
            let next = claimed(&current, "us", Duration::from_secs(unchanged_for), Timestamp::UNIX_EPOCH);
            assert_eq!(
                next.map(|lease| (lease.holder_identity.unwrap(), lease.lease_transitions.unwrap())),
                transitions.map(|count| ("us".to_owned(), count)),
                "{holder:?} after {unchanged_for} s"
            );
        }
    }
}
