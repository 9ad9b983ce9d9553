//! A runtime that outlives every test, and keeps going while a test blocks its own.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

pub(crate) static BACKGROUND: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).enable_all().build().expect("a runtime"));

/// Runs `work` on one of the runtime's threads, which last as long as the process.
pub(crate) fn on_lasting_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let (sender, receiver) = std::sync::mpsc::channel();
    BACKGROUND.spawn(async move { sender.send(work()) });
    receiver.recv().expect("the work finished")
}

pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
