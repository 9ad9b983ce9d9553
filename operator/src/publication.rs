//! The Publication controller.

use tailrace_control::conditions::{self, Evaluation};
use tailrace_crds::{Origin, Publication, PublicationStatus};
use tailrace_spec::{PublicationSpec, secrets::Secrets};

use crate::{
    cluster::names::Role,
    context::Context,
    pipeline::{self, Claim},
    reason::Reason,
    reconcile::{Controller, Pass, Resources, Status, Stop, common_status},
    source::{Advice, Leftovers, MOVE_TO, Memory},
};

impl Controller for Publication {
    type Spec = PublicationSpec;
    type Status = PublicationStatus;
    type Memory = Memory;
    const ROLE: Role = Role::Publication;

    fn resources(context: &Context) -> &Resources<Self> {
        &context.publications
    }

    async fn converge(pass: &mut Pass<Self>, memory: &mut Memory) -> Result<(), Stop> {
        let object = pass.object.clone();
        let spec = object.spec.as_ref().map_err(Stop::invalid)?;
        spec.validate().map_err(Stop::invalid)?;
        let credentials = pass.credentials(Vec::from_iter(spec.source.secret_names())).await?;
        let inputs = format!("{:?}", (object.metadata.generation, &credentials.versions, object.annotation(MOVE_TO)));
        if memory.recheck.is_due(&inputs) {
            let result = provision(pass, spec, &credentials.secrets, &mut memory.advice).await;
            memory.recheck.record(inputs, result);
        }
        pass.again_within(memory.recheck.due_in());
        memory.recheck.result()
    }

    async fn clean_up(pass: &mut Pass<Self>, _: &mut Memory) -> Result<(), Stop> {
        let (context, object) = (&pass.context, &pass.object);
        if object.retain || pipeline::claim(context, object)? == Claim::Parent {
            return Ok(());
        }
        if let Some(slot) = context.slots.find(object.namespace(), |slot| slot.publication_ref() == Some(object.name()))
        {
            let message =
                format!("ReplicationSlot {} refers to this publication, which goes once that has.", slot.name());
            return Err(Stop::waiting(Reason::InUse, message));
        }
        let spec = object.spec.as_ref().ok();
        let publication = pass.status.name.clone().or_else(|| spec.map(|spec| spec.name(&pass.owner)));
        pass.remove(spec.map(|spec| &spec.source), &Leftovers { publication, ..Leftovers::default() }).await
    }

    async fn judge(_: &mut Pass<Self>, _: &mut Memory, basis: &conditions::Context<'_>) -> Evaluation {
        conditions::publication(basis)
    }
}

async fn provision(
    pass: &mut Pass<Publication>,
    spec: &PublicationSpec,
    secrets: &Secrets,
    advice: &mut Advice,
) -> Result<(), Stop> {
    let endpoint = secrets.admin(&spec.source, Some(pass.object.namespace()))?;
    let mut session = pass.enter(&endpoint, pass.status.name.is_none(), None).await?;
    let name = spec.name(&pass.owner);
    let task = tailrace_control::Publication { owner: &pass.owner, name: &name, spec };
    let (state, result) = pass.provision(&mut session, task, advice).await;
    if let Some(state) = state {
        pass.status.name = Some(name);
        pass.status.origin = Some(if state.adopted { Origin::Adopted } else { Origin::Created });
        pass.status.server = Some(session.server.clone());
        pass.status.tables = Some(state.tables.len() as u32);
    }
    result
}

impl Status for PublicationStatus {
    common_status!();

    fn without_figures(self) -> Self {
        self
    }
}
