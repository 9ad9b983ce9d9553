//! The last way into its database that worked for a resource, kept in a Secret before anything is provisioned.
//!
//! The user's Secret may be deleted with its namespace, broken, or pointed elsewhere. The guard and deletion go on
//! with this copy, which a finalizer holds for as long as the resource exists.

use std::{sync::Arc, time::Duration};

use k8s_openapi::api::core::v1::Secret;
use kube::api::{DeleteParams, Preconditions};
use serde::{Deserialize, Serialize};
use tailrace_control::{DropSlot, conditions::Outcome};
use tailrace_crds::{CdcPipeline, Publication, ReplicationSlot, Server};
use tailrace_spec::{SlotName, runtime::PostgresEndpoint};
use tracing::warn;

use super::{Advice, Session};
use crate::{
    cluster::{
        api::{Address, ApiError, Metadata},
        names,
    },
    context::Context,
    reason::Reason,
    reconcile::{Controller, Pass, Stop},
};

/// The `host:port/database` that a resource may follow its Secret to, although it is another database.
pub const MOVE_TO: &str = "tailrace.dev/move-to";
const KEY: &str = "access.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub endpoint: PostgresEndpoint,
    pub server: Server,
    /// The way into a server with the same data that was left for this one while it ran, and so may still hold a slot.
    pub former: Option<PostgresEndpoint>,
}

#[derive(Debug, PartialEq)]
enum Change {
    None,
    /// The same data under another address, as after a failover, or the reverse, as after `pg_upgrade`.
    InPlace,
    /// What was provisioned is still at the old address.
    Elsewhere,
}

fn change(old: &Access, new: &Access) -> Change {
    match (old.endpoint.to_string() == new.endpoint.to_string(), old.server.is(&new.server)) {
        (true, true) => Change::None,
        (false, false) => Change::Elsewhere,
        _ => Change::InPlace,
    }
}

impl<K: Controller> Pass<K> {
    pub async fn access(&self) -> Result<Option<Access>, Stop> {
        let secret = self.own_secret(&names::access_secret(self.object.name(), K::ROLE)).await?;
        // A deletion that orphans dependents has removed the owner reference by now.
        let secret = secret.filter(|secret| self.owns(&secret.metadata) || self.object.is_deleting());
        Ok(secret.and_then(|secret| serde_json::from_slice(&secret.data.get(KEY)?.0).ok()))
    }

    /// Connects in order to provision. Another database than the one provisioned is entered only if the resource is
    /// `free_to_move` or its annotation says so, and `slot` is then dropped from the old one.
    pub async fn enter(
        &self,
        endpoint: &PostgresEndpoint,
        free_to_move: bool,
        slot: Option<&SlotName>,
    ) -> Result<Session, Stop> {
        let old = self.access().await?;
        let session = self.context.databases.open(endpoint).await?;
        let former =
            old.as_ref().and_then(|old| old.former.clone()).filter(|it| it.to_string() != endpoint.to_string());
        let mut new = Access { endpoint: endpoint.clone(), server: session.server.clone(), former };
        let moved = old.map(|old| (change(&old, &new), old)).filter(|(change, _)| *change != Change::None);
        if let Some((Change::Elsewhere, old)) = &moved {
            if !free_to_move && self.object.annotation(MOVE_TO) != Some(&endpoint.to_string()) {
                return Err(self.source_changed(old, &new));
            }
            if let Some(slot) = slot {
                self.vacate(old, slot).await;
            }
        }
        if let Some((Change::InPlace, old)) = &moved
            && runs_beside(&old.endpoint, endpoint).await
        {
            new.former = Some(old.endpoint.clone());
        }
        let secret = names::access_secret(self.object.name(), K::ROLE);
        self.keep_secret(&secret, &[(KEY, &serde_json::json!(new).to_string())], true).await?;
        if let Some((_, old)) = moved {
            let note = if new.former.as_ref() == Some(&old.endpoint) {
                " That still runs, and its slot is still guarded."
            } else {
                ""
            };
            let message = format!("The source is now {}, and was {}.{note}", describe(&new), describe(&old));
            self.announce(true, Reason::SourceMoved, message).await;
        }
        Ok(session)
    }

    async fn vacate(&self, old: &Access, slot: &SlotName) {
        let dropped = async {
            let mut session = self.context.databases.open(&old.endpoint).await?;
            // The old address may lead to the new server by now.
            if !session.server.is(&old.server) {
                return Err(Stop::At(Outcome::Provisioned));
            }
            self.provision(&mut session, DropSlot { owner: &self.owner, name: slot }, &mut Advice::default()).await.1
        };
        if dropped.await.is_err() {
            self.leave_slot(slot, Some(&old.endpoint)).await;
        }
    }

