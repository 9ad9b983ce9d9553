use clap::Parser;
use serde_json::{Value, json};
use tailrace_crds::yaml;

use super::{Imported, Options};

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

const BASE: &str = "connector.class=io.debezium.connector.postgresql.PostgresConnector\nname=Shop_CDC\n\
                    topic.prefix=shop\nplugin.name=pgoutput\ndatabase.hostname=db\ndatabase.dbname=shop\n\
                    database.user=dbz\ndatabase.password=hunter2\n";
const UNWRAP: &str = "transforms.u.type=io.debezium.transforms.ExtractNewRecordState\n";
const ROUTER: &str = "transforms=r\ntransforms.r.type=org.apache.kafka.connect.transforms.RegexRouter\n";

fn import(text: &str, flags: &[&str]) -> anyhow::Result<Imported> {
    super::import(text, &Arguments::parse_from([&["import", "-", "--bootstrap-servers=k:1"], flags].concat()).options)
}

fn spec_of(imported: &Imported) -> Value {
    yaml::read(&imported.manifest).unwrap()[0].value["spec"].clone()
}

/// The spec for `BASE` and more properties, all of which must be supported.
fn spec(more: &str) -> Value {
    let imported = import(&format!("{BASE}{more}"), &[]).unwrap();
    assert_eq!(imported.unsupported, [""; 0], "{more}");
    spec_of(&imported)
}

#[test]
fn a_takeover_adopts_and_spells_out_debeziums_defaults() {
    let imported = import(&format!("{BASE}table.include.list=public.t\ntasks.max=1"), &["--take-over"]).unwrap();
    let expected = json!({
        "source": {"postgres": {"replicationSecretRef": {"name": "shop-cdc-db"}, "host": "db", "database": "shop"}},
        "tables": [{"name": "public.t"}],
        "publication": {"name": "dbz_publication", "adopt": true},
        "slot": {"name": "debezium", "adopt": true},
        "operations": ["Insert", "Update", "Delete"],
        "snapshot": {"mode": "Never"},
        "wal": {"cap": "Unlimited"},
        "format": {"encoding": "JsonWithSchema", "decimals": "Precise", "times": "Adaptive", "intervals": "Numeric",
                   "partitions": "Leaf", "logicalMessages": {}},
        "sink": {"kafka": {"bootstrapServers": ["k:1"], "topicPrefix": "shop", "checkpointTopic": "__tailrace-checkpoint.shop"}},
    });
    assert_eq!(spec_of(&imported), expected);
    assert!(imported.manifest.contains("wal.cap is Unlimited") && imported.manifest.contains("Connect: tasks.max."));
}

#[test]
fn every_kind_of_file_gives_the_same_spec() {
    let config = r#""connector.class": "io.debezium.connector.postgresql.PostgresConnector", "topic.prefix": "p",
                    "database.port": 5433, "table.include.list": "a\\.größe, a.b", "tombstones.on.delete": false"#;
    let bare = format!("{{{config}, \"name\": \"c\"}}");
    let files = [
        format!("// a\n{{\"name\": \"c\", /* b */ \"config\": {{{config}}}, \"tasks\": []}} // <1>"),
        format!(
            "apiVersion: kafka.strimzi.io/v1\nkind: KafkaConnector\nmetadata: {{name: c}}\nspec:\n  config: {{{config}}}"
        ),
        "# a\r\nname = c\r\nconnector.class: io.debezium.connector.postgresql.PostgresConnector\r\ntopic.prefix=p \r\n\
         database.port=5433\r\ntable.include.list=a\\\\.gr\\u00f6ße,\\\r\n    a.b\r\ntombstones.on.delete=FALSE"
            .into(),
    ];
    let expected = spec_of(&import(&bare, &[]).unwrap());
    assert_eq!(expected["tables"], json!([{"name": "a.\"größe\""}, {"name": "a.b"}]));
    for file in files {
        assert_eq!(spec_of(&import(&file, &[]).unwrap()), expected, "{file}");
    }
}

