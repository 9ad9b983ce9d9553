//! The parsers read what PostgreSQL writes, and give an error for anything else.

use proptest::{collection::vec, option, prelude::*, sample::Index};
use tailrace_spec::runtime::Lsn;

use super::*;
use crate::{
    ParseError, copy,
    parse::{
        array::{self, Token},
        hstore,
    },
    pgoutput::{self, Message},
};

type Row = Vec<Option<String>>;

fn rows() -> impl Strategy<Value = Row> {
    vec(option::weighted(0.8, r#"(?s)([\\\t\n\r\x08\x0b\x0c"{},N ]|NULL|.){0,8}"#), 1..6)
}

fn values(row: &Row) -> Vec<Value<'_>> {
    row.iter().map(|text| text.as_ref().map_or(Value::Null, |text| Value::Text(text.as_bytes()))).collect()
}

fn tuple(row: &Row) -> Vec<u8> {
    let columns = row.iter().flat_map(|text| match text {
        None => b"n".to_vec(),
        Some(text) => [b"t", &(text.len() as u32).to_be_bytes()[..], text.as_bytes()].concat(),
    });
    (row.len() as u16).to_be_bytes().into_iter().chain(columns).collect()
}

/// One message of each kind that carries anything.
fn messages(row: &Row) -> Vec<Vec<u8>> {
    let (oid, lsn, tuple) = (&1u32.to_be_bytes()[..], &900u64.to_be_bytes()[..], tuple(row));
    vec![
        [b"U", oid, b"O", &tuple, b"N", &tuple].concat(),
        [b"I", oid, b"N", &tuple].concat(),
        [b"D", oid, b"K", &tuple].concat(),
        [b"B", lsn, &5u64.to_be_bytes(), oid].concat(),
        [b"C\0", lsn, &948u64.to_be_bytes(), lsn].concat(),
        [b"R", oid, b"public\0t\0d\0\x01\x01id\0", &INT4.to_be_bytes(), &[0xff; 4]].concat(),
        [b"T", oid, b"\0", oid].concat(),
        [b"M\x01", lsn, b"app\0", oid, b"\xff"].concat(),
    ]
}

/// Parses a message and its rows, and gives the most memory that any list in them holds, in items.
fn read_whole(bytes: &[u8]) -> Result<usize, ParseError> {
    let mut values = Vec::new();
    match pgoutput::parse(bytes)? {
        Message::Insert { new: tuple, .. } | Message::Delete { old: tuple, .. } => tuple.read(&mut values)?,
        Message::Update { old, new, .. } => {
            old.into_iter().chain([new]).try_for_each(|tuple| tuple.read(&mut values))?
        }
        Message::Relation(relation) => return Ok(relation.columns.capacity()),
        Message::Truncate { relations } => return Ok(relations.capacity()),
        _ => {}
    }
    Ok(values.capacity())
}

fn copy_line(row: &Row) -> Vec<u8> {
    let escapes =
        [('\\', r"\\"), ('\t', r"\t"), ('\n', r"\n"), ('\r', r"\r"), ('\x08', r"\b"), ('\x0b', r"\v"), ('\x0c', r"\f")];
    let escape = |text: &String| escapes.iter().fold(text.clone(), |text, (from, to)| text.replace(*from, to));
    row.iter().map(|text| text.as_ref().map_or(r"\N".to_owned(), escape)).collect::<Vec<_>>().join("\t").into_bytes()
}

fn quoted(text: &Option<String>) -> String {
    text.as_ref().map_or("NULL".to_owned(), |text| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"")))
}

fn array_text(row: &Row) -> Vec<u8> {
    let inner = row.iter().map(quoted).collect::<Vec<_>>().join(",");
    format!("[0:1][1:{}]={{{{{inner}}},{{{inner}}}}}", row.len()).into_bytes()
}

/// The elements, after checking that the braces balance.
fn elements(text: &[u8]) -> Result<Vec<Option<Vec<u8>>>, ParseError> {
    let (mut elements, mut depth) = (Vec::new(), 0usize);
    array::walk(text, b',', &mut Vec::new(), |token| {
        match token {
            Token::Open => depth += 1,
            Token::Close => depth -= 1,
            Token::Null => elements.push(None),
            Token::Element(text) => elements.push(Some(text.to_vec())),
        }
        Ok::<_, ParseError>(())
    })?;
    assert_eq!(depth, 0);
    Ok(elements)
}

