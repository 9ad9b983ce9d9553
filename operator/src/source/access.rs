//! The last way into its database that worked for a resource, kept in a Secret before anything is provisioned.
//!
//! The user's Secret may be deleted with its namespace, broken, or pointed elsewhere. The guard and deletion go on
//! with this copy, which a finalizer holds for as long as the resource exists.

use std::sync::Arc;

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
        let new = Access { endpoint: endpoint.clone(), server: session.server.clone() };
        let moved = old.map(|old| (change(&old, &new), old)).filter(|(change, _)| *change != Change::None);
        if let Some((Change::Elsewhere, old)) = &moved {
            if !free_to_move && self.object.annotation(MOVE_TO) != Some(&endpoint.to_string()) {
                return Err(self.source_changed(old, &new));
            }
            if let Some(slot) = slot {
                self.vacate(old, slot).await;
            }
        }
        let secret = names::access_secret(self.object.name(), K::ROLE);
        self.keep_secret(&secret, &[(KEY, &serde_json::json!(new).to_string())], true).await?;
        if let Some((_, old)) = moved {
            let (old, new) = (describe(&old), describe(&new));
            let message = format!("The source is now {new}, and was {old}. Nothing there is guarded any longer.");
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
            self.leave_slot(slot, Some(old)).await;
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

fn describe(access: &Access) -> String {
    format!("{} (system {})", access.endpoint, access.server.system_identifier)
}

/// Deletes an access Secret, unless its resource still exists.
pub async fn discard_access(context: Arc<Context>, namespace: String, name: String) {
    let address = Address::of::<Secret>(&namespace, &name);
    while let Err(error) = discard(&context, &address).await {
        if !error.is_stale() {
            warn!(%error, namespace, "the Secret of a deleted resource remains");
            tokio::time::sleep(std::time::Duration::from_secs(30)).await;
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
