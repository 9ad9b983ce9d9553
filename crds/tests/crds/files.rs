use std::fs;

use tailrace_crds::manifest::{self, Manifests};
use tailrace_spec::limits;

const FILE: &str = "\
apiVersion: v1
kind: Secret
metadata: {name: db}
data: {username: YWRtaW4=, password: b2xk}
stringData: {host: db.internal, dbname: shop, password: hunter2}
---
apiVersion: tailrace.dev/v1alpha1
kind: CdcPipeline
metadata:
  name: orders
spec:
  source:
    postgres:
      secretRef: {name: db}
  tables:
    - name: public.orders
    - name: public.items
      columns: [id, v]
  wal:
    cap: 50Gi
  sink:
    kafka:
      bootstrapServers: [kafka:9092]
";

fn login(manifests: &Manifests) -> String {
    let endpoint = manifests.secrets("default").admin(&manifests.pipelines[0].spec.source, None).unwrap();
    format!("{}:{}@{endpoint}", endpoint.user, endpoint.password.as_ref().unwrap().expose())
}

#[test]
fn a_mistake_gets_its_line_its_field_and_the_remedy() {
    for (right, wrong, expected) in [
        (
            "bootstrapServers",
            "bootstrapServer",
            "f:23: spec.sink.kafka.bootstrapServer: unknown field; did you mean bootstrapServers?",
        ),
        ("columns", "colums", "f:18: spec.tables[1].colums: unknown field; did you mean columns?"),
        (
            "  wal:",
            "  onGap: resnapshot\n  wal:",
            "f:19: spec.onGap: unknown value \"resnapshot\"; did you mean Resnapshot?",
        ),
        ("50Gi", "50GB", "f:20: spec.wal.cap: is not spelled correctly. A size such as `50Gi`"),
        ("50Gi", "50", "f:20: spec.wal.cap: must be at least 1Mi"),
        ("  wal:\n    cap: 50Gi\n", "", "f:11: spec.wal: is required: set wal.cap"),
        ("[id, v]", "[x, y]", "f:18: spec.tables[1].columns[1]: must be a string; put it in quotes"),
        ("columns: [id, v]", "where: a); DROP TABLE b", "f:18: spec.tables[1].where: has unbalanced"),
        ("columns: [id, v]", "filter: op = 'd'", "f:18: spec.tables[1].filter: is not valid CEL"),
        (
            "columns: [id, v]",
            "columns: [id]\n      key: [v]",
            "f:19: spec.tables[1].key: names \"v\", which is not in columns",
        ),
        ("[id, v]", "[]", "f:18: spec.tables[1].columns: may not be empty"),
        ("public.items", "ORDERS", "f:17: spec.tables[1].name: public.orders is listed twice"),
        ("public.items", &"é".repeat(32), "f:17: spec.tables[1].name: \"éé"),
        (
            "kind: CdcPipeline",
            "kind: CDCPipeline",
            "f:8: kind: unknown kind \"CDCPipeline\"; did you mean CdcPipeline?",
        ),
        ("v1alpha1", "v1", "f:7: apiVersion: must be tailrace.dev/v1alpha1"),
        ("b2xk", "hunter2!", "f:4: data.password: is not base64"),
        ("    cap: 50Gi", "    cap: 50Gi\n    cap: 1Gi", "f: "),
        ("password: hunter2}", "password: \"hunter2}", "f: "),
    ] {
        let error = manifest::parse("f", &FILE.replace(right, wrong)).unwrap_err();
        assert!(error.0.len() == 1 && error.0[0].starts_with(expected), "{wrong}: {error}");
        assert!(error.0[0].contains("line ") || expected != "f: ", "{error}");
        assert!(!error.0[0].contains("hunter2"), "{error}");
    }
}

#[test]
fn a_file_means_the_same_however_it_was_saved_or_wrapped() {
    let expected = manifest::parse("f", FILE).unwrap();
    assert_eq!(login(&expected), "admin:hunter2@db.internal:5432/shop");
    let objects: Vec<_> = tailrace_crds::yaml::read(FILE).unwrap().into_iter().map(|document| document.value).collect();
    let foreign =
        "---\n# nothing\n---\napiVersion: postgresql.cnpg.io/v1\nkind: Publication\nmetadata: {name: p}\n---\n";
    let utf16: Vec<u8> = format!("\u{feff}{FILE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in [
        format!("\u{feff}{}", FILE.replace('\n', "\r\n")).into_bytes(),
        utf16,
        format!("{foreign}{FILE}{foreign}").into_bytes(),
        serde_json::json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string().into_bytes(),
        FILE.replace("  wal:", "  suspend: no\n  format:\n  <<: {onGap: Halt}\n  wal:").into_bytes(),
    ] {
        fs::write(&file, &bytes).unwrap();
        let found = manifest::load(file.path(), None).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!((&found.pipelines, login(&found)), (&expected.pipelines, login(&expected)));
    }
}

#[test]
fn a_given_namespace_is_for_objects_that_name_none() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, FILE.replace("{name: db}\ndata", "{name: db, namespace: other}\ndata")).unwrap();
    let manifests = manifest::load(file.path(), Some("shop")).unwrap();
    assert_eq!(manifests.pipelines[0].owner("").to_string(), "shop/orders");
    assert!(manifests.secrets("other").contains("db"));
}

#[test]
fn a_uri_stands_in_only_for_a_secret_that_the_file_lacks() {
    let (_, pipeline_alone) = FILE.split_once("---\n").unwrap();
    for (text, expected) in [(FILE, "admin:hunter2@db.internal:5432/shop"), (pipeline_alone, "u:p@localhost:5432/d")] {
        let mut manifests = manifest::parse("f", text).unwrap();
        manifests.stand_in("postgres://u:p@localhost/d");
        assert_eq!(login(&manifests), expected);
    }
}

#[test]
fn what_is_past_a_limit_is_refused_by_name() {
    let with_tables = |count: usize| {
        let more: String = (2..count).map(|n| format!("    - {{name: t{n}}}\n")).collect();
        manifest::parse("f", &FILE.replace("  wal:", &format!("{more}  wal:")))
    };
    assert_eq!(with_tables(limits::TABLES).unwrap().pipelines[0].spec.tables.len(), limits::TABLES);
    assert_eq!(with_tables(limits::TABLES + 1).unwrap_err().0, ["f:15: spec.tables: may have at most 2000 entries"]);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, vec![b' '; limits::FILE_BYTES + 1]).unwrap();
    assert!(manifest::load(file.path(), None).unwrap_err().to_string().ends_with("larger than the limit of 8 MiB"));
}

#[test]
fn deep_nesting_is_an_error_and_not_a_crash() {
    let parse = |field: String| manifest::parse("f", &FILE.replace("columns: [id, v]", &field));
    for (open, close) in [("(", ")"), ("[", "]"), ("f(", ")"), ("{1:", "}"), ("a+", ""), ("a.", ""), ("a?b:", "")] {
        let nested = |depth: usize| format!("filter: '{}a{}'", open.repeat(depth), close.repeat(depth));
        assert!(parse(nested(usize::from(limits::EXPRESSION_DEPTH) - 1)).is_ok(), "{open}");
        assert!(parse(nested((limits::EXPRESSION - 1) / (open.len() + close.len()))).is_err(), "{open}");
    }
    assert!(parse(format!("filter: {}", ["id == 1"; 500].join(" || "))).is_ok());
    assert!(parse(format!("columns: {}", "[".repeat(100_000))).is_err());
}
