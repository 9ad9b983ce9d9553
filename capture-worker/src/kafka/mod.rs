//! Everything that talks to Kafka. Calls block, so they run on threads of their own.

mod acls;
mod link;
mod native;
mod reader;
mod settings;
mod topics;
mod writer;

pub use acls::{Acl, acls};
pub use link::Link;
pub use reader::{Isolation, Reader};
pub use topics::{Purpose, ensure_topics};
pub use writer::{Refusal, Writer};
