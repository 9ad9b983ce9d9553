//! The fields of the three kinds.

mod format;
mod guard;
mod outbox;
mod pipeline;
mod publication;
mod references;
mod sink;
mod slot;
mod source;
mod table;
mod worker;

pub use format::*;
pub use guard::*;
pub use outbox::*;
pub use pipeline::*;
pub use publication::*;
pub use references::*;
pub use sink::*;
pub use slot::*;
pub use source::*;
pub use table::*;
pub use worker::*;
