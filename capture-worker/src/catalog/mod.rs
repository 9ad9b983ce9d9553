//! What the worker reads from PostgreSQL's catalog.

mod layout;
mod lookups;
mod survey;

pub use layout::{Layout, WITH_EXTENSIONS};
pub use lookups::{column_names, flushed, partition_root, primary_key, prompt_flush, snapshot, was_written, watermark};
#[cfg(test)]
pub use survey::Stray;
pub use survey::{Details, Member, Publication, Survey, Surveyor};
