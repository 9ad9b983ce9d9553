//! Masks and exclusions fail closed.

use super::*;

fn table() -> Relation {
    with_full_identity(relation(&[("email", TEXT), ("ssn", INT4), ("bio", TEXT), ("password", TEXT)]))
}

fn hash() -> Json {
    json!({"hash": {"secretKeyRef": {"name": "pii", "key": "salt"}}})
}

#[test]
fn nothing_hidden_reaches_a_key_value_header_or_dead_letter() {
    let mask = json!({"email": hash(), "ssn": {"replace": "***"}, "bio": {"truncate": 2}, "gone": {"truncate": 1, "optional": true}});
    let entry = json!({"mask": mask, "excludeColumns": ["password"], "rename": {"bio": "about"}});
    let (old, new) = (row(["secret-1", "987654", "absecret", "secret"]), row(["secret-2", "?", "~", "secret"]));
    let update = Op::Update { old: Some(&old), new: &new };
    for (encoding, keys) in [("Json", "Json"), ("JsonWithSchema", "String"), ("Avro", "Avro")] {
        let mut pipeline = Pipeline::new(json!({"encoding": encoding, "keyEncoding": keys}), entry.clone(), &table());
        let mut sent = pipeline.send(update);
        let letter = pipeline.call(|encoder, plan, out| {
            encoder.dead_letter(plan, &change(update), "position", "too large", out);
            Ok(())
        });
        sent.extend(letter.unwrap());
        assert_eq!(sent[3].topic, "lab.dead-letters");
        for sent in &sent {
            let parts =
                [&sent.key, &sent.value].map(|part| String::from_utf8_lossy(part.as_deref().unwrap_or_default()));
            let all = format!("{parts:?} {:?}", sent.headers);
            assert!(["secret", "987654", "password"].iter().all(|hidden| !all.contains(hidden)), "{all}");
        }
        if encoding == "Json" {
            let (before, after) = (&sent[0].json()["before"], &sent[2].json()["after"]);
            assert_eq!((&before["ssn"], &before["about"]), (&json!("***"), &json!("ab")));
            assert_eq!(after, &json!({"email": sent[3].json()["key"]["email"], "ssn": "***", "about": null}));
            assert_ne!(before["email"], after["email"]);
        }
        assert_eq!([0, 1, 2, 3].map(|column| pipeline.plan.needs(column)), [true, false, true, false]);
    }
}

#[test]
fn a_transform_that_cannot_hold_refuses_the_table() {
    for (entry, expected) in [
        (json!({"mask": {"social": {"replace": ""}}}), "`mask` names the column \"social\""),
        (json!({"excludeColumns": ["pass"]}), "`excludeColumns` names"),
        (json!({"rename": {"story": "x"}}), "`rename` names"),
        (json!({"rename": {"bio": "ssn"}}), "two fields"),
        (json!({"excludeColumns": ["email"]}), "part of the key"),
        (json!({"mask": {"email": {"truncate": 3}}}), "part of the key"),
        (json!({"mask": {"bio": {"hash": {"secretKeyRef": {"name": "pii", "key": "other"}}}}}), "pii/other"),
        (json!({"mask": {"bio": hash()}, "route": "after['bio']"}), "masked or excluded"),
        (json!({"excludeColumns": ["bio"], "route": "[after].map(row, row.bio)[0]"}), "masked or excluded"),
        (json!({"filter": "after.typo == 1"}), "`filter` names the column \"typo\""),
        (json!({"filter": "bio == 'x'"}), "after.bio"),
        (json!({"filter": "source.tabel == 'x'"}), "source.tabel"),
        (json!({"filter": "op =="}), "not valid CEL"),
        (json!({"outbox": {}}), "outbox.keyColumn"),
    ] {
        let refusal = Pipeline::refusal(entry, &table());
        assert!(refusal.contains("public.t") && refusal.contains(expected), "{refusal}");
    }
}
