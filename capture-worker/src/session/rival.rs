//! A clone of the server holds all that the checkpoint asks for until production writes again, just as a server that
//! has moved does. What tells them apart is whether production's worker is still there.

use std::time::Duration;

use tailrace_spec::runtime::{Reason, WorkerConfig};
use tokio::time::{Instant, sleep};

use crate::{
    checkpoint::{CheckpointReader, Head},
    fault::Fault,
};

/// For a heartbeat to travel from the server to the checkpoint.
const MARGIN: Duration = Duration::from_secs(5);

/// Watches the checkpoint for as long as a live worker can leave it alone, and halts if `head`'s server moves it.
pub async fn rule_out(config: &WorkerConfig, checkpoints: &CheckpointReader, head: &Head) -> Result<(), Fault> {
    let address = &head.server.address;
    let deadline = Instant::now() + config.heartbeat.interval.get() + MARGIN;
    tracing::info!("The checkpoint comes from {address}. Making sure that nobody delivers from there any more.");
    while Instant::now() < deadline {
        sleep(Duration::from_secs(1)).await;
        if checkpoints.peek()?.is_some_and(|now| now.head.server == head.server && now.head.as_of > head.as_of) {
            let message = format!(
                "Another worker is delivering from {address} to these topics, and this one reads {}. If this database \
                 is a copy, such as staging, give the pipeline a topicPrefix of its own; otherwise stop that worker.",
                config.postgres
            );
            return Err(Fault::halt(Reason::CheckpointConflict, message));
        }
    }
    Ok(())
}
