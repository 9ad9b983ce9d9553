//! The two things that the guard does to a slot.

use std::time::Duration;

use tailrace_postgres::{
    Client, Error, ErrorKind, SqlState, quote,
    wire::{Connection, Mode},
};
use tailrace_spec::runtime::PostgresEndpoint;
use tokio::time::{sleep, timeout};

use super::database::{APPLICATION_NAME, execute};

const DROP_TIMEOUT: Duration = Duration::from_secs(3);

/// Creating a logical slot logs the running transactions, which otherwise happens every 15 s, and such a record is the
/// only place that `restart_lsn` moves to. It is logged before the creation waits for writers, so the session's lock
/// timeout may cut the rest short.
pub async fn nudge(client: &Client) -> Result<(), Error> {
    const SQL: &str = "SELECT pg_drop_replication_slot(slot_name)
        FROM pg_create_logical_replication_slot('tailrace_nudge_' || pg_backend_pid(), 'pgoutput', temporary => true)";
    forgive(execute(client, SQL).await, &SqlState::LOCK_NOT_AVAILABLE)
}

pub async fn drop_slot(client: &Client, endpoint: &PostgresEndpoint, slot: &str) -> Result<(), Error> {
    let result = match execute(client, &format!("SELECT pg_drop_replication_slot({})", quote::literal(slot))).await {
        Err(error) if error.is(&SqlState::OBJECT_IN_USE) => evict(client, endpoint, slot).await,
        other => other,
    };
    forgive(result, &SqlState::UNDEFINED_OBJECT)
}

/// A consumer that reconnects wins any race after it was ended, so the drop queues first.
async fn evict(client: &Client, endpoint: &PostgresEndpoint, slot: &str) -> Result<(), Error> {
    let mut dropper = Connection::open(endpoint, APPLICATION_NAME, Mode::Replication).await?;
    let dropper_pid = dropper.process_id();
    let command = format!("DROP_REPLICATION_SLOT {} WAIT", quote::identifier(slot));
    let terminate = format!(
        "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots
         WHERE slot_name = {} AND active_pid <> {dropper_pid}",
        quote::literal(slot)
    );
    let keep_terminating = async {
        loop {
            sleep(Duration::from_millis(50)).await;
            if let Err(error) = execute(client, &terminate).await {
                break Err(error);
            }
        }
    };
    let race = async {
        tokio::select! {
            dropped = dropper.query(&command) => dropped.map(drop),
            failed = keep_terminating => failed,
        }
    };
    let stuck = || Err(Error::new(ErrorKind::Statement, "its consumer does not let go"));
    let result = timeout(DROP_TIMEOUT, race).await.unwrap_or_else(|_| stuck());
    if result.is_err() {
        // Left waiting, it would drop the slot whenever the consumer next pauses, whatever the cap is by then.
        execute(client, &format!("SELECT pg_terminate_backend({dropper_pid})")).await?;
    }
    result
}

fn forgive(result: Result<(), Error>, code: &SqlState) -> Result<(), Error> {
    result.or_else(|error| if error.is(code) { Ok(()) } else { Err(error) })
}
