//! The stated limits. `docs/limits.md` lists them for users.

/// Entries in `tables`. A pattern is one entry, however many tables it matches.
pub const TABLES: usize = 2000;
/// Columns in one list, which is also PostgreSQL's limit for a table.
pub const COLUMNS: usize = 1600;
/// Masks of one entry in `tables`.
pub const MASKS: usize = 500;
/// Patterns in one `except`.
pub const EXCEPTIONS: usize = 500;
/// Characters in a `where`, `filter` or `route`.
pub const EXPRESSION: usize = 8192;
/// Levels of nesting in a `filter` or `route`.
pub const EXPRESSION_DEPTH: u16 = 32;
/// Bytes in a PostgreSQL identifier.
pub const IDENTIFIER: usize = 63;
/// Characters in a table name or pattern, quotes included.
pub const TABLE_PATTERN: usize = 260;
/// Characters in a Kafka topic name.
pub const TOPIC: usize = 249;
/// Entries in any other list or map.
pub const ENTRIES: usize = 100;
/// Bytes in a manifest or connector file.
pub const FILE_BYTES: usize = 8 << 20;
