//! The keys that the stream has changed, for as long as some chunk's snapshot may not see the change.

use foldhash::{HashMap, HashSet};
use tailrace_postgres::Visibility;

const MOST_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Window {
    changes: Vec<(u32, Box<[u8]>)>,
    bytes: usize,
    /// The last snapshot that arrived. Any that is taken from now on sees at least as much.
    latest: Option<Visibility>,
    /// For each chunk that is out, its snapshot or an earlier one.
    chunks: HashMap<u64, Option<Visibility>>,
}

impl Window {
    pub fn issue(&mut self, chunk: u64) {
        self.chunks.insert(chunk, self.latest.clone());
    }

    pub fn arrive(&mut self, chunk: u64, snapshot: &Visibility) {
        self.latest = Some(snapshot.clone());
        self.chunks.insert(chunk, self.latest.clone());
    }

    /// Takes a snapshot from before the first chunk, so that a long wait does not fill the window.
    pub fn raise_floor(&mut self, snapshot: &Visibility) {
        self.latest = Some(snapshot.clone());
        self.prune();
    }

    pub fn retire(&mut self, chunk: u64) {
        self.chunks.remove(&chunk);
        self.prune();
    }

    fn prune(&mut self) {
        let mut changes = std::mem::take(&mut self.changes);
        changes.retain(|(xid, _)| self.matters(*xid));
        self.bytes = changes.iter().map(|(_, key)| cost(key)).sum();
        self.changes = changes;
    }

    pub fn matters(&self, xid: u32) -> bool {
        self.chunks.values().chain([&self.latest]).any(|snapshot| snapshot.as_ref().is_none_or(|s| !s.sees(xid)))
    }

    /// Returns false when there are too many, and the chunks that are out have to be read again.
    pub fn record(&mut self, xid: u32, key: Vec<u8>) -> bool {
        self.bytes += cost(&key);
        self.changes.push((xid, key.into()));
        self.bytes <= MOST_BYTES
    }

    pub fn changed_behind(&self, snapshot: &Visibility) -> HashSet<&[u8]> {
        self.changes.iter().filter(|(xid, _)| !snapshot.sees(*xid)).map(|(_, key)| &**key).collect()
    }
}

fn cost(key: &[u8]) -> usize {
    key.len() + 40
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_for_one_writer_keeps_only_what_is_still_invisible() {
        let mut window = Window::default();
        for xid in 10..200_000 {
            assert!(window.record(xid, b"k".into()));
            if xid % 1000 == 999 {
                window.raise_floor(&format!("10:{}:10", xid + 1).parse().unwrap());
            }
        }
        assert_eq!(window.changes.len(), 1);
    }

    #[test]
    fn a_change_is_kept_for_a_slow_chunk_that_a_later_one_overtook() {
        let (early, late): (Visibility, Visibility) = ("10:10:".parse().unwrap(), "20:20:".parse().unwrap());
        let mut window = Window::default();
        window.issue(1);
        window.issue(2);
        window.record(15, b"k".into());
        window.arrive(2, &late);
        assert!(window.changed_behind(&late).is_empty());
        window.retire(2);
        window.arrive(1, &early);
        assert!(window.changed_behind(&early).contains(&b"k"[..]));
        window.issue(3);
        window.retire(1);
        window.arrive(3, &late);
        window.retire(3);
        assert!(window.changes.is_empty() && !window.matters(15) && window.matters(20));
    }
}
