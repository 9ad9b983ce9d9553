//! Debezium's EventRouter.

use serde_json::{Value, json};

use super::ledger::Ledger;

/// A value for `outbox`, from the transform's properties under `prefix`.
pub fn options(ledger: &mut Ledger, prefix: &str) -> Value {
    let key = |name: &str| format!("{prefix}{name}");
    let mut outbox = json!({});
    let mut set = |field: &str, value: Option<Value>| value.into_iter().for_each(|value| outbox[field] = value);
    for (name, field) in [
        ("table.field.event.id", "idColumn"),
        ("table.field.event.key", "keyColumn"),
        ("table.field.event.payload", "payloadColumn"),
        ("table.field.event.timestamp", "timestampColumn"),
        ("route.by.field", "routeByColumn"),
    ] {
        set(field, ledger.take(&key(name)).map(Into::into));
    }
    set(
        "topic",
        ledger.take(&key("route.topic.replacement")).map(|it| it.replace("${routedByValue}", "{value}").into()),
    );
    set("expandJson", ledger.take_flag(&key("table.expand.json.payload")).map(Into::into));
    set("tombstoneOnEmptyPayload", ledger.take_flag(&key("route.tombstone.on.empty.payload")).map(Into::into));
    let on_update = [("warn", "Skip"), ("error", "Skip"), ("fatal", "Halt")];
    set("onUpdate", ledger.take_choice(&key("table.op.invalid.behavior"), &on_update).map(Into::into));
    set("additionalFields", additional_fields(ledger, &key("table.fields.additional.placement")));
    ledger.take_choice(&key("route.topic.regex"), &[("(?<routedByValue>.*)", ())]);
    ledger.take_choice(&key("table.field.additional.missing"), &[("error", ())]);
    ledger.take_choice(&key("table.fields.additional.error.on.missing"), &[("true", ())]);
    ledger.skip(&key("table.field.event.type"), "The router does not use it");
    ledger.skip(&key("table.json.payload.null.behavior"), "An expanded payload keeps its nulls");
    ledger.skip_all(&key("tracing."), "Tailrace starts no tracing spans");
    outbox
}

/// `column:placement[:alias],...`
fn additional_fields(ledger: &mut Ledger, key: &str) -> Option<Value> {
    let field = |item: &String| {
        let mut parts = item.split(':').map(str::trim);
        let (column, placement) = (parts.next()?, parts.next()?);
        let placement =
            ["Header", "Envelope", "Partition"].into_iter().find(|it| it.eq_ignore_ascii_case(placement))?;
        let mut field = json!({ "column": column, "placement": placement });
        parts.next().into_iter().for_each(|alias| field["alias"] = alias.into());
        Some(field)
    };
    let fields = ledger.take_list(key)?.iter().map(field).collect::<Option<Value>>();
    if fields.is_none() {
        ledger.refuse(key, "each entry must be column:header, column:envelope or column:partition");
    }
    fields
}
