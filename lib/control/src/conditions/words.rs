//! Figures as messages spell them.

use std::time::Duration;

use jiff::Timestamp;
use tailrace_spec::ByteSize;

use crate::guard::OpenTransaction;

pub fn size(bytes: u64) -> String {
    ByteSize(bytes).readable()
}

pub fn span(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

pub fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M UTC").to_string()
}

/// Zero if `then` is ahead.
pub fn elapsed(then: Timestamp, now: Timestamp) -> Duration {
    now.duration_since(then).try_into().unwrap_or_default()
}

pub fn sentence(text: &str) -> String {
    format!("{}.", text.trim_end().trim_end_matches('.'))
}

/// Names the transaction and how to end it, up to a final full stop.
pub fn open_transaction(open: &OpenTransaction) -> String {
    let OpenTransaction { xid, role, database, .. } = open;
    let held = format!("of role {role} in database {database}, open for {}, holds it back", span(open.open_for));
    match open.pid {
        Some(pid) => format!("Transaction {xid} {held}. Finish it or end it (SELECT pg_terminate_backend({pid}))"),
        None => format!("Prepared transaction {xid} {held}. Commit it or roll it back (see pg_prepared_xacts)"),
    }
}

/// A message without its figures, to tell news from drift.
pub fn gist(message: &str) -> impl Iterator<Item = &str> {
    let is_unit = |word: &str| matches!(word.trim_end_matches(['.', ',']), "B" | "KiB" | "MiB" | "GiB" | "TiB");
    message.split(' ').filter(move |word| !word.contains(|c: char| c.is_ascii_digit()) && !is_unit(word))
}
