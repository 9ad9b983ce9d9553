use serde_json::json;
use tailrace_control::{Reason::*, SlotState};
use tailrace_e2e::*;
use tailrace_spec::Owner;

use super::subject::{Subject, TABLE, assert_nothing_is_left, members, objects};

#[tokio::test]
async fn a_tenant_can_neither_take_nor_drop_what_is_anothers() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(TABLE).await;
    let tenant = |namespace, patch| Subject { owner: Owner::new("", namespace, "orders"), ..Subject::new(&db, patch) };
    let (mut shop, mut bank) = (tenant("shop", json!({})), tenant("bank", json!({})));
    shop.provision().await;
    let shops = objects(&db).await;
    bank.provision().await;
    assert_eq!(objects(&db).await.len(), 8);
    bank.delete().await;
    assert_eq!(objects(&db).await, shops);

    for (kind, adopt) in [("slot", false), ("slot", true), ("publication", false), ("publication", true)] {
        let mut bank = tenant("bank", json!({kind: {"name": "tailrace_shop_orders", "adopt": adopt}}));
        bank.refused(OwnedByAnother, &["belongs to shop/orders"]).await;
        bank.delete().await;
        assert_eq!(objects(&db).await, shops);
    }

    let elsewhere = server.create_database("elsewhere").await;
    elsewhere.execute(TABLE).await;
    let mut twin = tenant("shop", json!({})).logging_in(&elsewhere.url());
    twin.refused(OwnedByAnother, &["in database postgres"]).await;
    twin.delete().await;
    assert_eq!(objects(&db).await, shops);

    // A cluster rebuilt from git knows nothing but its names, and has a new password.
    let mut rebuilt = tenant("shop", json!({}));
    assert_eq!(rebuilt.provision().await, ["Set the password of role tailrace_shop_orders"]);
    assert_eq!(rebuilt.slot, shop.slot);
    rebuilt.delete().await;
    assert_nothing_is_left(&db).await;
}

#[tokio::test]
async fn adopts_only_when_asked_and_leaves_what_it_adopted() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(&format!("{TABLE}; CREATE TABLE u (id int PRIMARY KEY); CREATE PUBLICATION dbz FOR TABLE t")).await;
    db.execute("CREATE PUBLICATION everything FOR ALL TABLES WITH (publish = 'insert')").await;
    db.execute("SELECT pg_create_logical_replication_slot('dbz', 'pgoutput')").await;
    let state = "SELECT xmin, obj_description(oid), * FROM pg_publication ORDER BY oid";
    let before = (objects(&db).await, db.rows(state).await);

    let mut subject = Subject::new(&db, json!({"publication": {"name": "dbz"}, "slot": {"name": "dbz"}}));
    subject.refused(NotOwned, &["Publication dbz", "adopt: true"]).await;
    subject.edit(json!({"publication": {"name": "typo", "adopt": true}}));
    subject.refused(NothingToAdopt, &["Publication typo"]).await;
    subject.edit(json!({"publication": {"name": "everything"}}));
    subject.refused(PublicationMismatch, &["does not publish Update, Delete, Truncate"]).await;
    subject.edit(json!({"publication": {"name": "dbz"}}));
    subject.tables(json!([{"name": "u"}])).refused(PublicationMismatch, &["does not have public.u"]).await;
    subject.tables(json!([{"name": "t", "where": "id > 1"}])).refused(PublicationMismatch, &["filters public.t"]).await;
    subject.tables(json!([{"name": "*"}])).refused(NotOwned, &["Slot dbz"]).await;
    subject.edit(json!({"slot": {"adopt": true}}));
    assert_eq!(subject.provision().await, ["Adopt slot dbz"]);
    assert_eq!(subject.slot, Some(SlotState { created_at: None, vanished: false }));

    let mut second = Subject::new(&db, json!({"slot": {"name": "dbz", "adopt": true}}));
    second.refused(OwnedByAnother, &["lo_unlink"]).await;
    second.delete().await;
    subject.delete().await;
    assert_eq!((objects(&db).await, db.rows(state).await), before);
    assert_eq!(members(&db).await, ["t"]);
}

#[tokio::test]
async fn a_vanished_slot_is_never_created_again() {
    let server = Postgres::start().await;
    let db = server.db();
    db.execute(TABLE).await;
    let mut subject = Subject::new(&db, json!({}));
    subject.provision().await;
    let created_at = Some(db.value("SELECT confirmed_flush_lsn FROM pg_replication_slots").await.parse().unwrap());
    db.execute("INSERT INTO t VALUES (2)").await;
    db.execute("SELECT pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) FROM pg_replication_slots").await;
    db.execute("SELECT lo_unlink(oid) FROM pg_largeobject_metadata").await;
    assert!(subject.provision().await[0].starts_with("Restore the mark"));

    db.execute("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots").await;
    subject.slot = None;
    assert_eq!(subject.provision().await, [""; 0]);
    assert_eq!(subject.slot, Some(SlotState { created_at, vanished: true }));
    subject.delete().await;
    assert_nothing_is_left(&db).await;
}

#[tokio::test]
async fn odd_but_legal_names_work() {
    let server = Postgres::start().await;
    let db = server.db();
    let longest = "é".repeat(31) + "x";
    let names = [r#"it's "so"; --"#, "Dot.ted", r"back\slash", "日本語", "star*", "select", "$1 $$", &longest];
    let quote = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    let mut entries = Vec::new();
    for (place, name) in names.map(quote).iter().enumerate() {
        db.execute(&format!("CREATE SCHEMA {name}; CREATE TABLE {name}.{name} ({name} text PRIMARY KEY, v int)")).await;
        let (table, topic) = (format!("{name}.{name}"), format!("odd{place}"));
        entries.push(match (server.version(), place % 2) {
            (15.., 0) => {
                json!({"name": table, "topic": topic, "columns": [names[place]], "where": format!("{name} <> ';'")})
            }
            _ => json!({"name": table, "topic": topic, "replicaIdentity": "Full"}),
        });
    }
    let patch = json!({"tables": entries, "publication": {"name": names[0]}, "slot": {"name": "9".repeat(63)}});
    let owner = Owner::new(r#"o'd\d "cluster""#, "n".repeat(63), "a.b-c".repeat(50));
    let mut subject = Subject { owner, ..Subject::new(&db, patch) };
    subject.provision().await;
    let mut expected = names.to_vec();
    expected.sort_unstable();
    assert_eq!(members(&db).await, expected);
    subject.delete().await;
    assert_nothing_is_left(&db).await;
}
