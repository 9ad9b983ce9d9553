//! Groups any number of entries by key in bounded memory, by way of a scratch file.

use std::{fs::File, hash::BuildHasher, io, os::unix::fs::FileExt};

use foldhash::{HashMap, quality::RandomState};

const BUCKETS: usize = 128;
const BLOCK_BYTES: usize = 8 << 10;
/// A bucket whose keys and their states take more than this is split again.
const MOST_BYTES: usize = if cfg!(test) { 10_000 } else { 4 << 20 };

/// The offset and length of a block in the file, or zeros for none. Each block ends in the link to its bucket's next,
/// so that memory does not grow with the file.
type Link = [[u8; 8]; 2];

#[derive(Clone, Default)]
struct Bucket {
    first: Link,
    /// Where the last block's link is.
    last_link: Option<u64>,
    open: Vec<u8>,
}

pub struct Spill {
    /// Made at the first full block. It has no name, so it goes with the process.
    file: Option<File>,
    length: u64,
    buckets: Vec<Bucket>,
    hasher: RandomState,
}

impl Default for Spill {
    fn default() -> Self {
        Self { file: None, length: 0, buckets: vec![Bucket::default(); BUCKETS], hasher: RandomState::default() }
    }
}

impl Spill {
    /// The bytes that it holds in memory.
    pub fn buffered(&self) -> usize {
        self.buckets.iter().map(|bucket| bucket.open.capacity()).sum()
    }

    pub fn push(&mut self, key: &[u8], payload: &[u8]) -> io::Result<()> {
        let bucket = &mut self.buckets[self.hasher.hash_one(key) as usize % BUCKETS];
        for part in [key, payload] {
            bucket.open.extend((part.len() as u32).to_le_bytes());
            bucket.open.extend(part);
        }
        if bucket.open.len() >= BLOCK_BYTES {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile()?),
            };
            bucket.open.extend(Link::default().as_flattened());
            file.write_all_at(&bucket.open, self.length)?;
            let link = [self.length, bucket.open.len() as u64].map(u64::to_le_bytes);
            self.length += bucket.open.len() as u64;
            match bucket.last_link.replace(self.length - size_of::<Link>() as u64) {
                Some(offset) => file.write_all_at(link.as_flattened(), offset)?,
                None => bucket.first = link,
            }
            bucket.open.clear();
        }
        Ok(())
    }

    /// Folds each key's payloads in the order of their pushing, and yields the keys a share at a time.
    pub fn fold<S: Default>(self, step: impl Fn(&mut S, &[u8])) -> impl Iterator<Item = io::Result<Groups<S>>> {
        let mut spills = vec![self];
        std::iter::from_fn(move || next_groups(&mut spills, &step).transpose())
    }

    /// Stops early, with false, when `visit` returns false.
    fn read(&self, bucket: &Bucket, mut visit: impl FnMut(&[u8], &[u8]) -> io::Result<bool>) -> io::Result<bool> {
        let mut entries = |mut block: &[u8]| {
            while let Some((key, payload)) = take_part(&mut block).zip(take_part(&mut block)) {
                if !visit(key, payload)? {
                    return Ok(false);
                }
            }
            Ok(true)
        };
        let (mut block, mut next) = (Vec::new(), bucket.first);
        while let (Some(file), [offset, length @ (1..)]) = (&self.file, next.map(u64::from_le_bytes)) {
            block.resize(length as usize, 0);
            file.read_exact_at(&mut block, offset)?;
            let (body, link) = block.split_at(block.len() - size_of::<Link>());
            next.as_flattened_mut().copy_from_slice(link);
            if !entries(body)? {
                return Ok(false);
            }
        }
        entries(&bucket.open)
    }
}

pub type Groups<S> = HashMap<Box<[u8]>, S>;

fn next_groups<S: Default>(spills: &mut Vec<Spill>, step: &impl Fn(&mut S, &[u8])) -> io::Result<Option<Groups<S>>> {
    while let Some(spill) = spills.last_mut() {
        let Some(bucket) = spill.buckets.pop() else {
            spills.pop();
            continue;
        };
        let (mut groups, mut bytes) = (Groups::default(), 0);
        let fits = spill.read(&bucket, |key, payload| {
            match groups.get_mut(key) {
                Some(state) => step(state, payload),
                None => {
                    // A state may keep its first payload, and a map has room to spare.
                    bytes += key.len() + 2 * (payload.len() + size_of::<(Box<[u8]>, S)>());
                    step(groups.entry(key.into()).or_default(), payload);
                }
            }
            Ok(bytes <= MOST_BYTES || groups.len() == 1)
        })?;
        if fits {
            return Ok(Some(groups));
        }
        let mut finer = Spill::default();
        spill.read(&bucket, |key, payload| finer.push(key, payload).map(|()| true))?;
        spills.push(finer);
    }
    Ok(None)
}

fn take_part<'a>(block: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u32::from_le_bytes(*block.split_off(..4)?.first_chunk()?);
    block.split_off(..length as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_comes_once_with_its_payloads_in_order() {
        let mut spill = Spill::default();
        for round in 0..3u8 {
            for key in 0..3000u32 {
                spill.push(&key.to_be_bytes(), &[round; 500]).unwrap();
            }
        }
        assert!(spill.length > 0);
        let mut keys = Vec::new();
        for groups in spill.fold(|rounds: &mut Vec<u8>, payload| rounds.push(payload[499])) {
            let groups = groups.unwrap();
            assert!(groups.len() * 1000 <= MOST_BYTES);
            assert!(groups.values().all(|rounds| rounds == &[0, 1, 2]));
            keys.extend(groups.into_keys());
        }
        keys.sort();
        assert_eq!(keys, (0..3000u32).map(|key| key.to_be_bytes().into()).collect::<Vec<Box<[u8]>>>());
    }
}
