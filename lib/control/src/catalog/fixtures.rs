//! Catalog entries for the tests of the pure functions.

use tailrace_spec::{Owner, Table};

use super::{Column, Relation, Server, relations::Key};

pub fn owner() -> Owner {
    Owner::new("", "shop", "orders")
}

pub fn server() -> Server {
    Server {
        database: "shop".into(),
        version: 18,
        wal_level: "logical".into(),
        max_slots: 10,
        max_senders: 10,
        user: "admin".into(),
        creates_roles: true,
        creates_publications: true,
        replicates: true,
        ..Server::default()
    }
}

/// `(id, v)`, without a key.
pub fn keyless(oid: u32, name: &str) -> Relation {
    let columns = ["id", "v"].map(|name| Column { name: name.into(), ..Column::default() }).into();
    let (schema, name) = ("public".into(), name.into());
    Relation { oid, schema, name, kind: 'r', logged: true, identity: 'd', owned: true, columns, ..Relation::default() }
}

/// `(id PRIMARY KEY, v)`
pub fn table(oid: u32, name: &str) -> Relation {
    let key = Key { primary: true, identity: false, immediate: true, columns: vec!["id".into()] };
    Relation { keys: vec![key], ..keyless(oid, name) }
}

pub fn entries(json: &str) -> Vec<Table> {
    serde_json::from_str(json).unwrap()
}
