//! Dropping what a resource created. Marks in PostgreSQL decide: adopted and foreign objects stay.

use tailrace_control::{DropPublication, DropRole, DropSlot};
use tailrace_spec::{SlotName, Source, runtime::PostgresEndpoint};

use super::{Advice, Session};
use crate::{
    cluster::names::Role,
    reason::Reason,
    reconcile::{Controller, Pass, Stop},
};

/// Names in PostgreSQL.
#[derive(Default)]
pub struct Leftovers {
    pub slot: Option<SlotName>,
    pub publication: Option<String>,
    pub role: Option<String>,
}

impl<K: Controller> Pass<K> {
    /// `source` is the spec's, if that can be read.
    pub async fn remove(&self, source: Option<&Source>, leftovers: &Leftovers) -> Result<(), Stop> {
        let access = self.access().await?;
        let declared = self.declared_session(source).await;
        let session = match (declared, &access) {
            (Some(session), access) if access.as_ref().is_none_or(|access| access.server.is(&session.server)) => {
                Ok(session)
            }
            // It never got into a database, so it has made nothing.
            (_, None) => return Ok(()),
            (other, Some(access)) => {
                drop(other);
                self.context.databases.open(&access.endpoint).await
            }
        };
        let dropped = async { self.drop_all(&mut session?, leftovers).await };
        dropped.await.map_err(|stop| self.blocked(stop, leftovers))?;

        // That server may have been retired since, so it holds nothing up.
        if let (Some(former), Some(slot)) = (access.and_then(|access| access.former), &leftovers.slot) {
            let dropped = async { self.drop_all(&mut self.context.databases.open(&former).await?, leftovers).await };
            if dropped.await.is_err() {
                self.leave_slot(slot, Some(&former)).await;
            }
        }
        Ok(())
    }

    /// Says that a slot in the database in use is about to lose its guard.
    pub async fn retain_slot(&self, slot: &SlotName) {
        let access = self.access().await.ok().flatten();
        self.leave_slot(slot, access.as_ref().map(|access| &access.endpoint)).await;
    }

    pub(super) async fn leave_slot(&self, slot: &SlotName, place: Option<&PostgresEndpoint>) {
        let place = place.map_or(String::new(), |place| format!(" in {place}"));
        let message = format!(
            "Slot {slot} stays{place} with no guard, and can fill the disk. To drop it: SELECT pg_drop_replication_slot('{slot}');"
        );
        self.announce(true, Reason::SlotLeftBehind, message).await;
    }

    /// CloudNativePG has a kind called Publication too.
    pub fn kubectl_kind(&self) -> &'static str {
        match K::ROLE {
            Role::Pipeline => "cdc",
            Role::Publication => "cdcpub",
            Role::Slot => "cdcslot",
        }
    }

    /// The user's Secret may have been corrected since the deletion began.
    async fn declared_session(&self, source: Option<&Source>) -> Option<Session> {
        let credentials = self.credentials(Vec::from_iter(source?.secret_names())).await.ok()?;
        let endpoint = credentials.secrets.admin(source?, Some(self.object.namespace())).ok()?;
        self.context.databases.open(&endpoint).await.ok()
    }

    async fn drop_all(&self, session: &mut Session, leftovers: &Leftovers) -> Result<(), Stop> {
        let (owner, advice) = (&self.owner, &mut Advice::default());
        if let Some(name) = &leftovers.slot {
            self.provision(session, DropSlot { owner, name }, advice).await.1?;
        }
        if let Some(name) = &leftovers.publication {
            self.provision(session, DropPublication { owner, name }, advice).await.1?;
        }
        if let Some(name) = &leftovers.role {
            self.provision(session, DropRole { owner, name }, advice).await.1?;
        }
        Ok(())
    }

    fn blocked(&self, stop: Stop, leftovers: &Leftovers) -> Stop {
        let Some(cause) = stop.cause().filter(|_| self.object.is_deleting()) else { return stop };
        let (kind, namespace, name) = (self.kubectl_kind(), self.object.namespace(), self.object.name());
        let danger =
            leftovers.slot.as_ref().map(|slot| format!(" Slot {slot} then retains WAL until someone drops it."));
        let message = format!(
            "What this resource created cannot be dropped yet. {} To leave it behind knowingly: kubectl patch -n \
             {namespace} {kind} {name} --type=merge -p '{{\"spec\":{{\"deletionPolicy\":\"Retain\"}}}}'.{}",
            cause.message,
            danger.unwrap_or_default(),
        );
        Stop::source_failed(Reason::DeletionBlocked, message)
    }
}
