//! Writes one value, from PostgreSQL's text to the wire.

use std::mem::take;

use tailrace_spec::Binary;

use super::{binary, decimal::Decimal, spatial, temporal::Temporal};
use crate::{
    parse::{
        ParseError,
        array::{self, Token},
        hstore,
    },
    wire::{Json, Text, Wire, parse},
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Form {
    /// PostgreSQL's text, under the name of a logical type if it has one.
    Text(Option<&'static str>),
    /// Has the labels, for the schema.
    Enum(String),
    Boolean,
    Int16,
    Int32,
    Int64,
    Float {
        single: bool,
    },
    Numeric(Decimal),
    Money(Decimal),
    Temporal(Temporal),
    Bytea(Binary),
    /// One bit, as a boolean. A `varbit(1)` can also be empty, which only fits where there is no schema.
    Bit {
        may_be_empty: bool,
    },
    Bits {
        length: i32,
    },
    Hstore {
        as_map: bool,
    },
    Point,
    Geometry {
        geography: bool,
    },
    Vector {
        single: bool,
    },
    /// Debezium counts dimensions in 16 bits. A column that declares more is `wide`.
    SparseVector {
        wide: bool,
    },
    /// A schema fixes the `dimensions`.
    Array {
        element: Box<Form>,
        delimiter: u8,
        dimensions: Option<usize>,
    },
}

/// Why a value cannot be written, and what to do about it. Follows the column's name in a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Unfit(pub &'static str);

pub(super) const MALFORMED: Unfit = Unfit("is not spelled as PostgreSQL spells its type");

impl From<ParseError> for Unfit {
    fn from(_: ParseError) -> Self {
        MALFORMED
    }
}

/// Buffers that are reused from value to value.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    pub text: Vec<u8>,
    pub bytes: Vec<u8>,
    pub element: Vec<u8>,
    pub masked: Vec<u8>,
}

impl Scratch {
    /// Lets go of the memory that one huge value took.
    pub fn trim(&mut self, keep: usize) {
        for buffer in [&mut self.text, &mut self.bytes, &mut self.element, &mut self.masked] {
            if buffer.capacity() > keep {
                *buffer = Vec::new();
            }
        }
    }
}

pub(super) fn emptied(buffer: &mut Vec<u8>) -> &mut Vec<u8> {
    buffer.clear();
    buffer
}

impl Form {
    #[inline]
    pub fn write<W: Wire>(&self, out: &mut Vec<u8>, text: &[u8], scratch: &mut Scratch) -> Result<(), Unfit> {
        match self {
            Self::Text(_) | Self::Enum(_) | Self::Numeric(Decimal::Text) => W::string(out, text),
            Self::Int16 | Self::Int32 | Self::Int64 => W::digits(out, text).ok_or(MALFORMED)?,
            Self::Boolean => W::boolean(out, text == b"t"),
            _ => self.convert::<W>(out, text, scratch)?,
        }
        Ok(())
    }

    /// The text that stands for an unchanged value. An `hstore` in JSON stays an object, as in Debezium.
    pub fn placeholder(&self, text: &str) -> String {
        match self {
            Self::Hstore { as_map: false } => serde_json::json!({ text: text }).to_string(),
            _ => text.into(),
        }
    }

    /// Writes the value as a header or a `String` key has it.
    pub fn write_bare(&self, out: &mut Vec<u8>, text: &[u8], scratch: &mut Scratch) -> Result<(), Unfit> {
        match self {
            Self::Numeric(Decimal::Fixed { .. } | Decimal::Variable) => {
                Self::Text(None).write::<Text>(out, text, scratch)
            }
            Self::Array { .. } | Self::Hstore { as_map: true } | Self::Point | Self::Geometry { .. } => {
                self.write::<Json>(out, text, scratch)
            }
            _ => self.write::<Text>(out, text, scratch),
        }
    }

    fn convert<W: Wire>(&self, out: &mut Vec<u8>, text: &[u8], scratch: &mut Scratch) -> Result<(), Unfit> {
        match self {
            Self::Text(_) | Self::Enum(_) | Self::Int16 | Self::Int32 | Self::Int64 | Self::Boolean => {
                self.write::<W>(out, text, scratch)?;
            }
            Self::Float { single } => W::float(out, text, *single).ok_or(MALFORMED)?,
            Self::Numeric(decimal) => decimal.write::<W>(out, text)?,
            Self::Money(decimal) => {
                let number = emptied(&mut scratch.text);
                number.extend(text.iter().filter(|byte| !matches!(byte, b'$' | b',')));
                decimal.write::<W>(out, number)?;
            }
            Self::Temporal(temporal) => temporal.write::<W>(out, text, emptied(&mut scratch.text))?,
            Self::Bytea(mode) => {
                let hex = text.strip_prefix(b"\\x").ok_or(MALFORMED)?;
                binary::write_binary::<W>(out, binary::unhex(hex, &mut scratch.bytes)?, *mode, &mut scratch.text);
            }
            Self::Bit { may_be_empty } => match text {
                [] if *may_be_empty && W::IS_JSON => W::string(out, text),
                [] => return Err(Unfit("is an empty bit string, which a boolean cannot hold; exclude the column")),
                _ => W::boolean(out, text == b"1"),
            },
            Self::Bits { .. } => W::bytes(out, binary::pack_bits(text, &mut scratch.bytes)),
            Self::Hstore { as_map: true } => write_hstore::<W>(out, text, &mut scratch.bytes)?,
            Self::Hstore { as_map: false } => {
                write_hstore::<Json>(emptied(&mut scratch.text), text, &mut scratch.bytes)?;
                W::string(out, &scratch.text);
            }
            Self::Point => spatial::write_point::<W>(out, text).ok_or(MALFORMED)?,
            Self::Geometry { .. } => spatial::write_geometry::<W>(out, binary::unhex(text, &mut scratch.bytes)?),
            Self::Vector { single } => spatial::write_vector::<W>(out, text, *single).ok_or(MALFORMED)?,
            Self::SparseVector { wide } => {
                let dimensions = text.rsplit(|&byte| byte == b'/').next().and_then(parse::<i16>);
                if !wide && dimensions.is_none() {
                    return Err(Unfit("has more than 32767 dimensions; declare them, as in sparsevec(50000)"));
                }
                spatial::write_sparse_vector::<W>(out, text).ok_or(MALFORMED)?;
            }
            Self::Array { element, delimiter, dimensions } => {
                element.write_array::<W>(out, text, *delimiter, *dimensions, scratch)?;
            }
        }
        Ok(())
    }

    fn write_array<W: Wire>(
        &self,
        out: &mut Vec<u8>,
        text: &[u8],
        delimiter: u8,
        dimensions: Option<usize>,
        scratch: &mut Scratch,
    ) -> Result<(), Unfit> {
        const OTHER_DIMENSIONS: Unfit = Unfit(
            "is an array with other dimensions than the column declares, which its schema cannot hold; \
             declare them, as in int[][], or use the Json encoding",
        );
        let mut element = take(&mut scratch.element);
        let (mut depth, mut first) = (0, true);
        let written = array::walk(text, delimiter, &mut element, |token| {
            if token != Token::Close && depth > 0 {
                W::member(out, first);
            }
            first = token == Token::Open;
            match token {
                Token::Open => {
                    if depth > 0 {
                        W::present(out);
                    }
                    W::syntax(out, b"[");
                    depth += 1;
                }
                Token::Close => {
                    W::close(out, b']');
                    depth -= 1;
                }
                _ if dimensions.is_some_and(|declared| declared != depth) => return Err(OTHER_DIMENSIONS),
                Token::Null => W::null(out),
                Token::Element(text) => {
                    W::present(out);
                    self.write::<W>(out, text, scratch)?;
                }
            }
            Ok(())
        });
        scratch.element = element;
        written
    }
}

fn write_hstore<W: Wire>(out: &mut Vec<u8>, text: &[u8], scratch: &mut Vec<u8>) -> Result<(), ParseError> {
    let mut first = true;
    W::syntax(out, b"{");
    hstore::walk(text, scratch, |key, value| {
        W::member(out, take(&mut first));
        W::string(out, key);
        W::syntax(out, b":");
        match value {
            None => W::null(out),
            Some(value) => {
                W::present(out);
                W::string(out, value);
            }
        }
    })?;
    W::close(out, b'}');
    Ok(())
}
