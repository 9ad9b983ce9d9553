//! Waiting for a state.

use std::time::{Duration, Instant};

use tokio::time::{sleep, timeout};

pub(crate) fn patience() -> Duration {
    Duration::from_secs(crate::size(120, 1800))
}

/// Repeats `check` until it succeeds, and panics with its last error if it never does.
pub async fn eventually<T>(what: &str, check: impl AsyncFnMut() -> anyhow::Result<T>) -> T {
    eventually_within(patience(), what, check).await
}

/// [`eventually`], with a limit of the caller's.
pub async fn eventually_within<T>(limit: Duration, what: &str, mut check: impl AsyncFnMut() -> anyhow::Result<T>) -> T {
    let deadline = Instant::now() + limit;
    let mut pause = Duration::from_millis(20);
    let mut last = anyhow::anyhow!("the check never returned");
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        match timeout(left, check()).await {
            Ok(Ok(value)) => return value,
            Ok(Err(error)) => last = error,
            Err(_) => break,
        }
        sleep(pause).await;
        pause = pause.mul_f32(1.5).min(Duration::from_millis(500));
    }
    panic!("waited {limit:?} for {what}: {last:#}")
}
