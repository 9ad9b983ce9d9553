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

/// A primary key's columns, as the checkpoint has them.
#[derive(Clone, Copy)]
pub enum PrimaryKey<'a> {
    /// Serves when the catalog no longer describes the relation.
    Recorded(&'a [String]),
    /// Takes the place of the catalog's.
    Former(&'a [String]),
}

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

    pub async fn plan(
        &mut self,
        sql: &Client,
        table: &Table,
        relation: &Relation,
        key: PrimaryKey<'_>,
    ) -> Result<TablePlan, Fault> {
        let mut catalog = catalog::describe(sql, relation).await?;
        let (PrimaryKey::Recorded(known_key) | PrimaryKey::Former(known_key)) = key;
        if let (PrimaryKey::Former(columns), Some(keys)) = (key, &mut catalog.keys) {
            (keys.primary, keys.primary_deferrable) = (columns.to_vec(), false);
        }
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
