//! Getting to a resource's database, to provision it or to drop what was provisioned.

mod access;
mod pool;
mod removal;
mod tasks;

pub use access::{MOVE_TO, discard_access};
pub use pool::{Pool, Session};
pub use removal::Leftovers;
pub use tasks::{Advice, Memory};
