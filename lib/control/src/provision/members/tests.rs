use std::collections::HashMap;

use tailrace_spec::Table;

use super::*;
use crate::{
    catalog::fixtures::{entries, keyless, owner, server, table},
    preflight::Selection,
};

fn survey<'a>(tables: &'a [Table], relations: Vec<Relation>, published: Option<&Published>) -> Survey<'a> {
    Survey {
        server: server(),
        operations: Operation::all().into_iter().collect(),
        partitions: Partitions::Root,
        selection: Selection::new(tables, relations),
        published: published.cloned(),
        neighbours: Vec::new(),
        filters: HashMap::new(),
    }
}

fn publishing(members: &[u32]) -> Published {
    let members = members.iter().map(|oid| (*oid, Shape::default())).collect();
    let operations = Operation::all().into_iter().collect();
    Published { name: "p".into(), operations, via_root: true, members, ..Published::default() }
}

#[test]
fn alters_only_what_differs() {
    let insert_only = Published { operations: [Operation::Insert].into(), ..publishing(&[1]) };
    let (a, star) = (r#"[{"name": "a"}]"#, r#"[{"name": "*"}]"#);
    let cases: [(&str, Vec<Relation>, Published, &[&str]); 9] = [
        (a, vec![table(1, "a")], publishing(&[1]), &[]),
        (a, vec![table(1, "renamed")], publishing(&[1]), &[]),
        (a, vec![table(1, "a"), table(2, "b")], publishing(&[1, 2]), &["Remove public.b"]),
        (star, vec![table(1, "a"), table(2, "b"), keyless(3, "c")], publishing(&[1]), &["Add public.b to"]),
        (a, vec![keyless(1, "a")], publishing(&[1]), &["Remove public.a"]),
        (a, vec![keyless(1, "a")], insert_only.clone(), &[]),
        (r#"[{"name": "a", "columns": ["id"]}]"#, vec![table(1, "a")], publishing(&[1]), &["Set the columns"]),
        (
            r#"[{"name": "a", "replicaIdentity": "Full"}]"#,
            vec![keyless(1, "a")],
            insert_only,
            &["Set the replica identity", "Set publish ="],
        ),
        (a, vec![table(1, "a")], Published { via_root: false, ..publishing(&[1]) }, &["Set publish_via"]),
    ];
    for (tables, relations, published, expected) in cases {
        let tables = entries(tables);
        let steps = update(&survey(&tables, relations, Some(&published)), &published).steps;
        assert_eq!(steps.len(), expected.len(), "{steps:?}");
        assert!(steps.iter().zip(expected).all(|(step, start)| step.summary.starts_with(start)), "{steps:?}");
    }
}

#[test]
fn creates_nothing_while_one_table_fails() {
    let tables = entries(r#"[{"name": "a", "replicaIdentity": "Full"}, {"name": "b"}]"#);
    let survey = survey(&tables, vec![keyless(1, "a"), keyless(2, "b")], None);
    let plan = create::<()>(&survey, "p", &Mark::of(&owner()));
    assert!(plan.steps.is_empty());
    assert_eq!(plan.problems[0].reason, Reason::WouldBreakWrites);
}

#[test]
fn publishes_many_tables_in_few_statements() {
    let tables = entries(r#"[{"name": "*"}]"#);
    let relations = (0..1200).map(|oid| table(oid, &format!("t{oid}"))).collect();
    let plan = create::<()>(&survey(&tables, relations, None), "p", &Mark::of(&owner()));
    let sizes = Vec::from_iter(plan.steps.iter().map(|step| step.sql().matches("ONLY").count()));
    assert_eq!(sizes, [500, 500, 200]);
}
