//! A file's resources, with each pipeline's children spelled out as the operator would make them.

use std::{collections::HashSet, path::PathBuf};

use anyhow::{Context, bail, ensure};
use tailrace_control::{
    SlotState,
    guard::{GuardedSlot, Policy, SlotKey},
};
use tailrace_crds::manifest::{self, Manifests};
use tailrace_spec::{
    DeletionPolicy, LocalRef, Owner, PipelineSpec, PublicationSpec, SlotName, SlotSpec, Source,
    annotations::{Commands, RAISE_CAP},
    runtime::{PostgresEndpoint, WorkerConfig},
    secrets::{Provisioned, SecretError, Secrets},
};

#[derive(clap::Args)]
pub struct Input {
    /// The YAML that `kubectl apply` takes, or - for standard input. DATABASE_URL stands for a source's missing Secret
    #[arg(short, long, value_name = "FILE")]
    pub file: PathBuf,
    /// The chart's clusterName, to work on what an operator provisioned
    #[arg(long, value_name = "NAME", env = "TAILRACE_CLUSTER_NAME", default_value = "", hide_default_value = true)]
    pub cluster_name: String,
    /// The namespace of objects that name none, from which default names derive [default: default]
    #[arg(short, long)]
    pub namespace: Option<String>,
}

#[derive(Default)]
pub struct Project {
    pub publications: Vec<Publication>,
    pub slots: Vec<Slot>,
    pub pipelines: Vec<Pipeline>,
}

pub struct Publication {
    pub owner: Owner,
    pub admin: PostgresEndpoint,
    pub name: String,
    pub spec: PublicationSpec,
}

pub struct Slot {
    pub owner: Owner,
    pub admin: PostgresEndpoint,
    pub name: SlotName,
    pub spec: SlotSpec,
    raised_cap: Option<String>,
    /// Its place in `publications`.
    pub publication: Option<usize>,
}

pub struct Pipeline {
    pub owner: Owner,
    pub admin: PostgresEndpoint,
    /// The worker's login: the spec's replication role, or else the admin.
    pub reader: PostgresEndpoint,
    pub spec: PipelineSpec,
    pub commands: Commands,
    secrets: Secrets,
    /// Its places in `publications` and `slots`.
    pub publication: usize,
    pub slot: usize,
}

impl Input {
    pub fn load(&self) -> anyhow::Result<Project> {
        let project = Project::new(&manifest::load(&self.file, self.namespace.as_deref())?, &self.cluster_name)?;
        let file = self.file.display();
        ensure!(project.publications.len() + project.slots.len() > 0, "{file} holds no resource of Tailrace.");
        Ok(project)
    }
}

impl Project {
    fn new(manifests: &Manifests, cluster: &str) -> anyhow::Result<Self> {
        let mut project = Self::default();
        let admin = |owner: &Owner, source: &Source| {
            manifests.secrets(&owner.namespace).admin(source, None).map_err(|error| match error {
                SecretError::Missing { name } => {
                    anyhow::anyhow!(
                        "Secret {name} is not in the file. Add it, or for the source's login set DATABASE_URL."
                    )
                }
                invalid => invalid.into(),
            })
        };

        let standalone = manifests.publications.iter().map(|it| (it.owner(cluster), it.spec.clone()));
        let children = manifests.pipelines.iter().filter_map(|it| {
            let deletion_policy = it.spec.deletion_policy;
            Some((it.owner(cluster), PublicationSpec { deletion_policy, ..it.spec.publication_spec()? }))
        });
        for (owner, spec) in standalone.chain(children) {
            let (admin, name) = (admin(&owner, &spec.source)?, spec.name(&owner));
            project.publications.push(Publication { owner, admin, name, spec });
        }

        let standalone = manifests.slots.iter().map(|it| (it.owner(cluster), it.spec.clone(), &it.metadata));
        let children = manifests.pipelines.iter().filter_map(|it| {
            let (owner, deletion_policy) = (it.owner(cluster), it.spec.deletion_policy);
            let spec = SlotSpec { deletion_policy, ..it.spec.slot_spec(&owner.name)? };
            Some((owner, spec, &it.metadata))
        });
        for (owner, spec, metadata) in standalone.chain(children) {
            let (admin, name) = (admin(&owner, &spec.source)?, spec.name(&owner));
            let publication = spec.publication_ref.as_ref().map(|it| project.find_publication(&owner, Some(it)));
            let raised_cap = metadata.annotations.as_ref().and_then(|annotations| annotations.get(RAISE_CAP)).cloned();
            project.slots.push(Slot { publication: publication.transpose()?, owner, admin, name, spec, raised_cap });
        }

        for pipeline in &manifests.pipelines {
            let (owner, spec) = (pipeline.owner(cluster), pipeline.spec.clone());
            let (admin, secrets) = (admin(&owner, &spec.source)?, manifests.secrets(&owner.namespace));
            let reader = secrets.replication(&spec.source, None)?.unwrap_or_else(|| admin.clone());
            let publication = project.find_publication(&owner, spec.publication_ref.as_ref())?;
            let slot =
                find(project.slots.iter().map(|it| &it.owner), "ReplicationSlot", &owner, spec.slot_ref.as_ref())?;
            let commands = Commands { suspend: pipeline.suspended(), ..pipeline.commands() };
            project.pipelines.push(Pipeline { owner, admin, reader, spec, commands, secrets, publication, slot });
        }
        project.check_nothing_is_shared()?;
        Ok(project)
    }

