//! Handling modes and converters.

use serde_json::{Value, json};

use super::{Draft, ledger::Ledger, patterns, tables::listed};

type Mode = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

/// The property, the field, and the values, of which Debezium's default is the first. They are always written out,
/// since Tailrace's own defaults depend on the encoding.
const MODES: [Mode; 3] = [
    ("decimal.handling.mode", "decimals", &[("precise", "Precise"), ("string", "String"), ("double", "Double")]),
    (
        "time.precision.mode",
        "times",
        &[
            ("adaptive", "Adaptive"),
            ("adaptive_time_microseconds", "AdaptiveTimeMicroseconds"),
            ("connect", "Connect"),
            ("isostring", "IsoString"),
            ("microseconds", "Microseconds"),
            ("nanoseconds", "Nanoseconds"),
        ],
    ),
    ("interval.handling.mode", "intervals", &[("numeric", "Numeric"), ("string", "String")]),
];

/// Those where both products have the same default.
const SHARED_MODES: [Mode; 2] = [
    (
        "binary.handling.mode",
        "binary",
        &[("bytes", "Bytes"), ("base64", "Base64"), ("base64-url-safe", "Base64UrlSafe"), ("hex", "Hex")],
    ),
    ("hstore.handling.mode", "hstore", &[("json", "Json"), ("map", "Map")]),
];

pub fn translate(Draft { ledger, spec, .. }: &mut Draft) {
    spec["format"] = json!({ "encoding": null });
    let format = &mut spec["format"];
    for (key, field, values) in MODES {
        format[field] = ledger.take_choice(key, values).unwrap_or(values[0].1).into();
    }
    let mut set = |field: &str, value: Option<Value>| value.into_iter().for_each(|value| format[field] = value);
    for (key, field, values) in SHARED_MODES {
        set(field, ledger.take_choice(key, values).map(Into::into));
    }
    set("tombstones", ledger.take_flag("tombstones.on.delete").map(Into::into));
    set("transactionMetadata", ledger.take_flag("provide.transaction.metadata").map(Into::into));
    set("partitions", (ledger.take_flag("publish.via.partition.root") != Some(true)).then(|| "Leaf".into()));
    set("logicalMessages", logical_messages(ledger));
    match ledger.take_any(&["unavailable.value.placeholder", "toasted.value.placeholder"]) {
        Some(text) if text.starts_with("hex:") => ledger.refuse("unavailable.value.placeholder", "it must be text"),
        text => set("toastPlaceholder", text.map(Into::into)),
    }
    for name in ledger.take_list("post.processors").unwrap_or_default() {
        let prefixes = [format!("post.processors.{name}."), format!("{name}.")];
        let class = prefixes.iter().find_map(|prefix| ledger.peek(&format!("{prefix}type")));
        if class.is_some_and(|class| class.ends_with(".ReselectColumnsPostProcessor")) {
            prefixes.iter().for_each(|prefix| ledger.skip_all(prefix, "Tailrace re-reads unchanged TOAST values"));
        } else {
            ledger.refuse("post.processors", &format!("{name} is Java code, which Tailrace cannot run"));
        }
    }
}

/// Debezium publishes them all, unless told otherwise.
fn logical_messages(ledger: &mut Ledger) -> Option<Value> {
    if ledger.peek("message.prefix.exclude.list") == Some(".*") {
        return ledger.take("message.prefix.exclude.list").and(None);
    }
    let literal = |regex: &str| match patterns::names::<1>(regex) {
        Some(names) if names.iter().all(|[name]| !name.contains('*')) => Some(names.concat()),
        _ => None,
    };
    Some(listed(ledger, &["message.prefix.include.list"], literal).map_or(json!({}), |all| json!({ "prefixes": all })))
}

