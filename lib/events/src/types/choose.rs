//! Which form a type takes under the pipeline's settings.

use tailrace_spec::{Decimals, Format, Hstore, Intervals, Times};

use super::{
    decimal::Decimal,
    form::Form,
    temporal::{Clock, Temporal, Unit},
};

/// A column's type as the catalog has it, with domains replaced by their base types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PgType {
    /// A type known by its OID, or else written as text.
    Plain {
        oid: u32,
        modifier: i32,
    },
    /// A base type that belongs to an extension.
    Extension {
        name: String,
        modifier: i32,
    },
    Enum {
        labels: Vec<String>,
    },
    /// `dimensions` are those declared, which PostgreSQL does not enforce.
    Array {
        element: Box<PgType>,
        delimiter: u8,
        dimensions: usize,
    },
}

const BOOL: u32 = 16;
const BYTEA: u32 = 17;
const INT8: u32 = 20;
const INT2: u32 = 21;
const INT4: u32 = 23;
const OID: u32 = 26;
const JSON: u32 = 114;
const XML: u32 = 142;
const POINT: u32 = 600;
const FLOAT4: u32 = 700;
const FLOAT8: u32 = 701;
const MONEY: u32 = 790;
const DATE: u32 = 1082;
const TIME: u32 = 1083;
const TIMESTAMP: u32 = 1114;
const TIMESTAMPTZ: u32 = 1184;
const INTERVAL: u32 = 1186;
const TIMETZ: u32 = 1266;
const BIT: u32 = 1560;
const VARBIT: u32 = 1562;
const NUMERIC: u32 = 1700;
const UUID: u32 = 2950;
const TSVECTOR: u32 = 3614;
const JSONB: u32 = 3802;

pub(super) const JSON_NAME: &str = "io.debezium.data.Json";
pub(super) const UUID_NAME: &str = "io.debezium.data.Uuid";

impl Form {
    pub fn choose(pg_type: &PgType, format: &Format) -> Self {
        let typed = format.encoding.has_schema();
        match pg_type {
            PgType::Plain { oid, modifier } => Self::built_in(*oid, *modifier, format),
            PgType::Enum { labels } => Self::Enum(labels.join(",")),
            PgType::Array { element, delimiter, dimensions } => Self::Array {
                element: Box::new(Self::choose(element, format)),
                delimiter: *delimiter,
                dimensions: typed.then_some((*dimensions).clamp(1, 6)),
            },
            PgType::Extension { name, modifier } => match name.as_str() {
                "hstore" => Self::Hstore { as_map: format.hstore == Hstore::Map },
                "ltree" => Self::Text(Some("io.debezium.data.Ltree")),
                "vector" => Self::Vector { single: false },
                "halfvec" => Self::Vector { single: true },
                "sparsevec" => Self::SparseVector { wide: *modifier > i16::MAX.into() || !typed },
                "geometry" => Self::Geometry { geography: false },
                "geography" => Self::Geometry { geography: true },
                _ => Self::Text(None),
            },
        }
    }

    fn built_in(oid: u32, modifier: i32, format: &Format) -> Self {
        let decimal = |precise| match format.decimals() {
            Decimals::String => Decimal::Text,
            Decimals::Double => Decimal::Double,
            Decimals::Precise => precise,
        };
        let digits = usize::try_from(modifier).unwrap_or(6).min(6);
        match oid {
            BOOL => Self::Boolean,
            INT2 => Self::Int16,
            INT4 => Self::Int32,
            INT8 | OID => Self::Int64,
            FLOAT4 => Self::Float { single: true },
            FLOAT8 => Self::Float { single: false },
            NUMERIC => Self::Numeric(decimal(Decimal::of_modifier(modifier))),
            MONEY => Self::Money(decimal(Decimal::Fixed { scale: 2, precision: None })),
            BYTEA => Self::Bytea(format.binary),
            BIT | VARBIT if modifier == 1 => Self::Bit { may_be_empty: !format.encoding.has_schema() },
            BIT | VARBIT => Self::Bits { length: if modifier < 0 { i32::MAX } else { modifier } },
            JSON | JSONB => Self::Text(Some(JSON_NAME)),
            UUID => Self::Text(Some(UUID_NAME)),
            XML => Self::Text(Some("io.debezium.data.Xml")),
            TSVECTOR => Self::Text(Some("io.debezium.data.Tsvector")),
            POINT => Self::Point,
            TIMESTAMPTZ => Self::Temporal(Temporal::ZonedTimestamp { digits }),
            INTERVAL if format.intervals() == Intervals::String => Self::Temporal(Temporal::IntervalText),
            INTERVAL => Self::Temporal(Temporal::IntervalMicros),
            DATE | TIME | TIMETZ if format.times() == Times::Iso => Self::Text(None),
            TIMETZ => Self::Temporal(Temporal::ZonedTime),
            DATE => Self::Temporal(Temporal::Date(clock(format.times(), digits))),
            TIME if format.times() == Times::AdaptiveTimeMicroseconds => {
                Self::Temporal(Temporal::Time(Clock::Count(Unit::Micros)))
            }
            TIME => Self::Temporal(Temporal::Time(clock(format.times(), digits))),
            TIMESTAMP if format.times() == Times::Iso => Self::Temporal(Temporal::JsonTimestamp),
            TIMESTAMP => Self::Temporal(Temporal::Timestamp(clock(format.times(), digits))),
            _ => Self::Text(None),
        }
    }
}

fn clock(times: Times, digits: usize) -> Clock {
    match times {
        Times::Iso | Times::IsoString => Clock::Text,
        Times::Connect => Clock::Connect,
        Times::Adaptive | Times::AdaptiveTimeMicroseconds if digits <= 3 => Clock::Count(Unit::Millis),
        Times::Adaptive | Times::AdaptiveTimeMicroseconds | Times::Microseconds => Clock::Count(Unit::Micros),
        Times::Nanoseconds => Clock::Count(Unit::Nanos),
    }
}
