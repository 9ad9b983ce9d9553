//! Decides whether the stream can go on from a checkpoint, and what has to be read again. Nothing here does I/O.

mod gap;
mod review;

pub use gap::{Evidence, Gap, Scope, find_gap, follow_timeline};
pub use review::{Review, declared_name};
