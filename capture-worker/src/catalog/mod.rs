//! What the worker reads from PostgreSQL's catalog.

mod layout;
mod lookups;
mod survey;

pub use layout::{Layout, WITH_EXTENSIONS};
pub use lookups::{column_names, flushed, partition_root, was_written, watermark};
pub use survey::{Details, Member, Publication, Stray, Survey, Surveyor};
