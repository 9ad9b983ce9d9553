//! Values at the edges of their types.

use proptest::prelude::*;

use super::{
    parsers::{mutated, mutations},
    *,
};
use crate::PgType;

fn plain(oid: u32) -> PgType {
    PgType::Plain { oid, modifier: -1 }
}

fn numeric(precision: i32, scale: i32) -> PgType {
    PgType::Plain { oid: NUMERIC, modifier: (precision << 16 | scale & 0x7ff) + 4 }
}

fn extension(name: &str) -> PgType {
    PgType::Extension { name: name.to_owned(), modifier: -1 }
}

fn array(element: PgType, dimensions: usize) -> PgType {
    PgType::Array { element: Box::new(element), delimiter: b',', dimensions }
}

fn pipeline(format: &Json, pg_type: &PgType) -> Pipeline {
    let relation = relation(&[("id", INT4), ("v", 0)]);
    let mut catalog = catalog(&relation);
    catalog.columns[1].pg_type = pg_type.clone();
    Pipeline::with_catalog(format.clone(), json!({}), &relation, &catalog).unwrap()
}

/// The format, the type, PostgreSQL's text, and the JSON or a part of the error.
fn cases() -> Vec<(Json, PgType, &'static str, Result<Json, &'static str>)> {
    let (bare, typed) = (|| json!({}), || json!({"encoding": "JsonWithSchema"}));
    let (date, time, timestamp, zoned, interval) = (1082, 1083, 1114, 1184, 1186);
    vec![
        (bare(), plain(NUMERIC), "1.50", Ok(json!("1.50"))),
        (bare(), plain(NUMERIC), "NaN", Ok(json!("NaN"))),
        (bare(), plain(790), "-$1,234.50", Ok(json!("-1234.50"))),
        (typed(), plain(790), "-$92,233,720,368,547,758.08", Ok(json!("gAAAAAAAAAA="))),
        (typed(), numeric(10, 2), "1.28", Ok(json!("AIA="))),
        (typed(), numeric(10, 2), "-1.28", Ok(json!("gA=="))),
        (typed(), numeric(5, -2), "12300", Ok(json!("MAw="))),
        (typed(), numeric(2, 5), "0.00012", Ok(json!("DA=="))),
        (typed(), plain(NUMERIC), "-1.50", Ok(json!({"scale": 1, "value": "8Q=="}))),
        (typed(), numeric(10, 2), "NaN", Err("format.decimals")),
        (json!({"decimals": "Double"}), plain(NUMERIC), "-Infinity", Ok(json!("-Infinity"))),
        (bare(), plain(timestamp), "0044-03-15 12:00:00.5 BC", Ok(json!("0044-03-15T12:00:00.5 BC"))),
        (bare(), plain(zoned), "0044-03-15 12:00:00+00 BC", Ok(json!("-0043-03-15T12:00:00.000000Z"))),
        (bare(), plain(zoned), "294276-12-31 23:59:59+00", Ok(json!("+294276-12-31T23:59:59.000000Z"))),
        (typed(), plain(date), "0044-03-15 BC", Ok(json!(-735_160))),
        (typed(), plain(date), "infinity", Ok(json!(i32::MAX))),
        (typed(), plain(timestamp), "-infinity", Ok(json!(-9_223_372_036_832_400_000i64))),
        (typed(), plain(timestamp), "294276-12-31 23:59:59", Err("format.times")),
        (json!({"times": "Connect"}), plain(timestamp), "1969-12-31 23:59:59.9999", Ok(json!(-1))),
        (json!({"times": "IsoString"}), plain(time), "24:00:00", Ok(json!("24:00:00Z"))),
        (typed(), plain(1266), "12:00:00+01:02:03", Ok(json!("10:57:57Z"))),
        (typed(), plain(interval), "PT8.2S", Ok(json!(8_200_000))),
        (typed(), plain(interval), "P178000000Y", Err("format.intervals")),
        (bare(), plain(interval), "P-1DT-0.000001S", Ok(json!("P0Y0M-1DT0H0M-0.000001S"))),
        (bare(), plain(interval), "-infinity", Ok(json!("-infinity"))),
        (bare(), plain(1560), "1000000001", Ok(json!("AQI="))),
        (json!({"binary": "Base64UrlSafe"}), plain(17), r"\xfbfffe", Ok(json!("-__-"))),
        (bare(), array(plain(INT4), 1), "{{1,2},{3,NULL}}", Ok(json!([[1, 2], [3, null]]))),
        (typed(), array(plain(INT4), 2), "{{1},{NULL}}", Ok(json!([[1], [null]]))),
        (typed(), array(plain(INT4), 2), "{}", Ok(json!([]))),
        (typed(), array(plain(INT4), 1), "{{1},{2}}", Err("dimensions")),
        (typed(), array(array(plain(TEXT), 1), 1), r#"{"{a,\"b c\"}",NULL}"#, Ok(json!([["a", "b c"], null]))),
        (typed(), extension("hstore"), r#""a"=>NULL, "\""=>"b""#, Ok(json!(r#"{"a":null,"\"":"b"}"#))),
        (json!({"hstore": "Map"}), extension("hstore"), r#""a"=>NULL, "c"=>"b""#, Ok(json!({"a": null, "c": "b"}))),
        (typed(), extension("sparsevec"), "{}/70000", Err("declare them")),
        (typed(), extension("halfvec"), "[1,-2.5]", Ok(json!([1.0, -2.5]))),
        (
            typed(),
            PgType::Extension { name: "sparsevec".into(), modifier: 70000 },
            "{2:1.5}/70000",
            Ok(json!({"dimensions": 70000, "vector": [[2, 1.5]]})),
        ),
        (
            typed(),
            extension("geometry"),
            "0107000020E610000000000000",
            Ok(json!({"wkb": "AQcAACDmEAAAAAAAAA==", "srid": 4326})),
        ),
        (
            typed(),
            plain(600),
            "(1.5,-2)",
            Ok(json!({"x": 1.5, "y": -2.0, "wkb": "AQEAAAAAAAAAAAD4PwAAAAAAAADA", "srid": null})),
        ),
        (typed(), plain(TEXT), "?", Ok(json!("__debezium_unavailable_value"))),
        (json!({"toastPlaceholder": "ab"}), extension("hstore"), "?", Ok(json!(r#"{"ab":"ab"}"#))),
        (json!({"toastPlaceholder": "ab"}), array(plain(21), 1), "?", Ok(json!([97, 98]))),
        (typed(), array(plain(2950), 1), "?", Ok(json!(["b68a35a7-17ad-35b3-af2a-ae46edb4545a"]))),
    ]
}

#[test]
fn a_value_is_true_or_is_a_bad_record() {
    for (format, pg_type, text, expected) in cases() {
        match (pipeline(&format, &pg_type).try_send(Op::Insert(&row(["1", text]))), expected) {
            (Ok(sent), Ok(expected)) => {
                let value = sent[0].json();
                assert_eq!(value.get("payload").unwrap_or(&value)["after"]["v"], expected, "{text}");
            }
            (Err(cause), Err(fix)) => assert!(cause.contains("\"v\"") && cause.contains(fix), "{cause}"),
            other => panic!("{text}: {other:?}"),
        }
    }
}

#[test]
fn every_form_and_its_placeholder_fit_the_avro_schema() {
    for (mut format, pg_type, text, expected) in cases() {
        let typed = format.get("encoding").is_some();
        format["encoding"] = "Avro".into();
        let mut pipeline = pipeline(&format, &pg_type);
        for text in [text, "?", "~"] {
            match pipeline.try_send(Op::Insert(&row(["1", text]))) {
                Ok(sent) => assert_eq!(pipeline.avro_prefix(sent[0].value.as_deref().unwrap()).1, b"", "{text}"),
                Err(cause) => assert!(text.len() > 1 && (!typed || expected.is_err()), "{cause}"),
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 5000, ..seeded() })]

    #[test]
    fn damaged_text_gives_an_error_or_json(case in proptest::sample::select(cases()), mutations in mutations()) {
        let (format, pg_type, text, _) = case;
        let text = String::from_utf8_lossy(&mutated(text.into(), &mutations)).into_owned();
        if let Ok(sent) = pipeline(&format, &pg_type).try_send(Op::Insert(&row(["1", &text]))) {
            let json = serde_json::from_slice::<serde::de::IgnoredAny>(sent[0].value.as_deref().unwrap());
            prop_assert!(json.is_ok(), "{text}");
        }
    }
}
