//! Compares the topics with what `test_decoding` says has committed, key by key. It shares no code with the product,
//! and does not look at positions.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::Value;
use tailrace_e2e::Record;

type Row = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Change {
    Insert(u64, Row),
    Update(u64, Row),
    Delete(u64),
    Tombstone,
    /// A backfill's row.
    Read(Row),
}

/// The changes of each table and `id`, in order. A table without `id` has one order for all its rows.
#[derive(Default)]
pub struct History(BTreeMap<(String, String), Vec<Change>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Lost,
    Repeated,
    Invented,
    Reordered,
    /// A backfill's row is not the key's state at that point.
    SteppedBack,
}

impl History {
    pub fn len(&self) -> usize {
        self.0.values().flatten().filter(|change| !matches!(change, Change::Tombstone | Change::Read(_))).count()
    }

    fn push(&mut self, table: &str, id: Option<&String>, change: Change) {
        self.0.entry((table.into(), id.cloned().unwrap_or_default())).or_default().push(change);
    }

    /// Takes a line such as `table public.t: UPDATE: id[integer]:1 v[text]:'a'`. Values hold no spaces.
    pub fn add_decoded(&mut self, xid: u64, line: &str) {
        let Some((table, rest)) = line.strip_prefix("table public.").and_then(|it| it.split_once(": ")) else { return };
        let (operation, columns) = rest.split_once(": ").expect(line);
        let row = |columns: &str| -> Row {
            let pairs = columns.split(' ').filter_map(|it| Some((it.split_once('[')?.0, it.split_once("]:")?.1)));
            pairs.map(|(name, value)| (name.into(), value.trim_matches('\'').into())).collect()
        };
        let (old, new) = match (operation, columns.split_once("new-tuple:")) {
            ("DELETE", _) => (Some(row(columns)), None),
            (_, Some((old, new))) => (Some(row(old)), Some(row(new))),
            _ => (None, Some(row(columns))),
        };
        if let Some(old) = &old {
            self.push(table, old.get("id"), Change::Delete(xid));
            self.push(table, old.get("id"), Change::Tombstone);
        }
        if let Some(new) = new {
            let kind = if operation == "UPDATE" && old.is_none() { Change::Update } else { Change::Insert };
            self.push(table, new.get("id"), kind(xid, new.clone()));
        }
    }

    pub fn add_delivered(&mut self, table: &str, record: &Record) {
        let event = record.json();
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let row = event["after"].as_object().into_iter().flatten().map(|(name, it)| (name.clone(), text(it))).collect();
        let xid = event["source"]["txId"].as_u64().unwrap_or_default();
        let change = match event["op"].as_str() {
            Some("c") => Change::Insert(xid, row),
            Some("u") => Change::Update(xid, row),
            Some("d") => Change::Delete(xid),
            Some("r") => Change::Read(row),
            None => Change::Tombstone,
            Some(other) => panic!("nobody did {other}: {record:?}"),
        };
        self.push(table, record.key_json().get("id").map(text).as_ref(), change);
    }
}

/// Each kind of flaw, with how often it occurs and one example.
pub fn check(committed: &History, delivered: &History) -> BTreeMap<Flaw, (usize, String)> {
    let mut flaws = BTreeMap::<Flaw, (usize, String)>::new();
    for key in BTreeSet::from_iter(committed.0.keys().chain(delivered.0.keys())) {
        let [committed, delivered] = [committed, delivered].map(|it| it.0.get(key).map_or(&[][..], Vec::as_slice));
        for (flaw, change) in check_key(committed, delivered) {
            flaws.entry(flaw).or_insert_with(|| (0, format!("{key:?} {change:?}"))).0 += 1;
        }
    }
    flaws
}

