//! SQL on which Debezium is right, and so on which Tailrace has to equal it.

use tailrace_e2e::stack;

/// Each type with its values. They become the columns of one table.
const TYPES: &[(&str, &[&str])] = &[
    ("int2", &["0", "-32768", "32767"]),
    ("int4", &["-2147483648", "2147483647"]),
    ("int8", &["-9223372036854775808", "9223372036854775807"]),
    ("oid", &["0", "4294967295"]),
    ("float4", &["-0", "1.1", "NaN", "-Infinity", "3.4028235e38", "1e7", "0.0001"]),
    ("float8", &["0", "100", "Infinity", "1e300", "9999999", "0.001", "123456789.123456789"]),
    ("numeric", &["0", "-1.5", "100", "128", "-128", "1e-30", "123456789012345678901234567890123456789012345.6789"]),
    ("numeric(10,2)", &["0", "1.5", "-1.28", "1.28", "99999999.99"]),
    ("numeric(10)", &["0", "-1", "9999999999"]),
    ("numeric(2,2)", &["0.12"]),
    ("money", &["0", "1234.56", "-1234.56"]),
    ("bool", &["t", "f"]),
    ("bit(1)", &["1", "0"]),
    ("bit(10)", &["1000000001", "0000000001", "0000000000", "1100000000"]),
    ("varbit", &["", "0001", "100000000"]),
    ("char(5)", &["ab", "", "é"]),
    ("\"char\"", &["a", ""]),
    ("varchar(10)", &["", "ab  "]),
    ("text", &["", "żółć 日本語 😀", "\x01\x08\t\n\x0c\r\x1f\x7f", r#""q" 's' \ /"#, "\u{2028}\u{feff}", "NULL"]),
    ("bytea", &[r"\x", r"\x00ff10", r"\xfbfffe"]),
    ("uuid", &["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"]),
    ("json", &[r#"{"b": 1,  "a":[1.0,2], "a":null}"#, "null"]),
    ("jsonb", &[r#"{"b": 1,  "a":[1.0,1e3,"é\n"]}"#]),
    ("xml", &[r#"<a x="1">é</a>"#]),
    ("inet", &["192.0.2.1/24", "2001:db8::1"]),
    ("cidr", &["192.0.2.0/24"]),
    ("macaddr", &["08-00-2B-01-02-03"]),
    ("macaddr8", &["08:00:2b:01:02:03:04:05"]),
    ("date", &["2024-02-29", "1969-12-31", "1700-01-01"]),
    ("time", &["00:00", "12:34:56.789012", "23:59:59.999999"]),
    ("time(0)", &["12:34:56"]),
    ("time(3)", &["12:34:56.78"]),
    ("timetz", &["12:34:56.789+02", "00:30+05:30", "23:59:59.999999-15:59"]),
    ("timestamp", &["2024-02-29 12:34:56.789012", "1969-12-31 23:59:59.999", "1700-01-01"]),
    ("timestamp(3)", &["2024-02-29 12:34:56.789", "1969-12-31 23:59:59.9"]),
    ("timestamptz", &["2024-02-29 12:34:56.789012+02", "2024-01-01 00:00:00.1+00", "10000-01-01 00:00+00", "infinity"]),
    ("timestamptz(0)", &["2024-01-01 00:00+00"]),
    ("timestamptz(3)", &["2024-01-01 00:00:00.12+00"]),
    ("interval", &["0", "1 year 2 mons 3 days 04:05:06.5", "-1 day +02:00", "-00:00:00.25", "100:00:00"]),
    ("mood", &["sad", "ü x"]),
    ("positive", &["5"]),
    ("price", &["1.5"]),
    ("int4range", &["[1,10]", "empty", "(,)"]),
    ("numrange", &["(1.10,2.2]"]),
    ("daterange", &["[2024-01-01,infinity)"]),
    ("tstzrange", &["[2024-01-01 00:00+02,2024-01-02 00:00+02)"]),
    ("hstore", &["a=>NULL", r#""k \"q\""=>"é""#, ""]),
    ("ltree", &["a.b.c", ""]),
    ("citext", &["MiXed"]),
    ("point", &["(1.5,-2)"]),
    ("tsvector", &["fat:2A cat:3,5"]),
    ("vector(3)", &["[1,-2.5,0.1]"]),
    ("halfvec(2)", &["[1,-2.5]"]),
    ("sparsevec(9)", &["{2:1.5}/9"]),
    ("int2[]", &["{1,NULL}"]),
    ("int4[]", &["{1,2}", "{}", "[5:6]={1,2}"]),
    ("float8[]", &["{1e300,-Infinity,NULL}"]),
    ("bool[]", &["{t,f,NULL}"]),
    ("text[]", &[r#"{a,"b c","",NULL,"NULL","q\"\\","{x}",é}"#]),
    ("bytea[]", &[r#"{"\\x00ff",NULL}"#]),
    ("numeric[]", &["{1.5,-2,NULL}"]),
    ("numeric(10,2)[]", &["{1.5,NULL}"]),
    ("uuid[]", &["{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,NULL}"]),
    ("mood[]", &[r#"{sad,"ü x"}"#]),
    ("date[]", &["{2024-02-29,NULL}"]),
    ("timestamp[]", &[r#"{"2024-02-29 12:34:56.789012",NULL}"#]),
    ("timestamptz[]", &[r#"{"2024-02-29 12:34:56.789012+02",NULL}"#]),
    ("jsonb[]", &[r#"{"{\"a\": 1}",NULL}"#]),
    ("inet[]", &["{192.0.2.1,NULL}"]),
    ("ltree[]", &["{a.b,c}"]),
];

/// The table `types`, with a row for each place in the lists of values and a last one of nulls.
pub fn types_table() -> String {
    // The stack's older servers come with a pgvector from before `halfvec` and `sparsevec`.
    let types = || TYPES.iter().filter(|(name, _)| stack::postgres_version() >= 16 || !name.contains("vec("));
    let columns: Vec<_> = types().map(|(name, _)| format!("\"{}\" {name}", name.replace('"', "_"))).collect();
    let rows = (0..8).map(|row| {
        let literal =
            |(_, values): &(_, &[&str])| values.get(row).map_or("NULL".to_owned(), |value| format!("$v${value}$v$"));
        format!("({row}, {})", types().map(literal).collect::<Vec<_>>().join(", "))
    });
    format!(
        "CREATE EXTENSION hstore; CREATE EXTENSION ltree; CREATE EXTENSION citext; CREATE EXTENSION vector;
         CREATE TYPE mood AS ENUM ('sad', 'ok', 'ü x');
         CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE DOMAIN price AS numeric(8,3);
         CREATE TABLE types (id int PRIMARY KEY, {});
         INSERT INTO types VALUES {};",
        columns.join(", "),
        rows.collect::<Vec<_>>().join(", "),
    )
}

/// What exists before the snapshot.
pub const TABLES: &str = r#"
    CREATE TABLE plain (id serial PRIMARY KEY, v text, big text);
    ALTER TABLE plain ALTER big SET STORAGE EXTERNAL;
    INSERT INTO plain (v, big) VALUES ('a', repeat('x', 3000)), ('b', NULL);

    CREATE TABLE whole (id int PRIMARY KEY, v text, big text);
    ALTER TABLE whole REPLICA IDENTITY FULL, ALTER big SET STORAGE EXTERNAL;
    INSERT INTO whole VALUES (1, 'a', repeat('x', 3000));

    CREATE TABLE composite (
        t text DEFAULT 'it''s 😀', u uuid DEFAULT gen_random_uuid(), n numeric(5,2) DEFAULT 1.5, at timestamptz DEFAULT now(),
        d date DEFAULT CURRENT_DATE, ts timestamp DEFAULT '2020-01-01', b bool DEFAULT true, f float8 DEFAULT 1e10,
        i int DEFAULT -1, g bigint GENERATED BY DEFAULT AS IDENTITY, m mood DEFAULT 'ok', c varchar(9) DEFAULT upper('x'),
        x int DEFAULT 1 + 2, v text, PRIMARY KEY (u, n, at, t, d, ts, b, f, i, g, m, c, x) INCLUDE (v));
    INSERT INTO composite (t) VALUES (E'q"\\é\x1f😀');

    CREATE TABLE keyless (a int, v text);
    ALTER TABLE keyless REPLICA IDENTITY FULL;
    INSERT INTO keyless VALUES (1, 'a');

    CREATE TABLE indexed (u int NOT NULL UNIQUE, v text);
    ALTER TABLE indexed REPLICA IDENTITY USING INDEX indexed_u_key;
    INSERT INTO indexed VALUES (1, 'a');

    CREATE TABLE "Odd name😀" ("ID" int PRIMARY KEY, "col name" int, "żółć" int);
    INSERT INTO "Odd name😀" VALUES (1, 2, 3);

    CREATE TABLE parts (id int, r text, v text, PRIMARY KEY (id, r)) PARTITION BY LIST (r);
    CREATE TABLE parts_eu PARTITION OF parts FOR VALUES IN ('eu');
    CREATE TABLE parts_us PARTITION OF parts FOR VALUES IN ('us');

    CREATE TABLE altered (id int PRIMARY KEY, a int);

    CREATE TABLE outbox (
        id uuid PRIMARY KEY DEFAULT gen_random_uuid(), aggregatetype text NOT NULL, aggregateid text NOT NULL, type text,
        payload jsonb);
"#;

/// What is streamed, one transaction each.
pub const CHANGES: &[&str] = &[
    "CREATE TEMP TABLE again AS TABLE types; UPDATE again SET id = id + 100; INSERT INTO types TABLE again",
    "INSERT INTO plain (v) SELECT n FROM generate_series(1, 20) n",
    "UPDATE plain SET v = 'c' WHERE id = 1; UPDATE plain SET id = 100 WHERE id = 2; DELETE FROM plain WHERE id > 20",
    "UPDATE whole SET v = 'b'; UPDATE whole SET id = 2; DELETE FROM whole",
    "INSERT INTO composite DEFAULT VALUES; UPDATE composite SET v = 'b'; DELETE FROM composite",
    "INSERT INTO keyless VALUES (2, 'b'); UPDATE keyless SET v = 'c'; DELETE FROM keyless WHERE a = 1",
    "UPDATE indexed SET v = 'b'; UPDATE indexed SET u = 2; DELETE FROM indexed",
    r#"UPDATE "Odd name😀" SET "col name" = NULL"#,
    "INSERT INTO parts VALUES (1, 'eu', 'a'); UPDATE parts SET r = 'us'",
    "BEGIN; INSERT INTO altered VALUES (1, 1); SAVEPOINT s; INSERT INTO altered VALUES (2, 2); ROLLBACK TO s; COMMIT",
    "ALTER TABLE altered ADD b text; INSERT INTO altered VALUES (3, 3, 'x')",
    "ALTER TABLE altered DROP a; ALTER TABLE altered RENAME b TO c; INSERT INTO altered VALUES (4, 'y')",
    "SELECT pg_logical_emit_message(true, 'app', 'hello'); SELECT pg_logical_emit_message(false, 'app', '\\x00ff'::bytea)",
    r#"INSERT INTO outbox (aggregatetype, aggregateid, type, payload) VALUES
           ('order', 'o-1', 'Placed', '{"n": 1, "big": 5000000000, "x": 1.5, "lines": [{"sku": "a"}], "to": {"ok": true}}'),
           ('order', 'o-2', 'Paid', '{"tags": ["a", "b"]}');
       UPDATE outbox SET type = 'Edited';
       DELETE FROM outbox"#,
];
