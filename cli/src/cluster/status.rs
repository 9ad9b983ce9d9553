use std::{collections::BTreeMap, pin::pin};

use anyhow::Context;
use console::Term;
use futures::StreamExt;
use jiff::Timestamp;
use kube::{
    Api, ResourceExt,
    runtime::{WatchStreamExt, watcher, watcher::Event},
};
use serde_json::Value;
use tailrace_crds::CdcPipeline;

use super::{Target, describe, target};
use crate::output::{self, Output};

#[derive(clap::Args)]
pub struct Options {
    /// The pipeline to show in depth
    name: Option<String>,
    /// Show the pipelines of every namespace
    #[arg(short = 'A', long, conflicts_with = "name")]
    all_namespaces: bool,
    /// Show each change until interrupted
    #[arg(short, long)]
    watch: bool,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    target: Target,
}

pub async fn show(options: Options) -> anyhow::Result<()> {
    let client = options.target.client().await?;
    let api = if options.all_namespaces { Api::all(client.clone()) } else { Api::default_namespaced(client.clone()) };
    let pipelines = match &options.name {
        Some(name) => vec![target::pipeline(&client, name).await?],
        None => target::answer(api.list(&Default::default())).await?.items,
    };
    if options.watch {
        watch(api, &options).await
    } else if pipelines.is_empty() && !options.output.is_json() {
        let place = if options.all_namespaces { "any namespace" } else { client.default_namespace() };
        eprintln!("No pipelines in {place}.");
        Ok(())
    } else {
        output::print(render(&pipelines.iter().collect::<Vec<_>>(), &options)?)
    }
}

async fn watch(api: Api<CdcPipeline>, options: &Options) -> anyhow::Result<()> {
    let only = options.name.as_ref().map(|name| format!("metadata.name={name}"));
    let config = watcher::Config { field_selector: only, ..watcher::Config::default() };
    let mut events = pin!(watcher(api, config).default_backoff());
    let (mut pipelines, mut shown, terminal) = (BTreeMap::new(), String::new(), Term::stdout());
    while let Some(event) = events.next().await {
        let key = |pipeline: &CdcPipeline| (pipeline.namespace(), pipeline.name_any());
        let listing = matches!(event, Ok(Event::Init | Event::InitApply(_)));
        match event {
            Ok(Event::Init) => pipelines.clear(),
            Ok(Event::InitApply(pipeline) | Event::Apply(pipeline)) => drop(pipelines.insert(key(&pipeline), pipeline)),
            Ok(Event::Delete(pipeline)) => drop(pipelines.remove(&key(&pipeline))),
            Ok(Event::InitDone) => {}
            Err(error) => eprintln!("What is shown may be out of date: {error}"),
        }
        if listing {
            continue;
        }
        let text = render(&pipelines.values().collect::<Vec<_>>(), options)?;
        if text != shown {
            if terminal.is_term() && !options.output.is_json() {
                terminal.clear_screen()?;
            }
            output::print(&text)?;
            shown = text;
        }
    }
    Ok(())
}

fn render(pipelines: &[&CdcPipeline], options: &Options) -> anyhow::Result<String> {
    let one = options.name.as_ref().map(|name| pipelines.first().with_context(|| format!("{name} has been deleted")));
    let json = match (one.transpose()?, options.output.is_json()) {
        (Some(pipeline), false) => return Ok(describe::in_depth(pipeline, Timestamp::now())),
        (None, false) => return Ok(describe::at_a_glance(pipelines, options.all_namespaces, Timestamp::now())),
        (Some(pipeline), true) => describe::json(pipeline),
        (None, true) => pipelines.iter().copied().map(describe::json).collect::<Value>(),
    };
    Ok(if options.watch { json.to_string() } else { format!("{json:#}") })
}