    fn source_changed(&self, old: &Access, new: &Access) -> Stop {
        let (kind, namespace, name) = (self.kubectl_kind(), self.object.namespace(), self.object.name());
        let message = format!(
            "The source now leads to {}, but {} was provisioned and stays in use. Point it back, or move, which drops \
             the old slot and is a gap: kubectl annotate --overwrite -n {namespace} {kind} {name} {MOVE_TO}='{}'",
            describe(new),
            describe(old),
            new.endpoint.to_string().replace('\'', r"'\''"),
        );
        Stop::refused(Reason::SourceChanged, message)
    }
}

/// Whether `old` is a live primary of its own, and not another name for `new`.
async fn runs_beside(old: &PostgresEndpoint, new: &PostgresEndpoint) -> bool {
    async fn started(endpoint: &PostgresEndpoint) -> Option<String> {
        const QUERY: &str = "SELECT pg_postmaster_start_time()::text WHERE NOT pg_is_in_recovery()";
        let client = tailrace_postgres::connect(endpoint, "tailrace").await.ok()?;
        client.query_typed(QUERY, &[]).await.ok()?.first()?.try_get(0).ok()
    }
    let both = tokio::time::timeout(Duration::from_secs(15), async { tokio::join!(started(old), started(new)) }).await;
    both.is_ok_and(|(old, new)| old.is_some() && old != new)
}

fn describe(access: &Access) -> String {
    format!("{} (system {})", access.endpoint, access.server.system_identifier)
}

/// Deletes an access Secret, unless its resource still exists.
pub async fn discard_access(context: Arc<Context>, namespace: String, name: String) {
    let address = Address::of::<Secret>(&namespace, &name);
    while let Err(error) = discard(&context, &address).await {
        if !error.is_stale() {
            warn!(%error, namespace, "the Secret of a deleted resource remains");
            tokio::time::sleep(Duration::from_secs(30)).await;
        }
    }
}

async fn discard(context: &Context, address: &Address) -> Result<(), ApiError> {
    let Some(Metadata { metadata }) = context.api.get(address).await? else { return Ok(()) };
    if !names::has_finalizer(&metadata) {
        return Ok(());
    }
    for owner in metadata.owner_references.iter().flatten() {
        let kinds = [Address::of::<CdcPipeline>, Address::of::<Publication>, Address::of::<ReplicationSlot>];
        let mut addresses = kinds.into_iter().map(|of| of(&address.namespace, &owner.name));
        let Some(address) = addresses.find(|address| address.kind == owner.kind) else { continue };
        if context.api.get(&address).await?.is_some_and(|it: Metadata| it.metadata.uid.as_ref() == Some(&owner.uid)) {
            return Ok(());
        }
    }
    if metadata.deletion_timestamp.is_some() {
        return context.api.set_finalizer(address, &metadata, false).await;
    }
    // The watch brings it back here once it is terminating.
    let unchanged = Preconditions { uid: metadata.uid, resource_version: metadata.resource_version };
    context.api.delete(address, &DeleteParams::default().preconditions(unchanged)).await.map(drop)
}

#[cfg(test)]
mod tests {
    use tailrace_spec::TlsMode;

    use super::*;

    fn access(host: &str, system: &str, database: &str, user: &str) -> Access {
        let endpoint = PostgresEndpoint {
            host: host.into(),
            port: 5432,
            database: database.into(),
            user: user.into(),
            password: None,
            tls_mode: TlsMode::Require,
            tls: Default::default(),
        };
        Access {
            endpoint,
            server: Server { system_identifier: system.into(), database: database.into(), address: host.into() },
            former: None,
        }
    }

    #[test]
    fn only_another_database_at_another_address_is_a_move() {
        let old = access("a", "1", "shop", "admin");
        for (new, expected) in [
            (access("a", "1", "shop", "rotated"), Change::None),
            (access("standby", "1", "shop", "admin"), Change::InPlace),
            (access("a", "2", "shop", "admin"), Change::InPlace),
            (access("a", "1", "billing", "admin"), Change::Elsewhere),
            (access("b", "2", "shop", "admin"), Change::Elsewhere),
        ] {
            assert_eq!(change(&old, &new), expected, "{new:?}");
        }
    }
}
