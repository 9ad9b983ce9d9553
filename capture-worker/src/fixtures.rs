//! Values for the unit tests, all of one healthy pipeline.

use serde_json::{from_value, json};
use tailrace_spec::{
    Operation, Owner, Table, TablePattern, TlsMode,
    runtime::{Lsn, PostgresEndpoint, WorkerConfig},
};

use crate::{
    catalog::{Member, Publication},
    checkpoint::{Checkpoint, Head, Membership, PublicationRecord, ServerRecord, Shape, SlotRecord, TableRecord},
};

pub fn config(tables: &[&str]) -> WorkerConfig {
    WorkerConfig {
        owner: Owner::new("", "shop", "orders"),
        postgres: PostgresEndpoint {
            host: "db".into(),
            port: 5432,
            database: "shop".into(),
            user: "reader".into(),
            password: None,
            tls_mode: TlsMode::Disable,
            tls: Default::default(),
        },
        publication: "p".into(),
        slot: "s".parse().unwrap(),
        slot_created_at: Some(Lsn(0x100)),
        slot_failover: true,
        tables: tables.iter().map(|name| Table::new(name.parse::<TablePattern>().unwrap())).collect(),
        operations: Operation::all(),
        snapshot: Default::default(),
        on_gap: Default::default(),
        on_bad_record: Default::default(),
        heartbeat: Default::default(),
        format: Default::default(),
        kafka: from_value(json!({"bootstrapServers": ["kafka:9092"]})).unwrap(),
        topic_prefix: "shop.orders".into(),
        checkpoint_topic: "shop.orders.tailrace-checkpoint".into(),
        transactional_id: "shop.orders.tailrace".into(),
        secrets: Default::default(),
    }
}

pub fn publication() -> Publication {
    Publication { oid: 7, version: 70, owner: 10, publishes_updates: true, publishes_deletes: true }
}

pub fn checkpoint() -> Checkpoint {
    Checkpoint::new(Head {
        server: ServerRecord {
            address: "db:5432/shop".into(),
            system_id: "1".into(),
            timeline: 1,
            ..Default::default()
        },
        slot: SlotRecord { name: "s".into(), created_at: Some(Lsn(0x100)) },
        publication: PublicationRecord { oid: 7, ..Default::default() },
        ..Head::new(Owner::new("", "shop", "orders"))
    })
}

pub fn member(name: &str) -> Member {
    let shape = Shape { identity: vec![1], columns: 2, last_column: 2, files: vec![(20_000, 1)], ..Shape::default() };
    Member {
        name: name.parse().unwrap(),
        top: name.parse().unwrap(),
        membership: Membership { entry: 8, via: 0 },
        shape,
    }
}

pub fn record(name: &str) -> TableRecord {
    let Member { name, top: declared_as, membership, shape } = member(name);
    let (protected, former_keys, dropped_by, backfill) = (Vec::new(), Vec::new(), None, None);
    TableRecord {
        name,
        declared_as,
        membership,
        published: 0,
        output: 0,
        shape,
        protected,
        former_keys,
        dropped_by,
        backfill,
    }
}