/// After the transforms, since an outbox changes what a converter is given.
pub fn converters(draft: &mut Draft) {
    let (key, mut value) = (converter(&mut draft.ledger, "key"), converter(&mut draft.ledger, "value"));
    if value == "String" {
        value = "Json";
        if draft.tables.list.iter().all(|entry| entry.fields["outbox"].is_object()) {
            draft.tables.list.iter_mut().for_each(|entry| entry.fields["outbox"]["expandJson"] = true.into());
            draft.ledger.note("StringConverter became Json with expandJson, which is the same only for JSON payloads.");
        } else {
            draft.ledger.refuse("value.converter", "StringConverter can be kept only for keys and outbox payloads");
        }
    }
    draft.spec["format"]["encoding"] = value.into();
    if key != value {
        draft.spec["format"]["keyEncoding"] = key.into();
    }
    let avro: Vec<_> =
        [("key", key), ("value", value)].into_iter().filter(|(_, encoding)| *encoding == "Avro").collect();
    if !avro.is_empty() {
        draft.spec["format"]["schemaRegistry"] =
            registry(draft, &avro.iter().map(|(side, _)| *side).collect::<Vec<_>>());
    }
    let adjusted = if avro.is_empty() { "none" } else { "avro" };
    for property in ["schema.name.adjustment.mode", "field.name.adjustment.mode"] {
        // Avro takes no name that needs adjusting, so there `none` has given the same names as `avro`.
        let same = [("none", true), (adjusted, true)];
        if property.starts_with("schema") && [key, value].iter().all(|it| ["Json", "String"].contains(it)) {
            draft.ledger.skip(property, "No schema is published");
        }
        draft.ledger.take_choice(property, &same[..1 + usize::from(!avro.is_empty())]);
    }
}

fn converter(ledger: &mut Ledger, side: &str) -> &'static str {
    let key = format!("{side}.converter");
    let Some(class) = ledger.take(&key) else {
        ledger.skip_all(&format!("{key}."), "Connect ignores it unless the connector names the converter too");
        ledger.note(format!(
            "The connector uses its worker's {key}, taken to be JsonConverter with schemas. If it is another, import \
             again with --set {key}=CLASS, and --set {key}.schemas.enable=false where that applies."
        ));
        return "JsonWithSchema";
    };
    let with_schema = ledger.take_flag(&format!("{key}.schemas.enable")).unwrap_or(true);
    ledger.skip(&format!("{key}.replace.null.with.default"), "Tailrace never replaces a null with a default");
    ledger.skip(&format!("{key}.schemas.cache.size"), "There is no Kafka Connect");
    match class.as_str() {
        "org.apache.kafka.connect.json.JsonConverter" | "JsonConverter" => {
            ledger.take_choice(&format!("{key}.decimal.format"), &[("BASE64", ())]);
            if with_schema { "JsonWithSchema" } else { "Json" }
        }
        "org.apache.kafka.connect.storage.StringConverter" | "StringConverter" => "String",
        "io.confluent.connect.avro.AvroConverter" => "Avro",
        _ => {
            ledger.refuse(&key, "only JsonConverter, StringConverter and Confluent's AvroConverter can be kept");
            "Json"
        }
    }
}

/// One registry serves keys and values.
fn registry(draft: &mut Draft, sides: &[&str]) -> Value {
    let mut found: Vec<_> = sides.iter().map(|side| registry_of(draft, side)).collect();
    if found.first() != found.last() {
        draft.ledger.refuse("key.converter", "keys and values must have the same registry settings");
    }
    found.pop().unwrap_or_default()
}

fn registry_of(draft: &mut Draft, side: &str) -> Value {
    let key = |name: &str| format!("{side}.converter.{name}");
    let urls = draft.ledger.take_list(&key("schema.registry.url")).unwrap_or_default();
    if urls.len() != 1 {
        draft.ledger.refuse(&key("schema.registry.url"), "exactly one address is needed");
    }
    let url = urls.first().map_or("http://schema-registry:8081", String::as_str);
    let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
    let (login_in_url, address) = rest.rsplit_once('@').map_or((false, rest), |(_, address)| (true, address));
    let mut registry = json!({ "url": format!("{scheme}://{address}") });
    let login =
        [draft.ledger.keys(&key("basic.auth.")), draft.ledger.keys(&key("schema.registry.basic.auth."))].concat();
    if login.iter().filter(|key| draft.ledger.take_secret(key)).count() > 0 || login_in_url {
        registry["secretRef"] = draft.secret("registry", "the schema registry's username and password");
    }
    if let Some(tls) = super::sink::stores(draft, &key("schema.registry.ssl."), "registry") {
        registry["tls"] = tls;
    }
    if let Some(register) = draft.ledger.take_flag(&key("auto.register.schemas")) {
        registry["autoRegister"] = register.into();
    }
    let strategies = [
        ("io.confluent.kafka.serializers.subject.TopicNameStrategy", None),
        ("io.confluent.kafka.serializers.subject.RecordNameStrategy", Some("RecordName")),
        ("io.confluent.kafka.serializers.subject.TopicRecordNameStrategy", Some("TopicRecordName")),
    ];
    if let Some(Some(strategy)) = draft.ledger.take_choice(&key(&format!("{side}.subject.name.strategy")), &strategies)
    {
        registry["subjectNameStrategy"] = strategy.into();
    }
    registry
}
