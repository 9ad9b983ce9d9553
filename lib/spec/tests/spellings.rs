//! Names and units: what they mean, and that the CRDs' patterns admit nothing that cannot be read.

use std::{collections::HashSet, fmt::Debug, fmt::Display, str::FromStr, time::Duration};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use schemars::JsonSchema;
use tailrace_spec::{ByteSize, Interval, Owner, SlotName, Table, TableName, TablePattern, WalCap, rules, table_for};

fn parsed<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

#[test]
fn sizes_and_times_mean_what_they_do_in_kubernetes() {
    for (text, bytes, readable) in [
        ("50Gi", 50 << 30, "50 GiB"),
        ("1.5Mi", 3 << 19, "1.5 MiB"),
        ("2G", 2_000_000_000, "1.9 GiB"),
        ("12", 12, "12 B"),
    ] {
        assert_eq!((parsed::<ByteSize>(text).get(), parsed::<ByteSize>(text).readable()), (bytes, readable.into()));
    }
    assert_eq!(parsed::<Interval>("1h30m5ms").get(), Duration::from_millis(5_400_005));
    for text in ["", "50GB", "5m", "-1", "Gi", "1.Gi", "1e9"] {
        assert!(text.parse::<ByteSize>().is_err(), "{text}");
    }
    for text in ["", "10", "1d", "s", "1.5s"] {
        assert!(text.parse::<Interval>().is_err(), "{text}");
    }
}

#[test]
fn table_names_follow_sql() {
    for (text, schema, name) in [
        ("Orders", "public", "orders"),
        (r#""Sales"."a.b ""c"" *""#, "Sales", r#"a.b "c" *"#),
        ("Größe.Ä$1", "größe", "Ä$1"),
    ] {
        assert_eq!(parsed::<TableName>(text), TableName::new(schema, name));
    }
    for text in ["", "a.", ".a", "a.b.c", "a b", "a-b", r#""a"#, r#""""#, "a.*"] {
        assert!(text.parse::<TableName>().is_err(), "{text}");
    }
}

#[test]
fn a_name_wins_over_patterns_and_an_exception_passes_a_table_on() {
    let entry = |name| Table::new(parsed::<TablePattern>(name));
    let tables = [Table { except: vec![parsed("a.tmp_*")], ..entry("a.*") }, entry("*.*_x*x"), entry("a.b")];
    for (name, expected) in [
        ("a.c", Some(0)),
        ("a.b", Some(2)),
        ("a.tmp_1", None),
        ("a.tmp_xx", Some(1)),
        ("b.c_x", None),
        ("pg_temp.a_xx", None),
    ] {
        assert_eq!(table_for(&tables, &parsed(name)), expected.map(|index| &tables[index]), "{name}");
    }
}

/// Running pipelines find their slots by these, so they can never change.
#[test]
fn default_names_are_stable_legal_and_distinct() {
    assert_eq!(Owner::new("", "shop", "orders").slot_name().as_str(), "tailrace_shop_orders");
    assert_eq!(Owner::new("eu", "shop", "orders").role_name(), "tailrace_eu_shop_orders");
    assert_eq!(Owner::new("eu-1", "shop", "orders").publication_name(), "tailrace_eu_1_shop_orders__54844d84e9dc");
    let long = "n".repeat(252);
    let parts = ["a", "b", "A", "a-b", "a.b", "a_b", "b-a", &format!("{long}1"), &format!("{long}2")];
    let mut seen = HashSet::new();
    for cluster in parts.iter().chain(&[""]) {
        for (namespace, name) in parts.iter().flat_map(|namespace| parts.iter().map(move |name| (namespace, name))) {
            let owner = Owner::new(*cluster, *namespace, *name);
            assert!(seen.insert(parsed::<SlotName>(owner.slot_name().as_str())), "{owner}");
            assert!(owner.topic_prefix().len() + 2 * 64 <= 249, "{owner}");
        }
    }
}

/// Whatever the schema admits can be read, and is written back in a form that it admits and that means the same.
fn admitted_is_readable<T: JsonSchema + FromStr<Err: Debug> + Display + PartialEq + Debug>(text: &str) {
    let admits = |text: &str| rules::check(&rules::schema::of::<T>(), &text.into()).is_empty();
    if admits(text) {
        let written = parsed::<T>(text).to_string();
        assert!(admits(&written), "{written}");
        assert_eq!(parsed::<T>(&written), parsed::<T>(text));
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_schemas_admit_only_what_can_be_read(
        name in r#"("|""|\.|\*|a|B|é|_| ){0,7}"#,
        size in r"[0-9]{0,20}(\.[0-9]{0,4})?[kKMP]?i?",
        time in "([0-9]{0,4}(h|m|s|ms)){0,3}",
    ) {
        admitted_is_readable::<TablePattern>(&name);
        admitted_is_readable::<TableName>(&name);
        admitted_is_readable::<WalCap>(&size);
        admitted_is_readable::<Interval>(&time);
    }

    #[test]
    fn any_table_survives_both_spellings(schema in r"[^\x00]{1,8}", name in r"[^\x00]{1,8}") {
        let table = TableName::new(schema, name);
        prop_assert_eq!(&parsed::<TableName>(&table.to_string()), &table);
        prop_assert_eq!(&parsed::<TableName>(&table.quoted()), &table);
    }
}
