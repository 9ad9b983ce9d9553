//! What a resource needs of the Publication or ReplicationSlot that it builds on.

use std::sync::Arc;

use tailrace_crds::{PublicationStatus, Server, SlotStatus};

use crate::{
    reason::Reason,
    reconcile::{Controller, Declared, Resources, Stop},
};

pub trait Located {
    /// Set once the object exists in PostgreSQL and is the resource's.
    fn server(&self) -> Option<&Server>;
}

impl Located for PublicationStatus {
    fn server(&self) -> Option<&Server> {
        self.server.as_ref()
    }
}

impl Located for SlotStatus {
    fn server(&self) -> Option<&Server> {
        self.server.as_ref()
    }
}

pub fn provisioned<K: Controller<Status: Located>>(
    resources: &Resources<K>,
    namespace: &str,
    name: &str,
) -> Result<Arc<Declared<K>>, Stop> {
    let Some(object) = resources.get(namespace, name) else {
        let message = format!("{} {name} does not exist. Apply it, or correct the reference to it.", K::KIND);
        return Err(Stop::waiting(Reason::ReferenceMissing, message));
    };
    if object.status.server().is_none() {
        return Err(pending::<K>(name));
    }
    Ok(object)
}

pub fn pending<K: Controller>(name: &str) -> Stop {
    Stop::waiting(Reason::Provisioning, format!("{} {name} is being provisioned; its conditions say more.", K::KIND))
}

pub fn same_database<K: Controller<Status: Located>>(object: &Declared<K>, ours: &Server) -> Result<(), Stop> {
    let Some(theirs) = object.status.server().filter(|theirs| !theirs.is(ours)) else { return Ok(()) };
    let describe = |server: &Server| format!("database {} of system {}", server.database, server.system_identifier);
    let (address, theirs, ours) = (object.address(), describe(theirs), describe(ours));
    let message = format!("{address} is in {theirs}, but this resource's source is {ours}. Give both the same source.");
    Err(Stop::refused(Reason::SourceMismatch, message))
}
