use std::collections::BTreeSet;

use super::{Opened, SecretError, Secrets};
use crate::{
    Owner, PipelineSpec, SecretKeyRef, SlotName,
    runtime::{Credentials, Lsn, PostgresEndpoint, Secret, WorkerConfig, WorkerSecrets},
};

/// What provisioning has settled, and a spec alone does not say.
#[derive(Clone, Debug, PartialEq)]
pub struct Provisioned {
    /// The replication role's connection.
    pub postgres: PostgresEndpoint,
    pub publication: String,
    pub slot: SlotName,
    pub slot_created_at: Option<Lsn>,
    pub slot_failover: bool,
}

impl PipelineSpec {
    /// Every Secret that the spec refers to.
    pub fn secret_names(&self) -> BTreeSet<&str> {
        let (kafka, registry) = (&self.sink.kafka, self.format.schema_registry.as_ref());
        let tls = kafka.tls.iter().chain(registry.and_then(|registry| registry.tls.as_ref()));
        let references = tls
            .flat_map(|tls| tls.ca_secret_ref.iter().chain(&tls.client_cert_secret_ref))
            .chain(kafka.sasl.iter().map(|sasl| &sasl.secret_ref))
            .chain(registry.and_then(|registry| registry.secret_ref.as_ref()));
        let mut names = self.source.secret_names();
        names.extend(references.map(|reference| reference.name.as_str()));
        names.extend(self.salts().map(|salt| salt.name.as_str()));
        names
    }

    fn salts(&self) -> impl Iterator<Item = &SecretKeyRef> {
        self.tables
            .iter()
            .flat_map(|table| table.mask.values())
            .filter_map(|mask| Some(&mask.hash.as_ref()?.secret_key_ref))
    }
}

impl Secrets {
    pub fn worker_config(
        &self,
        spec: &PipelineSpec,
        owner: &Owner,
        provisioned: Provisioned,
    ) -> Result<WorkerConfig, SecretError> {
        let Provisioned { postgres, publication, slot, slot_created_at, slot_failover } = provisioned;
        let kafka = &spec.sink.kafka;
        Ok(WorkerConfig {
            owner: owner.clone(),
            postgres,
            publication,
            slot,
            slot_created_at,
            slot_failover,
            tables: spec.tables.clone(),
            operations: spec.operations.clone(),
            snapshot: spec.snapshot.clone(),
            on_gap: spec.on_gap,
            on_bad_record: spec.on_bad_record,
            heartbeat: spec.heartbeat.clone(),
            format: spec.format.clone(),
            kafka: kafka.clone(),
            topic_prefix: kafka.topic_prefix(owner),
            checkpoint_topic: kafka.checkpoint_topic(owner),
            transactional_id: kafka.transactional_id(owner),
            secrets: self.worker_secrets(spec)?,
        })
    }

    /// All that a worker needs but for its way into PostgreSQL.
    pub fn worker_secrets(&self, spec: &PipelineSpec) -> Result<WorkerSecrets, SecretError> {
        let (kafka, registry) = (&spec.sink.kafka, spec.format.schema_registry.as_ref());
        let registry_tls = registry.and_then(|registry| registry.tls.as_ref());
        let registry_login = registry.and_then(|registry| registry.secret_ref.as_ref());
        let salt = |SecretKeyRef { name, key }: &SecretKeyRef| {
            Ok((format!("{name}/{key}"), Secret::new(self.open(name)?.require(&[key])?)))
        };
        Ok(WorkerSecrets {
            kafka_tls: kafka.tls.as_ref().map(|tls| self.client_tls(tls)).transpose()?,
            kafka_sasl: kafka.sasl.as_ref().map(|sasl| login(self.open(&sasl.secret_ref.name)?)).transpose()?,
            registry_tls: registry_tls.map(|tls| self.client_tls(tls)).transpose()?.unwrap_or_default(),
            registry_login: registry_login.map(|reference| login(self.open(&reference.name)?)).transpose()?,
            salts: spec.salts().map(salt).collect::<Result<_, _>>()?,
        })
    }
}

/// Strimzi's Secret has the user's name only inside `sasl.jaas.config`.
fn login(secret: Opened<'_>) -> Result<Credentials, SecretError> {
    let jaas = secret.get(&["sasl.jaas.config"])?;
    let in_jaas = jaas.and_then(|jaas| Some(jaas.split_once("username=\"")?.1.split_once('"')?.0));
    let user = secret.require(&["username", "user"]).or_else(|error| in_jaas.ok_or(error))?;
    Ok(Credentials { user: user.trim().to_owned(), password: Secret::new(secret.require(&["password"])?) })
}
