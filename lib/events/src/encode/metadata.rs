//! What an event says besides its row, field by field: for flat records, their headers, and CEL's `source`.

use super::{Change, SourceBlock, source::VERSION, transaction::Block};
use crate::wire::{Kind, Wire, push_integer};

/// One of the events that a change gives: a change of key gives two.
#[derive(Clone, Copy)]
pub(crate) struct Event<'a> {
    pub op: &'static str,
    pub change: &'a Change<'a>,
    pub source: &'a SourceBlock,
    pub(super) block: Option<Block>,
}

impl Event<'_> {
    pub(super) fn source_time_us(&self) -> i64 {
        self.change.transaction.map_or(self.change.now_us, |transaction| transaction.time_us)
    }

    pub(super) fn is_snapshot(&self) -> bool {
        self.op == "r"
    }

    /// `["previous commit","lsn"]`, with `quote` for each quotation mark.
    #[inline]
    pub(super) fn push_sequence(&self, out: &mut Vec<u8>, quote: &[u8]) {
        for (opening, lsn) in [(b'[', self.change.previous_commit.map(|lsn| lsn.0)), (b',', Some(self.change.lsn))] {
            out.push(opening);
            match lsn {
                None => out.extend_from_slice(b"null"),
                Some(lsn) => {
                    out.extend_from_slice(quote);
                    push_integer(out, lsn);
                    out.extend_from_slice(quote);
                }
            }
        }
        out.push(b']');
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Metadata {
    Op,
    /// When the event was made, in this many nanoseconds.
    Time(i64),
    Version,
    Connector,
    Name,
    /// When the change was committed, in this many nanoseconds.
    SourceTime(i64),
    Snapshot,
    Database,
    Sequence,
    Schema,
    Table,
    Xid,
    Lsn,
    /// Fields of Debezium's that are always null.
    NullInteger,
    NullText,
    TransactionId,
    TotalOrder,
    CollectionOrder,
}

pub(crate) enum Scalar<'a> {
    Null,
    Integer(i64),
    Text(&'a [u8]),
}

impl Scalar<'_> {
    pub(super) fn write_optional<W: Wire>(&self, out: &mut Vec<u8>) {
        match self {
            Self::Null => W::null(out),
            Self::Integer(number) => W::optional_integer(out, Some(*number)),
            Self::Text(text) => {
                W::present(out);
                W::string(out, text);
            }
        }
    }
}

impl Metadata {
    const ENVELOPE: &[(&str, Self)] =
        &[("op", Self::Op), ("ts_ms", Self::Time(1_000_000)), ("ts_us", Self::Time(1000)), ("ts_ns", Self::Time(1))];

    /// In the order of the `source` block.
    pub const SOURCE: &[(&str, Self)] = &[
        ("version", Self::Version),
        ("connector", Self::Connector),
        ("name", Self::Name),
        ("ts_ms", Self::SourceTime(1_000_000)),
        ("snapshot", Self::Snapshot),
        ("db", Self::Database),
        ("sequence", Self::Sequence),
        ("ts_us", Self::SourceTime(1000)),
        ("ts_ns", Self::SourceTime(1)),
        ("schema", Self::Schema),
        ("table", Self::Table),
        ("txId", Self::Xid),
        ("lsn", Self::Lsn),
        ("xmin", Self::NullInteger),
        ("origin", Self::NullText),
        ("origin_lsn", Self::NullInteger),
    ];

    pub(super) const TRANSACTION: &[(&str, Self)] = &[
        ("id", Self::TransactionId),
        ("total_order", Self::TotalOrder),
        ("data_collection_order", Self::CollectionOrder),
    ];

    /// A name alone is looked for in the envelope, then in `source`, then in `transaction`.
    pub fn at(path: &str) -> Option<Self> {
        let (blocks, name): (&[_], _) = match path.split_once('.') {
            None => (&[Self::ENVELOPE, Self::SOURCE, Self::TRANSACTION], path),
            Some(("source", name)) => (&[Self::SOURCE], name),
            Some(("transaction", name)) => (&[Self::TRANSACTION], name),
            Some(_) => return None,
        };
        blocks.iter().copied().flatten().find(|(known, _)| *known == name).map(|(_, metadata)| *metadata)
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Time(_)
            | Self::SourceTime(_)
            | Self::Xid
            | Self::Lsn
            | Self::NullInteger
            | Self::TotalOrder
            | Self::CollectionOrder => Kind::Int64,
            _ => Kind::String,
        }
    }

    pub fn read<'a>(self, event: &Event<'a>, scratch: &'a mut Vec<u8>) -> Scalar<'a> {
        let text = |text: &'a str| Scalar::Text(text.as_bytes());
        let integer = |number: Option<i64>| number.map_or(Scalar::Null, Scalar::Integer);
        scratch.clear();
        match self {
            Self::Op => text(event.op),
            Self::Time(unit) => Scalar::Integer(event.change.now_us.saturating_mul(1000) / unit),
            Self::Version => text(VERSION),
            Self::Connector => text("postgresql"),
            Self::Name => text(&event.source.name),
            Self::SourceTime(unit) => Scalar::Integer(event.source_time_us().saturating_mul(1000) / unit),
            Self::Snapshot => text(if event.is_snapshot() { "true" } else { "false" }),
            Self::Database => text(&event.source.database),
            Self::Sequence => {
                event.push_sequence(scratch, b"\"");
                Scalar::Text(scratch)
            }
            Self::Schema => text(&event.source.table.schema),
            Self::Table => text(&event.source.table.name),
            Self::Xid => integer(event.change.transaction.map(|transaction| transaction.xid.into())),
            Self::Lsn => Scalar::Integer(event.change.lsn.cast_signed()),
            Self::NullInteger | Self::NullText => Scalar::Null,
            Self::TransactionId => event
                .block
                .map_or(Scalar::Null, |block| Scalar::Text(super::transaction::id(&block.transaction, scratch))),
            Self::TotalOrder => integer(event.block.map(|block| block.total_order)),
            Self::CollectionOrder => integer(event.block.map(|block| block.collection_order)),
        }
    }
}
