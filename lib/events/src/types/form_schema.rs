//! The schema of each form, as Debezium declares it.

use tailrace_spec::Binary;

use super::{
    choose::JSON_NAME,
    decimal::Decimal,
    form::Form,
    temporal::{Clock, Temporal, Unit},
};
use crate::wire::{Kind, Schema};

impl Form {
    pub fn schema(&self) -> Schema {
        let located = [("wkb", Kind::Bytes.required()), ("srid", Kind::Int32.optional())];
        match self {
            Self::Text(None) | Self::Bytea(Binary::Base64 | Binary::Base64UrlSafe | Binary::Hex) => {
                Kind::String.required()
            }
            Self::Text(Some(name)) => Kind::String.logical(name),
            Self::Enum(labels) => Kind::String.logical("io.debezium.data.Enum").parameter("allowed", labels),
            Self::Boolean | Self::Bit { .. } => Kind::Boolean.required(),
            Self::Int16 => Kind::Int16.required(),
            Self::Int32 => Kind::Int32.required(),
            Self::Int64 => Kind::Int64.required(),
            Self::Float { single: true } => Kind::Float.required(),
            Self::Float { single: false } => Kind::Double.required(),
            Self::Numeric(decimal) | Self::Money(decimal) => decimal_schema(*decimal),
            Self::Temporal(temporal) => temporal_schema(*temporal),
            Self::Bytea(Binary::Bytes) => Kind::Bytes.required(),
            Self::Bits { length } => Kind::Bytes.logical("io.debezium.data.Bits").parameter("length", length),
            Self::Hstore { as_map: false } => Kind::String.logical(JSON_NAME),
            Self::Hstore { as_map: true } => {
                Kind::Map(Kind::String.required().into(), Kind::String.optional().into()).required()
            }
            Self::Point => Kind::record([
                ("x", Kind::Double.required()),
                ("y", Kind::Double.required()),
                ("wkb", Kind::Bytes.optional()),
                ("srid", Kind::Int32.optional()),
            ])
            .logical("io.debezium.data.geometry.Point")
            .documented("Geometry (POINT)"),
            Self::Geometry { geography: false } => {
                Kind::record(located).logical("io.debezium.data.geometry.Geometry").documented("Geometry")
            }
            Self::Geometry { geography: true } => {
                Kind::record(located).logical("io.debezium.data.geometry.Geography").documented("Geography")
            }
            Self::Vector { single: false } => {
                Kind::array(Kind::Double.required()).logical("io.debezium.data.DoubleVector")
            }
            Self::Vector { single: true } => {
                Kind::array(Kind::Float.required()).logical("io.debezium.data.FloatVector")
            }
            Self::SparseVector { wide } => {
                let index = if *wide { Kind::Int32 } else { Kind::Int16 }.required();
                let vector = Kind::Map(index.clone().into(), Kind::Double.required().into()).required();
                Kind::record([("dimensions", index), ("vector", vector)])
                    .logical("io.debezium.data.SparseDoubleVector")
                    .documented("Sparse double vector")
            }
            Self::Array { element, dimensions, .. } => {
                (0..dimensions.unwrap_or(1)).fold(element.schema(), |items, _| Kind::array(items.optional()).required())
            }
        }
    }
}

fn decimal_schema(decimal: Decimal) -> Schema {
    match decimal {
        Decimal::Text => Kind::String.required(),
        Decimal::Double => Kind::Double.required(),
        Decimal::Fixed { scale, precision } => {
            let schema = Kind::Bytes.logical("org.apache.kafka.connect.data.Decimal").parameter("scale", scale);
            precision
                .into_iter()
                .fold(schema, |schema, precision| schema.parameter("connect.decimal.precision", precision))
        }
        Decimal::Variable => Kind::record([("scale", Kind::Int32.required()), ("value", Kind::Bytes.required())])
            .logical("io.debezium.data.VariableScaleDecimal")
            .documented("Variable scaled decimal"),
    }
}

fn temporal_schema(temporal: Temporal) -> Schema {
    let (kind, name) = match temporal {
        Temporal::JsonTimestamp => return Kind::String.required(),
        Temporal::Date(Clock::Connect) => return Kind::Int32.logical("org.apache.kafka.connect.data.Date"),
        Temporal::Time(Clock::Connect) => return Kind::Int32.logical("org.apache.kafka.connect.data.Time"),
        Temporal::Timestamp(Clock::Connect) => return Kind::Int64.logical("org.apache.kafka.connect.data.Timestamp"),
        Temporal::Date(Clock::Text) => (Kind::String, "IsoDate"),
        Temporal::Date(Clock::Count(_)) => (Kind::Int32, "Date"),
        Temporal::Time(Clock::Text) => (Kind::String, "IsoTime"),
        Temporal::Time(Clock::Count(Unit::Millis)) => (Kind::Int32, "Time"),
        Temporal::Time(Clock::Count(Unit::Micros)) => (Kind::Int64, "MicroTime"),
        Temporal::Time(Clock::Count(Unit::Nanos)) => (Kind::Int64, "NanoTime"),
        Temporal::Timestamp(Clock::Text) => (Kind::String, "IsoTimestamp"),
        Temporal::Timestamp(Clock::Count(Unit::Millis)) => (Kind::Int64, "Timestamp"),
        Temporal::Timestamp(Clock::Count(Unit::Micros)) => (Kind::Int64, "MicroTimestamp"),
        Temporal::Timestamp(Clock::Count(Unit::Nanos)) => (Kind::Int64, "NanoTimestamp"),
        Temporal::ZonedTime => (Kind::String, "ZonedTime"),
        Temporal::ZonedTimestamp { .. } => (Kind::String, "ZonedTimestamp"),
        Temporal::IntervalText => (Kind::String, "Interval"),
        Temporal::IntervalMicros => (Kind::Int64, "MicroDuration"),
    };
    kind.logical(&format!("io.debezium.time.{name}"))
}
