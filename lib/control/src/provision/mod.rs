//! The objects that Tailrace keeps in PostgreSQL. They are made in the order role, publication, slot, and dropped in
//! the reverse one.

mod grants;
mod identity;
mod mark;
mod members;
mod password;
mod publication;
mod role;
mod scratch;
mod slot;
mod slot_mark;

pub use grants::Reader;
pub(crate) use mark::is_marked;
pub use password::{PasswordCheck, new_password};
pub use publication::{DropPublication, Publication, PublicationState};
pub use role::{DropRole, Role};
pub use scratch::{DropScratchPublications, ScratchPublication};
pub use slot::{DropSlot, Slot, SlotState};
