//! `tailrace import`: from a Debezium connector to a pipeline that gives the same topics and records.
//!
//! Each step takes the properties that it understands from the [`Ledger`]. Whatever is left at the end is reported,
//! so a property cannot be dropped silently.

mod columns;
mod connector;
mod format;
mod ledger;
mod not_needed;
mod outbox;
mod patterns;
mod routing;
mod sink;
mod source;
mod tables;
#[cfg(test)]
mod tests;
mod transforms;

use std::{path::PathBuf, process::ExitCode};

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tailrace_crds::{API_VERSION, manifest, yaml};
use tailrace_spec::WalCap;

use self::{connector::Connector, ledger::Ledger, tables::Tables};
use crate::output;

#[derive(clap::Args)]
pub struct Options {
    /// The connector: JSON, a .properties file or a Strimzi KafkaConnector; - is standard input
    file: PathBuf,
    /// Adopt the connector's slot and publication, and go on from there with no snapshot
    #[arg(long)]
    take_over: bool,
    /// The most WAL that the slot may retain, such as 50Gi [default: Unlimited, as under Debezium]
    #[arg(long, value_name = "SIZE")]
    wal_cap: Option<WalCap>,
    /// The brokers, which a connector takes from its Connect worker
    #[arg(long, env = "KAFKA_BOOTSTRAP", value_name = "HOST:PORT,...")]
    bootstrap_servers: Option<String>,
    /// Set a property, such as a converter of the Connect worker's; an empty value removes it; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The pipeline's name [default: the connector's]
    #[arg(long)]
    name: Option<String>,
    /// The pipeline's namespace
    #[arg(short, long)]
    namespace: Option<String>,
}

/// The pipeline as it takes shape.
struct Draft {
    name: String,
    take_over: bool,
    ledger: Ledger,
    spec: Value,
    tables: Tables,
}

struct Imported {
    manifest: String,
    unsupported: Vec<String>,
}

pub fn execute(options: &Options) -> anyhow::Result<ExitCode> {
    let text = manifest::read_text(&options.file)?;
    let imported = import(&text, options).with_context(|| options.file.display().to_string())?;
    output::print(&imported.manifest)?;
    for line in &imported.unsupported {
        eprintln!("unsupported: {line}");
    }
    Ok(if imported.unsupported.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn import(text: &str, options: &Options) -> anyhow::Result<Imported> {
    let Connector { mut properties, namespace } = connector::read(text)?;
    for setting in &options.set {
        let (key, value) = setting.split_once('=').context("--set takes KEY=VALUE")?;
        properties.insert(key.into(), value.into());
    }
    let mut ledger = Ledger::new(properties);
    let class = ledger.take("connector.class").context("not a connector's configuration: it has no connector.class")?;
    ensure!(!class.starts_with('"'), "in a .properties file, quotes are part of a value; remove them");
    ensure!(class.ends_with("PostgresConnector"), "{class} is not Debezium's PostgreSQL connector");
    // The first is from Debezium 2 on.
    let prefix = ledger.take_any(&["topic.prefix", "database.server.name"]);
    let prefix = prefix.context("topic.prefix is missing or a placeholder; give it with --set topic.prefix=NAME")?;
    let connector = ledger.take("name").unwrap_or_else(|| prefix.clone());
    let name = options.name.clone().unwrap_or_else(|| object_name(&connector));

    let tables = Tables::selected(&mut ledger, &prefix);
    let spec = json!({ "source": {}, "tables": [] });
    let mut draft = Draft { name, take_over: options.take_over, ledger, spec, tables };
    source::connection(&mut draft);
    source::stream(&mut draft, options.wal_cap);
    columns::translate(&mut draft);
    format::translate(&mut draft);
    transforms::translate(&mut draft);
    format::converters(&mut draft);
    sink::translate(&mut draft, &prefix, options.bootstrap_servers.as_deref());
    draft.finish(options.namespace.clone().or(namespace))
}

impl Draft {
    fn finish(mut self, namespace: Option<String>) -> anyhow::Result<Imported> {
        self.spec["tables"] = self.tables.entries();
        let (comments, unsupported) = self.ledger.close();
        if !unsupported.is_empty() {
            self.spec["suspend"] = true.into();
        }
        // Deleting a pipeline drops its slot, so Argo CD has to ask first.
        let annotations = json!({ "argocd.argoproj.io/sync-options": "Prune=confirm,Delete=confirm" });
        let mut metadata = json!({ "name": self.name });
        if let Some(namespace) = namespace {
            metadata["namespace"] = namespace.into();
        }
        metadata["annotations"] = annotations;
        let pipeline =
            json!({ "apiVersion": API_VERSION, "kind": "CdcPipeline", "metadata": metadata, "spec": self.spec });
        let manifest = comments + &yaml::write(&pipeline);
        manifest::parse("result", &manifest).context("its settings make no valid pipeline")?;
        Ok(Imported { manifest, unsupported })
    }

    /// A reference to a Secret that the user has to create, and a note of what goes into it.
    fn secret(&mut self, suffix: &str, contents: &str) -> Value {
        let name = format!("{}-{suffix}", self.name);
        self.ledger.note(format!("Create the Secret {name} with {contents}."));
        json!({ "name": name })
    }
}

fn object_name(connector: &str) -> String {
    let lower = connector.to_ascii_lowercase();
    let words: Vec<_> = lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "imported".into() } else { words.join("-") }
}
