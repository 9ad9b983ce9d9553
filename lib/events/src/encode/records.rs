//! The records that one call produced, in buffers that the next call reuses.

use std::ops::Range;

use super::KEPT_BYTES;
use crate::EncodeError;

pub(super) type Span = Range<usize>;

#[derive(Debug, Default)]
pub struct Records {
    /// Keys, values and the values of headers.
    pub(super) bytes: Vec<u8>,
    /// Topics and the names of headers.
    names: String,
    headers: Vec<(Span, Option<Span>)>,
    entries: Vec<Entry>,
}

/// A record, as spans of the buffers.
#[derive(Clone, Debug, Default)]
pub(super) struct Entry {
    pub topic: Span,
    pub compacted: bool,
    pub every_partition: bool,
    pub partition: Option<i32>,
    pub timestamp_ms: Option<i64>,
    pub key: Option<Span>,
    pub value: Option<Span>,
    pub headers: Span,
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub topic: &'a str,
    /// How to create the topic.
    pub compacted: bool,
    /// A truncate, of which each partition needs a copy.
    pub every_partition: bool,
    /// Unset leaves it to the key.
    pub partition: Option<i32>,
    pub timestamp_ms: Option<i64>,
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    headers: &'a [(Span, Option<Span>)],
    records: &'a Records,
}

impl<'a> Record<'a> {
    pub fn headers(&self) -> impl Iterator<Item = (&'a str, Option<&'a [u8]>)> + use<'a> {
        let records = self.records;
        self.headers.iter().map(|(name, value)| (&records.names[name.clone()], records.slice(value)))
    }
}

impl Records {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = Record<'_>> {
        self.entries.iter().map(|entry| Record {
            topic: &self.names[entry.topic.clone()],
            compacted: entry.compacted,
            every_partition: entry.every_partition,
            partition: entry.partition,
            timestamp_ms: entry.timestamp_ms,
            key: self.slice(&entry.key),
            value: self.slice(&entry.value),
            headers: &self.headers[entry.headers.clone()],
            records: self,
        })
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_BYTES);
        self.names.clear();
        self.headers.clear();
        self.entries.clear();
    }

    fn slice(&self, span: &Option<Span>) -> Option<&[u8]> {
        span.clone().map(|span| &self.bytes[span])
    }

    /// Starts a record. Its headers are those added before the next one starts.
    pub(super) fn start(&mut self, topic: &str) -> Entry {
        Entry { topic: self.name(topic), headers: self.headers.len()..self.headers.len(), ..Entry::default() }
    }

    #[inline]
    pub(super) fn write(
        &mut self,
        write: impl FnOnce(&mut Vec<u8>) -> Result<(), EncodeError>,
    ) -> Result<Option<Span>, EncodeError> {
        let start = self.bytes.len();
        write(&mut self.bytes)?;
        Ok(Some(start..self.bytes.len()))
    }

    /// `write` returns false for a null.
    pub(super) fn header(
        &mut self,
        name: &str,
        write: impl FnOnce(&mut Vec<u8>) -> Result<bool, EncodeError>,
    ) -> Result<(), EncodeError> {
        let (name, start) = (self.name(name), self.bytes.len());
        let present = write(&mut self.bytes)?;
        self.headers.push((name, present.then_some(start..self.bytes.len())));
        Ok(())
    }

    pub(super) fn push(&mut self, mut entry: Entry) {
        entry.headers.end = self.headers.len();
        self.entries.push(entry);
    }

    fn name(&mut self, name: &str) -> Span {
        self.names.push_str(name);
        self.names.len() - name.len()..self.names.len()
    }
}