#[test]
fn tables_and_columns_keep_their_meaning() {
    for (properties, expected) in [
        ("", json!([{"name": "*.*"}])),
        (
            "schema.include.list=a,b\ntable.exclude.list=a.tmp.*",
            json!([{"name": "a.*", "except": ["a.tmp*"]}, {"name": "b.*"}]),
        ),
        ("schema.exclude.list=b\ntable.include.list=a.x,b.x", json!([{"name": "a.x"}])),
        (
            "schema.include.list=a\ncolumn.exclude.list=a.t.(y|no)\nmessage.key.columns=a.t:k,l",
            json!([{"name": "a.t", "excludeColumns": ["y", "no"], "key": ["k", "l"]}, {"name": "a.*"}]),
        ),
        (
            "schema.include.list=a\ncolumn.mask.with.2.chars=a[.].*[.]ssn\nreplica.identity.autoset.values=a.t:FULL",
            json!([
                {"name": "a.t", "mask": {"ssn": {"replace": "**", "optional": true}}, "replicaIdentity": "Full"},
                {"name": "a.*", "mask": {"ssn": {"replace": "**", "optional": true}}},
            ]),
        ),
        (
            "table.include.list=.*,a[.].*\ncolumn.truncate.to.1.chars=a[.].*[.]v\nmessage.key.columns=a.t:k",
            json!([
                {"name": "a.t", "mask": {"v": {"truncate": 1, "optional": true}}, "key": ["k"]},
                {"name": "a.*", "mask": {"v": {"truncate": 1, "optional": true}}},
                {"name": "*.*"},
            ]),
        ),
        (
            "table.include.list=a.t,a.u\ncolumn.include.list=a.t.id,a.t.v,a[.]u[.].*",
            json!([{"name": "a.t", "columns": ["id", "v"]}, {"name": "a.u"}]),
        ),
        (
            &format!(
                "table.include.list=a.t,b[.].*\n{ROUTER}transforms.r.regex=([^.]+)[.]([^.]+)[.]([^.]+)\ntransforms.r.replacement=$2_$3"
            ),
            json!([{"name": "a.t", "topic": "a_t"}, {"name": "b.*", "topic": "b_{table}"}]),
        ),
        (
            "table.include.list=a.t,a.outbox\ntransforms=o\ntransforms.o.type=io.debezium.transforms.outbox.EventRouter\n\
             transforms.o.predicate=p\npredicates=p\npredicates.p.pattern=.*outbox\n\
             predicates.p.type=org.apache.kafka.connect.transforms.predicates.TopicNameMatches\n\
             transforms.o.route.topic.replacement=${routedByValue}.events\n\
             transforms.o.table.fields.additional.placement=type:header:eventType",
            json!([{"name": "a.t"}, {"name": "a.outbox", "outbox": {"topic": "{value}.events",
                   "additionalFields": [{"column": "type", "placement": "Header", "alias": "eventType"}]}}]),
        ),
    ] {
        assert_eq!(spec(properties)["tables"], expected, "{properties}");
    }
}

#[test]
fn deletes_are_flattened_as_each_version_of_debezium_did() {
    for (option, deletes, tombstones) in [
        ("add.fields=op", "Drop", true),
        ("delete.tombstone.handling.mode=drop", "Drop", false),
        ("delete.tombstone.handling.mode=rewrite", "Rewrite", false),
        ("delete.tombstone.handling.mode=rewrite-with-tombstone", "Rewrite", true),
        ("delete.handling.mode=rewrite", "Rewrite", false),
        ("drop.tombstones=false", "Drop", true),
    ] {
        let format = &spec(&format!("transforms=u\n{UNWRAP}transforms.u.{option}"))["format"];
        assert_eq!(
            (&format["flat"]["deletes"], &format["tombstones"]),
            (&json!(deletes), &json!(tombstones)),
            "{option}"
        );
    }
}

#[test]
fn the_example_is_supported() {
    let imported = import(include_str!("../../../examples/debezium/connector.json"), &["--take-over"]).unwrap();
    assert_eq!(imported.unsupported, [""; 0]);
}

#[test]
fn field_transforms_and_delivery_settings_are_kept() {
    let spec = spec(&format!(
        "table.include.list=a.t\ntransforms=u,f,m,l\n{UNWRAP}\
         transforms.f.type=org.apache.kafka.connect.transforms.ReplaceField$Value\n\
         transforms.f.exclude=x\ntransforms.f.renames=old:new\n\
         transforms.m.type=org.apache.kafka.connect.transforms.MaskField$Value\n\
         transforms.m.fields=new\ntransforms.m.replacement=***\n\
         transforms.l.type=io.debezium.transforms.ByLogicalTableRouter\ntransforms.l.key.enforce.uniqueness=false\n\
         transforms.l.topic.regex=(.*)shop(.*)\ntransforms.l.topic.replacement=$1all\n\
         key.converter=org.apache.kafka.connect.storage.StringConverter\nheartbeat.interval.ms=1500\n\
         snapshot.mode=when_needed\nerrors.tolerance=all\nskipped.operations=none\nproducer.override.batch.size=5\n\
         topic.creation.default.partitions=6\ntopic.creation.default.replication.factor=-1\n\
         topic.creation.default.cleanup.policy=delete"
    ));
    let table = json!({"name": "a.t", "excludeColumns": ["x"], "rename": {"old": "new"},
                       "mask": {"old": {"replace": "***"}}, "topic": "all"});
    for (pointer, expected) in [
        ("/tables/0", table),
        ("/heartbeat", json!({"interval": "1s500ms", "topic": "__debezium-heartbeat.all"})),
        ("/onGap", json!("Resnapshot")),
        ("/onBadRecord", json!("DeadLetter")),
        ("/format/keyEncoding", json!("String")),
        ("/sink/kafka/producer", json!({"batch.size": "5"})),
        ("/sink/kafka/topics", json!({"partitions": 6, "config": {"cleanup.policy": "delete"}})),
    ] {
        assert_eq!(spec.pointer(pointer), Some(&expected));
    }
    assert_eq!(spec.get("operations"), None);
}

