//! Names of things in PostgreSQL and Kafka, as types, so that an unquoted identifier cannot reach SQL.

mod owner;
mod slot_name;
mod table_name;
mod table_pattern;

pub use owner::Owner;
pub(crate) use owner::digest;
pub use slot_name::SlotName;
pub use table_name::TableName;
pub use table_pattern::TablePattern;
