//! The messages of the `pgoutput` plugin: protocol version 1, with values as text.

use tailrace_spec::{TableName, runtime::Lsn};

use super::{ParseError, Value};

/// From the Unix epoch to PostgreSQL's, 2000-01-01.
const POSTGRES_EPOCH_US: i64 = 946_684_800_000_000;

const TRUNCATED: ParseError = ParseError("a pgoutput message ends early");

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Message<'a> {
    Begin(Transaction),
    Commit {
        end_lsn: Lsn,
    },
    Relation(Relation),
    Insert {
        relation: u32,
        new: Tuple<'a>,
    },
    Update {
        relation: u32,
        old: Option<Tuple<'a>>,
        new: Tuple<'a>,
    },
    Delete {
        relation: u32,
        old: Tuple<'a>,
    },
    Truncate {
        relations: Vec<u32>,
    },
    Logical {
        transactional: bool,
        lsn: Lsn,
        prefix: &'a str,
        content: &'a [u8],
    },
    /// A type's name or a transaction's origin.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transaction {
    pub commit_lsn: Lsn,
    pub xid: u32,
    /// The commit time, since the Unix epoch.
    pub time_us: i64,
}

/// A table as it was when the changes that follow were made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Relation {
    pub oid: u32,
    pub name: TableName,
    /// `pg_class.relreplident`: `d`, `n`, `f` or `i`.
    pub identity: u8,
    pub columns: Vec<Column>,
}

impl Relation {
    pub fn column_index(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    pub type_oid: u32,
    pub type_modifier: i32,
    pub in_identity: bool,
}

/// A row whose columns have not been read yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tuple<'a>(&'a [u8]);

impl<'a> Tuple<'a> {
    /// Replaces the contents of `into` with the row's values.
    pub fn read(&self, into: &mut Vec<Value<'a>>) -> Result<(), ParseError> {
        into.clear();
        let mut reader = Reader(self.0);
        reader.values(|value| into.push(value))?;
        reader.end()
    }
}

pub fn parse(bytes: &[u8]) -> Result<Message<'_>, ParseError> {
    let mut reader = Reader(bytes);
    let message = match reader.u8()? {
        b'B' => Message::Begin(Transaction {
            commit_lsn: Lsn(reader.u64()?),
            time_us: reader.u64()?.cast_signed().saturating_add(POSTGRES_EPOCH_US),
            xid: reader.u32()?,
        }),
        b'C' => {
            let (_flags, _commit_lsn, end_lsn, _time) = (reader.u8()?, reader.u64()?, reader.u64()?, reader.u64()?);
            Message::Commit { end_lsn: Lsn(end_lsn) }
        }
        b'R' => Message::Relation(reader.relation()?),
        b'I' => Message::Insert { relation: reader.u32()?, new: reader.last_tuple(b"N")? },
        b'U' => Message::Update { relation: reader.u32()?, old: reader.old_tuple()?, new: reader.last_tuple(b"N")? },
        b'D' => Message::Delete { relation: reader.u32()?, old: reader.last_tuple(b"KO")? },
        b'T' => {
            let (count, _options) = (reader.u32()?, reader.u8()?);
            Message::Truncate { relations: (0..count).map(|_| reader.u32()).collect::<Result<_, _>>()? }
        }
        b'M' => Message::Logical {
            transactional: reader.u8()? & 1 != 0,
            lsn: Lsn(reader.u64()?),
            // Any client may write a message, and PostgreSQL does not convert its prefix to our encoding.
            prefix: reader.until_nul()?.utf8_chunks().next().map_or("", |chunk| chunk.valid()),
            content: reader.counted()?,
        },
        b'Y' | b'O' => return Ok(Message::Other),
        _ => return Err(ParseError("a pgoutput message is of an unknown kind")),
    };
    reader.end()?;
    Ok(message)
}

struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], ParseError> {
        let (head, rest) = self.0.split_first_chunk().ok_or(TRUNCATED)?;
        self.0 = rest;
        Ok(*head)
    }

    fn u8(&mut self) -> Result<u8, ParseError> {
        self.fixed().map(u8::from_be_bytes)
    }

    fn u16(&mut self) -> Result<u16, ParseError> {
        self.fixed().map(u16::from_be_bytes)
    }

    fn u32(&mut self) -> Result<u32, ParseError> {
        self.fixed().map(u32::from_be_bytes)
    }

    fn u64(&mut self) -> Result<u64, ParseError> {
        self.fixed().map(u64::from_be_bytes)
    }

    fn counted(&mut self) -> Result<&'a [u8], ParseError> {
        let length = self.u32()? as usize;
        self.0.split_off(..length).ok_or(TRUNCATED)
    }

    fn until_nul(&mut self) -> Result<&'a [u8], ParseError> {
        let at = memchr::memchr(0, self.0).ok_or(TRUNCATED)?;
        let text = &self.0[..at];
        self.0 = &self.0[at + 1..];
        Ok(text)
    }

    fn name(&mut self) -> Result<String, ParseError> {
        String::from_utf8(self.until_nul()?.to_vec()).map_err(|_| ParseError("a table or column name is not UTF-8"))
    }

    fn end(&self) -> Result<(), ParseError> {
        if self.0.is_empty() { Ok(()) } else { Err(ParseError("a pgoutput message has bytes after its end")) }
    }

    fn relation(&mut self) -> Result<Relation, ParseError> {
        let (oid, schema, name, identity) = (self.u32()?, self.name()?, self.name()?, self.u8()?);
        let schema = if schema.is_empty() { "pg_catalog".to_owned() } else { schema };
        let columns = (0..self.u16()?).map(|_| {
            Ok(Column {
                in_identity: self.u8()? & 1 != 0,
                name: self.name()?,
                type_oid: self.u32()?,
                type_modifier: self.u32()?.cast_signed(),
            })
        });
        Ok(Relation { oid, name: TableName::new(schema, name), identity, columns: columns.collect::<Result<_, _>>()? })
    }

    fn values(&mut self, mut each: impl FnMut(Value<'a>)) -> Result<(), ParseError> {
        for _ in 0..self.u16()? {
            each(match self.u8()? {
                b't' => Value::Text(self.counted()?),
                b'n' => Value::Null,
                b'u' => Value::Unchanged,
                _ => return Err(ParseError("a pgoutput column is not text")),
            });
        }
        Ok(())
    }

    fn old_tuple(&mut self) -> Result<Option<Tuple<'a>>, ParseError> {
        let [b'K' | b'O', start @ ..] = self.0 else { return Ok(None) };
        self.0 = start;
        self.values(|_| ())?;
        Ok(Some(Tuple(&start[..start.len() - self.0.len()])))
    }

    /// Takes the rest of the message unread, so that a row is walked once.
    fn last_tuple(&mut self, tags: &[u8]) -> Result<Tuple<'a>, ParseError> {
        if !tags.contains(&self.u8()?) {
            return Err(ParseError("a pgoutput change lacks its row"));
        }
        Ok(Tuple(std::mem::take(&mut self.0)))
    }
}
