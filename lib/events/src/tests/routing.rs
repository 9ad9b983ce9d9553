//! Filters and routes.

use super::*;

fn table() -> Relation {
    relation(&[("id", INT4), ("region", TEXT), ("total", NUMERIC), ("paid", 16)])
}

#[test]
fn a_filter_sees_typed_values() {
    for (filter, passes) in [
        ("op == 'c' && source.table == 't' && source.lsn == 800", true),
        ("after.total > 10 && after.total < 10.6 && after.paid && after.id + 1 == 2", true),
        ("after.region in ['us', 'apac']", false),
        ("after.region.matches('^e.$') && before == null", true),
        ("has(after.later) && after.later == 1", false),
        ("['eu'].exists(region, region == after['region'])", true),
    ] {
        let sent = Pipeline::new(json!({}), json!({"filter": filter}), &table())
            .send(Op::Insert(&row(["1", "eu", "10.50", "t"])));
        assert_eq!(sent.len(), usize::from(passes), "{filter}");
    }
}

#[test]
fn a_filter_on_after_never_leaves_a_deleted_row_behind() {
    let entry = json!({"filter": "after.region == 'eu'"});
    let mut by_key = Pipeline::new(json!({}), entry.clone(), &table());
    assert_eq!(by_key.send(Op::Delete(&row(["1", "~", "~", "~"]))).len(), 2);
    assert_eq!(by_key.send(Op::Truncate).len(), 1);

    let mut whole = Pipeline::new(json!({}), entry, &with_full_identity(table()));
    assert_eq!(whole.send(Op::Delete(&row(["1", "eu", "~", "~"]))).len(), 2);
    assert_eq!(whole.send(Op::Delete(&row(["1", "us", "~", "~"]))), []);
    assert_eq!(
        Pipeline::new(json!({}), json!({"filter": "op != 'd'"}), &table()).send(Op::Delete(&row(["1", "~", "~", "~"]))),
        []
    );
}

#[test]
fn a_route_takes_a_delete_to_where_its_row_went() {
    let entry = json!({"route": "'orders.' + after.region"});
    let mut pipeline = Pipeline::new(json!({}), entry.clone(), &with_full_identity(table()));
    let eu = row(["1", "eu", "~", "~"]);
    let sent = [Op::Insert(&eu), Op::Delete(&eu), Op::Truncate].map(|op| pipeline.send(op)).concat();
    assert_eq!(
        sent.iter().map(|sent| &sent.topic).collect::<Vec<_>>(),
        ["orders.eu", "orders.eu", "orders.eu", "lab.public.t"]
    );
    assert_eq!(pipeline.plan.topic(), None);

    let cause = Pipeline::new(json!({}), entry, &table()).try_send(Op::Delete(&row(["1", "~", "~", "~"]))).unwrap_err();
    assert!(cause.contains("replicaIdentity: Full"), "{cause}");
}

#[test]
fn a_failing_expression_is_a_bad_record_that_quotes_no_value() {
    let list = format!("[{}]", ["1"; 100].join(","));
    for (setting, expression) in [
        ("route", "after.region".to_owned()),
        ("filter", "after.region".to_owned()),
        ("filter", "int(after.region) > 1".to_owned()),
        ("filter", "after.region > 1".to_owned()),
        ("filter", "{'a': true}[after.region]".to_owned()),
        ("filter", format!("{list}.all(a, {list}.all(b, {list}.all(c, true)))")),
    ] {
        let mut pipeline = Pipeline::new(json!({}), json!({setting: expression}), &table());
        let cause = pipeline.try_send(Op::Insert(&row(["1", "top secret", "~", "~"]))).unwrap_err();
        assert!(cause.contains(setting) && !cause.contains("secret"), "{cause}");
    }
}