    fn find_publication(&self, from: &Owner, reference: Option<&LocalRef>) -> anyhow::Result<usize> {
        find(self.publications.iter().map(|it| &it.owner), "Publication", from, reference)
    }

    fn check_nothing_is_shared(&self) -> anyhow::Result<()> {
        let publications = self.publications.iter().map(|it| format!("Publication {}", it.owner));
        let slots = self.slots.iter().map(|it| format!("ReplicationSlot {}", it.owner));
        let consumed = self.pipelines.iter().map(|it| format!("The consumer of {}", self.slots[it.slot].owner));
        let mut seen = HashSet::new();
        match publications.chain(slots).chain(consumed).find(|it| !seen.insert(it.clone())) {
            Some(twice) => bail!("{twice} is declared twice; a pipeline's children have its name. Rename one."),
            None => Ok(()),
        }
    }

    /// The pipeline called `name`, or else the file's only one.
    pub fn pipeline(&self, name: Option<&str>) -> anyhow::Result<&Pipeline> {
        let named = self.pipelines.iter().filter(|pipeline| name.is_none_or(|name| pipeline.owner.name == name));
        match Vec::from_iter(named)[..] {
            [only] => Ok(only),
            [] => bail!("The file holds no CdcPipeline{}.", name.map(|name| format!(" {name}")).unwrap_or_default()),
            _ => bail!("The file holds several pipelines. Name one."),
        }
    }

    pub fn worker_config(&self, pipeline: &Pipeline, slot: SlotState) -> anyhow::Result<WorkerConfig> {
        let provisioned = Provisioned {
            postgres: pipeline.reader.clone(),
            publication: self.publications[pipeline.publication].name.clone(),
            slot: self.slots[pipeline.slot].name.clone(),
            slot_created_at: slot.created_at,
            slot_failover: self.slots[pipeline.slot].spec.failover.unwrap_or(true),
        };
        Ok(pipeline.secrets.worker_config(&pipeline.spec, &pipeline.owner, provisioned)?)
    }
}

/// The place of what `from` refers to, or else of its own child.
fn find<'a>(
    mut owners: impl Iterator<Item = &'a Owner>,
    kind: &str,
    from: &Owner,
    reference: Option<&LocalRef>,
) -> anyhow::Result<usize> {
    let name = reference.map_or(&from.name, |reference| &reference.name);
    let place = owners.position(|owner| owner.namespace == from.namespace && owner.name == *name);
    place.with_context(|| format!("{from} refers to the {kind} {name}, which is not in the file. Add it."))
}

impl Publication {
    pub fn task(&self) -> tailrace_control::Publication<'_> {
        tailrace_control::Publication { owner: &self.owner, name: &self.name, spec: &self.spec }
    }

    pub fn is_retained(&self) -> bool {
        self.spec.deletion_policy == DeletionPolicy::Retain
    }
}

impl Slot {
    pub fn task(&self, known: Option<SlotState>) -> tailrace_control::Slot<'_> {
        tailrace_control::Slot { owner: &self.owner, name: &self.name, spec: &self.spec, known }
    }

    pub fn removal(&self) -> tailrace_control::DropSlot<'_> {
        tailrace_control::DropSlot { owner: &self.owner, name: &self.name }
    }

    pub fn is_retained(&self) -> bool {
        self.spec.deletion_policy == DeletionPolicy::Retain
    }

    pub fn key(&self) -> SlotKey {
        SlotKey { namespace: self.owner.namespace.clone(), name: self.owner.name.clone() }
    }

    pub fn guarded(&self) -> GuardedSlot {
        let SlotSpec { wal, alerts, heartbeat, .. } = &self.spec;
        let policy = Policy::new(wal, alerts, heartbeat.as_ref(), self.raised_cap.as_deref());
        GuardedSlot { endpoint: self.admin.clone(), slot: self.name.to_string(), policy }
    }
}
