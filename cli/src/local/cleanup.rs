use std::{process::ExitCode, time::Duration};

use anyhow::bail;
use tailrace_control::{Applied, DropPublication, DropRole, DropScratchPublications, Task};
use tailrace_spec::DeletionPolicy;
use tokio::time::{Instant, sleep};

use super::{
    databases::Databases,
    project::{Input, Slot},
};

/// How long the server gets to notice that a consumer has just ended.
const LINGER: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    input: Input,
    /// Also end a consumer that is still connected, and drop what has `deletionPolicy: Retain`
    #[arg(long)]
    force: bool,
}

pub async fn cleanup(Arguments { input, force }: Arguments) -> anyhow::Result<ExitCode> {
    let project = input.load()?;
    let mut databases = Databases::default();
    let goes = |retained: bool, what: String| {
        if retained && !force {
            println!("{what} stays, since it has deletionPolicy: Retain. --force drops it.");
        }
        force || !retained
    };
    let slots = Vec::from_iter(project.slots.iter().filter(|it| goes(it.is_retained(), format!("Slot {}", it.name))));
    for slot in slots.iter().filter(|_| !force) {
        await_idle(&mut databases, slot).await?;
    }

    let mut changes = 0;
    for slot in slots {
        changes += report(databases.apply(&slot.admin, slot.removal()).await)?;
    }
    for publication in &project.publications {
        let (owner, name) = (&publication.owner, &publication.name);
        if goes(publication.is_retained(), format!("Publication {name}")) {
            changes += report(databases.apply(&publication.admin, DropPublication { owner, name }).await)?;
        }
    }
    for pipeline in &project.pipelines {
        let (owner, admin) = (&pipeline.owner, &pipeline.admin);
        changes += report(databases.apply(admin, DropScratchPublications { owner }).await)?;
        if force || pipeline.spec.deletion_policy == DeletionPolicy::Delete {
            changes += report(databases.apply(admin, DropRole { owner, name: &owner.role_name() }).await)?;
        }
    }
    if changes == 0 {
        println!("Nothing to drop.");
    } else if !project.pipelines.is_empty() {
        println!("Topics and checkpoints stay. To run the file again, pass --resnapshot.");
    }
    Ok(ExitCode::SUCCESS)
}

async fn await_idle(databases: &mut Databases, slot: &Slot) -> anyhow::Result<()> {
    let db = databases.get(&slot.admin).await?;
    let ours = slot.task(None).plan(db).await?.state.is_some_and(|state| state.created_at.is_some());
    let deadline = Instant::now() + LINGER;
    while let Some(pid) = db.slot(&slot.name).await?.and_then(|it| it.active_pid).filter(|_| ours) {
        if Instant::now() > deadline {
            bail!("Slot {} is in use by process {pid}. Stop its consumer first, or pass --force.", slot.name);
        }
        sleep(Duration::from_millis(200)).await;
    }
    Ok(())
}

fn report(applied: Applied<()>) -> anyhow::Result<usize> {
    applied.changes.iter().for_each(|change| println!("{}", change.summary));
    applied.warnings.iter().for_each(|warning| println!("{warning}"));
    applied.problem.map_or(Ok(applied.changes.len()), |problem| Err(problem.into()))
}
