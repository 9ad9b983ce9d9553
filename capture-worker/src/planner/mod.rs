//! The I/O behind a table's plan: the catalog's types and keys, and the schema registry's ids.

mod catalog;
mod registry;
mod renames;

use tailrace_events::{Encoder, Settings, TablePlan, pgoutput::Relation};
use tailrace_spec::{
    Table,
    runtime::{Reason, WorkerConfig},
};
use tokio_postgres::Client;

use self::registry::SchemaRegistry;
use crate::fault::Fault;

pub struct Planner {
    settings: Settings,
    registry: Option<SchemaRegistry>,
}

impl Planner {
    pub fn new(config: &WorkerConfig) -> Result<Self, Fault> {
        let registry = config.format.schema_registry.as_ref();
        Ok(Self {
            registry: registry.map(|registry| SchemaRegistry::new(registry, &config.secrets)).transpose()?,
            settings: Settings {
                format: config.format.clone(),
                topic_prefix: config.topic_prefix.clone(),
                database: config.postgres.database.clone(),
                heartbeat_topic: config.heartbeat.topic.clone(),
                salts: config.secrets.salts.clone(),
            },
        })
    }

    pub fn encoder(&self) -> Encoder {
        Encoder::new(&self.settings)
    }

    /// `known_key` is the key's columns as last recorded, for when the catalog no longer describes `relation`.
    pub async fn plan(
        &mut self,
        sql: &Client,
        table: &Table,
        relation: &Relation,
        known_key: &[String],
    ) -> Result<TablePlan, Fault> {
        let catalog = catalog::describe(sql, relation).await?;
        let mut plan = TablePlan::new(&self.settings, table, relation, &catalog, known_key)
            .map_err(|problem| Fault::halt(Reason::TableRefused, problem))?;
        if let Some(registry) = &mut self.registry {
            // The topic may hold records of any earlier shape of the table.
            for subject in plan.subjects() {
                for version in registry.versions(&subject).await? {
                    plan.learn_schema(version.id, &version.schema);
                }
            }
        }
        Ok(plan)
    }

    /// Gets ids for the schemas that the encoder's last call lacked.
    pub async fn register(&mut self, encoder: &mut Encoder, mut plan: Option<&mut TablePlan>) -> Result<(), Fault> {
        let Some(registry) = &self.registry else {
            return Err(Fault::halt(
                Reason::SchemaIncompatible,
                "Avro needs a schema registry. Set format.schemaRegistry.",
            ));
        };
        for registration in encoder.take_unregistered() {
            let id = registry.id(&registration.subject, registration.schema()).await?;
            if let Some(plan) = &mut plan {
                plan.learn_schema(id, registration.schema());
            }
            encoder.registered(registration, id);
        }
        Ok(())
    }
}
