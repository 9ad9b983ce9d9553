//! Spares a read the wait for WAL that holds no commit.
//!
//! Reading a table writes WAL of its own, such as hint bits, and a quiet server takes 200 ms to flush it. But equal
//! snapshots see the same commits, so the watermark of the first serves them all.

use std::sync::{Mutex, PoisonError};

use tailrace_postgres::{Client, Visibility};
use tailrace_spec::runtime::Lsn;

use crate::{catalog, fault::Fault};

#[derive(Default)]
pub struct Watermarks {
    latest: Mutex<Option<(Visibility, Lsn)>>,
}

impl Watermarks {
    /// The lowest position known to be past every commit that `snapshot` sees. `read` is one.
    pub fn lowest(&self, snapshot: &Visibility, read: Lsn) -> Lsn {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let known = latest.take().filter(|(seen, _)| seen == snapshot).map_or(read, |(_, known)| known.min(read));
        latest.insert((snapshot.clone(), known)).1
    }

    /// Gets the WAL flushed. That takes a commit, whose own watermark is noted while the flush still covers it.
    pub async fn flush(&self, sql: &Client) -> Result<(), Fault> {
        catalog::prompt_flush(sql).await?;
        let (snapshot, watermark) = catalog::snapshot(sql).await?;
        self.lowest(&snapshot, watermark);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watermark_serves_only_until_another_transaction_ends() {
        let watermarks = Watermarks::default();
        let lowest = |snapshot: &str, read| watermarks.lowest(&snapshot.parse().unwrap(), Lsn(read)).0;
        assert_eq!([lowest("5:9:5", 100), lowest("5:9:5", 200)], [100, 100]);
        assert_eq!([lowest("9:9:", 300), lowest("10:10:", 400), lowest("10:10:", 350)], [300, 400, 350]);
    }
}