pub(super) fn mutations() -> impl Strategy<Value = Vec<(Index, Option<u8>)>> {
    let byte = prop_oneof![any::<u8>(), Just(0xff), proptest::sample::select(&b"{}\",\\\t-.:09e"[..])];
    vec((any::<Index>(), option::weighted(0.8, byte)), 1..4)
}

/// Replaces or removes bytes.
pub(super) fn mutated(mut bytes: Vec<u8>, mutations: &[(Index, Option<u8>)]) -> Vec<u8> {
    for (at, byte) in mutations {
        if !bytes.is_empty() {
            let at = at.index(bytes.len());
            bytes.splice(at..=at, *byte);
        }
    }
    bytes
}

#[test]
fn reads_the_messages_around_rows() {
    let messages = messages(&Row::new());
    let parsed: Vec<_> = messages[3..].iter().map(|bytes| pgoutput::parse(bytes).unwrap()).collect();
    let expected = [
        Message::Begin(Transaction { commit_lsn: Lsn(900), xid: 1, time_us: 946_684_800_000_005 }),
        Message::Commit { end_lsn: Lsn(948) },
        Message::Relation(relation(&[("id", INT4)])),
        Message::Truncate { relations: vec![1] },
        Message::Logical { transactional: true, lsn: Lsn(900), prefix: "app", content: b"\xff" },
    ];
    assert_eq!(parsed, expected);
}

#[test]
fn counts_without_the_bytes_behind_them_and_endless_nesting_are_errors() {
    for bytes in [&b"T\xff\xff\xff\xff\0"[..], b"R\0\0\0\x01\0\0d\xff\xff", b"I\0\0\0\x01N\xff\xfft\xff\xff\xff\xff"] {
        assert!(read_whole(bytes).is_err());
    }
    assert!(elements(&[b'{'; 100_000]).is_err());
    assert!(copy::read_row(&mut b"a\\".to_vec(), &mut Vec::new()).is_err());
}

proptest! {
    #![proptest_config(Config { cases: 1000, ..seeded() })]

    #[test]
    fn any_row_reads_back(row in rows()) {
        let (update, mut read) = (&messages(&row)[0], Vec::new());
        let Message::Update { relation: 1, old: Some(old), new } = pgoutput::parse(update).unwrap() else { panic!("no update") };
        for tuple in [old, new] {
            tuple.read(&mut read).unwrap();
            prop_assert_eq!(&read, &values(&row));
        }
        let mut line = copy_line(&row);
        copy::read_row(&mut line, &mut read).unwrap();
        prop_assert_eq!(&read, &values(&row));

        let twice: Vec<_> = row.iter().chain(&row).map(|text| text.clone().map(String::into_bytes)).collect();
        prop_assert_eq!(elements(&array_text(&row)).unwrap(), twice);
    }

    #[test]
    fn a_truncated_message_or_array_is_an_error(row in rows(), cut: Index) {
        for bytes in messages(&row) {
            prop_assert!(read_whole(&bytes[..cut.index(bytes.len())]).is_err());
        }
        let array = array_text(&row);
        prop_assert!(elements(&array[..cut.index(array.len())]).is_err());
    }

    #[test]
    fn damaged_input_never_panics_or_takes_more_memory_than_its_size(row in rows(), mutations in mutations(), cut: Index) {
        for bytes in messages(&row) {
            let bytes = mutated(bytes, &mutations);
            prop_assert!(read_whole(&bytes).unwrap_or(0) <= 2 * bytes.len());
        }
        let mut line = mutated(copy_line(&row), &mutations);
        line.truncate(cut.index(line.len() + 1));
        let (length, mut read) = (line.len(), Vec::new());
        let _ = copy::read_row(&mut line, &mut read);
        prop_assert!(read.len() <= length + 1);

        let array = mutated(array_text(&row), &mutations);
        prop_assert!(elements(&array).map_or(0, |elements| elements.len()) <= array.len());
        let pairs = row.iter().map(|value| format!("\"k\"=>{}", quoted(value))).collect::<Vec<_>>().join(", ");
        let mut count = 0;
        let _ = hstore::walk(&mutated(pairs.clone().into_bytes(), &mutations), &mut Vec::new(), |_, _| count += 1);
        prop_assert!(count <= pairs.len());
    }
}