#[test]
fn what_cannot_be_kept_is_named_and_suspends_the_pipeline() {
    for (properties, named) in [
        ("some.new.property=1", "some.new.property"),
        ("table.include.list=a.t,a.t_[0-9]+", "a.t_[0-9]+"),
        ("column.exclude.list=.*[.].*[.]password", "column.exclude.list"),
        ("table.include.list=a.t\ncolumn.mask.with.3.chars=a.t.pii_.*", "column.mask.with.3.chars"),
        ("snapshot.mode=always", "snapshot.mode"),
        ("skip.messages.without.change=true", "skip.messages.without.change"),
        ("decimal.handling.mode=${env:MODE}", "placeholder"),
        ("value.converter=io.confluent.connect.protobuf.ProtobufConverter", "value.converter"),
        (&format!("transforms=u\n{UNWRAP}transforms.u.route.by.field=x"), "transforms.u.route.by.field"),
        ("transforms=f\ntransforms.f.type=io.debezium.transforms.Filter", "CEL"),
        (&format!("{ROUTER}transforms.r.regex=(.*)_shard(.*)\ntransforms.r.replacement=$1"), "list them by name"),
    ] {
        let imported = import(&format!("{BASE}{properties}"), &[]).unwrap();
        assert!(imported.unsupported.iter().any(|line| line.contains(named)), "{:?}", imported.unsupported);
        assert_eq!(spec_of(&imported)["suspend"], true);
    }
    let old_plugin = import(BASE, &["--take-over", "--set=plugin.name=decoderbufs"]).unwrap();
    assert!(old_plugin.unsupported[0].starts_with("plugin.name"));
}

#[test]
fn no_password_is_printed() {
    let properties = "table.include.list=a.t\ncolumn.mask.hash.SHA-256.with.salt.hunter2=a.t.v\nunknown.secret=hunter2\n\
        value.converter=io.confluent.connect.avro.AvroConverter\nvalue.converter.basic.auth.user.info=u:hunter2\n\
        value.converter.schema.registry.url=https://u:hunter2@registry:8081\ndatabase.sslpassword=hunter2\n\
        producer.override.security.protocol=SASL_SSL\nproducer.override.sasl.mechanism=SCRAM-SHA-512\n\
        producer.override.sasl.jaas.config=password=\"hunter2\"\nproducer.override.ssl.truststore.password=hunter2";
    let imported = import(&format!("{BASE}{properties}"), &[]).unwrap();
    assert!(!format!("{}{:?}", imported.manifest, imported.unsupported).contains("hunter2"), "{}", imported.manifest);
    let spec = spec_of(&imported);
    let registry = json!({"url": "https://registry:8081", "secretRef": {"name": "shop-cdc-registry"}});
    assert_eq!(spec["format"]["schemaRegistry"], registry);
    assert_eq!(spec["sink"]["kafka"]["sasl"]["mechanism"], "ScramSha512");
    assert_eq!(spec["sink"]["kafka"]["tls"]["caSecretRef"]["name"], "shop-cdc-kafka-ca");
}

#[test]
fn other_files_are_refused_with_the_cause() {
    for (text, expected) in [
        ("", "no connector.class"),
        ("{\n\"a\": 1,\n}", "line 3"),
        ("connector.class=io.debezium.connector.mysql.MySqlConnector", "not Debezium's PostgreSQL connector"),
        ("kind: Secret", "0 KafkaConnectors"),
    ] {
        let error = format!("{:#}", import(text, &[]).err().unwrap());
        assert!(error.contains(expected), "{error}");
    }
}
