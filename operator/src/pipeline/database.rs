//! A pipeline's own work in the database: the preflight, and the worker's role.

use tailrace_control::{PasswordCheck, Preflight, Reader, Role, Slot, new_password};
use tailrace_crds::CdcPipeline;
use tailrace_spec::{
    PipelineSpec,
    runtime::{PostgresEndpoint, Secret},
    secrets::Secrets,
};

use crate::{
    cluster::names,
    reconcile::{Pass, Stop},
    reference,
    source::{Advice, MOVE_TO},
};

#[derive(Default)]
pub struct Findings {
    /// Whether the latest check found the tables fit for the spec.
    pub passed_preflight: bool,
    /// The pipeline's slot was there before its status, and needs a guard whatever else is wrong.
    pub found_slot: bool,
    /// The worker's way in, as last set or declared.
    pub worker_login: Option<PostgresEndpoint>,
    advice: Advice,
    password: PasswordCheck,
}

/// Changes with anything that calls for a check before the next one is due.
pub async fn inputs(pass: &Pass<CdcPipeline>, secret_versions: &str) -> Result<String, Stop> {
    let object = &pass.object;
    let role = pass.own_secret(&names::role_secret(object.name())).await?;
    let role = role.and_then(|secret| secret.metadata.resource_version.clone());
    // A table that joins the publication needs its grant.
    let publication = pass.context.publications.get(object.namespace(), object.publication_resource());
    let publication = publication.as_ref().map(|it| (&it.status.name, it.status.tables, it.status.observed_generation));
    let movement = (object.annotation(MOVE_TO), pass.status.drained);
    Ok(format!("{:?}", (object.metadata.generation, secret_versions, role, publication, movement)))
}

pub async fn check(
    pass: &mut Pass<CdcPipeline>,
    spec: &PipelineSpec,
    secrets: &Secrets,
    findings: &mut Findings,
) -> Result<(), Stop> {
    let namespace = Some(pass.object.namespace());
    let admin = secrets.admin(&spec.source, namespace)?;
    let own_role = secrets.replication(&spec.source, namespace)?;
    let publication = &publication_name(pass, spec)?;
    let established = pass.status.slot.is_some();

    let mut session = pass.enter(&admin, pass.status.drained || pass.status.server.is_none(), None).await?;
    if let Some(slot) = spec.slot_spec(pass.object.name()).filter(|_| !established) {
        let task = Slot { owner: &pass.owner, name: &slot.name(&pass.owner), spec: &slot, known: None };
        findings.found_slot = session.has_created(&task).await;
    }
    let topic_prefix = &spec.sink.kafka.topic_prefix(&pass.owner);
    let task = Preflight { spec, topic_prefix, publication };
    let (_, preflight) = pass.provision(&mut session, task, &mut findings.advice).await;
    findings.passed_preflight = preflight.is_ok();
    if !established {
        preflight.clone()?;
    }
    pass.status.server = Some(session.server.clone());

    let role = if let Some(login) = own_role {
        drop(session);
        let mut session = pass.context.databases.open(&login).await?;
        findings.worker_login = Some(login);
        pass.provision(&mut session, Reader { spec, publication }, &mut findings.advice).await.1
    } else {
        let name = pass.owner.role_name();
        let password = password(pass, &name).await?;
        let check = Some(&findings.password);
        let task = Role { owner: &pass.owner, name: &name, password: &password, check, spec, publication };
        let (state, result) = pass.provision(&mut session, task, &mut findings.advice).await;
        if state.is_some() {
            pass.status.role = Some(name.clone());
            // The admin's client certificate would log the worker in as the admin.
            let mut login = PostgresEndpoint { user: name, password: Some(password), ..admin };
            login.tls.client = None;
            findings.worker_login = Some(login);
        }
        result
    };
    preflight.and(role)
}

fn publication_name(pass: &Pass<CdcPipeline>, spec: &PipelineSpec) -> Result<String, Stop> {
    if let Some(own) = spec.publication_spec() {
        return Ok(own.name(&pass.owner));
    }
    let (namespace, name) = (pass.object.namespace(), pass.object.publication_resource());
    let publication = reference::provisioned(&pass.context.publications, namespace, name)?;
    Ok(publication.status.name.clone().unwrap_or_default())
}

/// The Secret is written before the role, so that no password is ever set and then lost.
async fn password(pass: &Pass<CdcPipeline>, role: &str) -> Result<Secret, Stop> {
    let name = names::role_secret(pass.object.name());
    let stored = pass.own_secret(&name).await?;
    let stored = stored.as_ref().and_then(|secret| str::from_utf8(&secret.data.get("password")?.0).ok());
    let password = stored.filter(|password| !password.is_empty()).map_or_else(new_password, Secret::new);
    pass.keep_secret(&name, &[("username", role), ("password", password.expose())], false).await?;
    Ok(password)
}