fn check_key<'a>(committed: &'a [Change], delivered: &'a [Change]) -> Vec<(Flaw, &'a Change)> {
    let (mut flaws, mut streamed, mut state) = (Vec::new(), Vec::new(), None);
    for change in delivered {
        match change {
            // Columns come and go without a change being streamed.
            Change::Read(row) => {
                let agrees = |state: &Row| state.iter().all(|(name, was)| row.get(name).is_none_or(|now| now == was));
                flaws.extend((!state.is_some_and(agrees)).then_some((Flaw::SteppedBack, change)));
                continue;
            }
            Change::Insert(_, row) | Change::Update(_, row) => state = Some(row),
            Change::Delete(_) | Change::Tombstone => state = None,
        }
        streamed.push(change);
    }
    let Some(differs) =
        (0..committed.len().max(streamed.len())).find(|&at| committed.get(at) != streamed.get(at).copied())
    else {
        return flaws;
    };
    let (before, mut owed) = (flaws.len(), HashMap::<&Change, usize>::new());
    committed.iter().for_each(|change| *owed.entry(change).or_default() += 1);
    for change in &streamed {
        match owed.get_mut(change) {
            None => flaws.push((Flaw::Invented, change)),
            Some(0) => flaws.push((Flaw::Repeated, change)),
            Some(count) => *count -= 1,
        }
    }
    flaws.extend(owed.into_iter().flat_map(|(change, count)| vec![(Flaw::Lost, change); count]));
    if flaws.len() == before {
        flaws.push((Flaw::Reordered, streamed[differs]));
    }
    flaws
}

#[test]
fn the_checker_names_each_way_of_being_wrong() {
    let mut committed = History::default();
    for (xid, line) in [
        (1, "BEGIN 1"),
        (1, "table public.t: INSERT: id[integer]:1 v[text]:'a'"),
        (2, "table public.t: UPDATE: id[integer]:1 v[text]:'b'"),
        (3, "table public.t: UPDATE: old-key: id[integer]:1 new-tuple: id[integer]:2 v[text]:null"),
        (4, "table public.t: DELETE: id[integer]:2"),
    ] {
        committed.add_decoded(xid, line);
    }
    let event = |id: u32, op: &str, xid: u32, v: Option<&str>| {
        let value = serde_json::json!({"op": op, "source": {"txId": xid}, "after": {"id": id, "v": v}}).to_string();
        let value = (!op.is_empty()).then(|| value.into());
        Record { key: Some(format!(r#"{{"id":{id}}}"#).into()), value, ..Record::default() }
    };
    let events = [
        event(1, "c", 1, Some("a")),
        event(1, "u", 2, Some("b")),
        event(1, "d", 3, None),
        event(1, "", 0, None),
        event(2, "c", 3, None),
        event(2, "d", 4, None),
        event(2, "", 0, None),
        event(1, "r", 0, Some("a")),
        event(1, "u", 2, Some("wrong")),
        event(3, "c", 9, None),
    ];
    let cases: [(&[usize], &[Flaw]); 12] = [
        (&[0, 1, 2, 3, 4, 5, 6], &[]),
        (&[4, 5, 6, 0, 1, 2, 3], &[]),
        (&[0, 7, 1, 2, 3, 4, 5, 6], &[]),
        (&[0, 2, 3, 4, 5, 6], &[Flaw::Lost]),
        (&[0, 1, 2, 3], &[Flaw::Lost]),
        (&[0, 1, 2, 4, 5, 6], &[Flaw::Lost]),
        (&[0, 1, 1, 2, 3, 4, 5, 6], &[Flaw::Repeated]),
        (&[1, 0, 2, 3, 4, 5, 6], &[Flaw::Reordered]),
        (&[0, 1, 2, 3, 4, 5, 6, 9], &[Flaw::Invented]),
        (&[0, 8, 2, 3, 4, 5, 6], &[Flaw::Lost, Flaw::Invented]),
        (&[0, 1, 7, 2, 3, 4, 5, 6], &[Flaw::SteppedBack]),
        (&[0, 1, 2, 3, 7, 4, 5, 6], &[Flaw::SteppedBack]),
    ];
    for (order, expected) in cases {
        let mut delivered = History::default();
        order.iter().for_each(|&at| delivered.add_delivered("t", &events[at]));
        assert_eq!(Vec::from_iter(check(&committed, &delivered).into_keys()), expected, "{order:?}");
    }
}
