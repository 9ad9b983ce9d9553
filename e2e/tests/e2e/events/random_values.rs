//! A table of every type, filled by PostgreSQL with seeded random values.

use tailrace_e2e::{Database, size};

const HELPERS: &str = r#"
    CREATE EXTENSION hstore; CREATE EXTENSION ltree; CREATE EXTENSION citext; CREATE EXTENSION vector;
    CREATE TYPE mood AS ENUM ('sad', 'a,b', 'NULL', 'é "x"');
    CREATE TYPE pair AS (a int, b text);
    CREATE TYPE floatrange AS RANGE (subtype = float8);
    CREATE DOMAIN feeling AS mood; CREATE DOMAIN price AS numeric(8,3); CREATE DOMAIN cost AS price;
    CREATE DOMAIN words AS text[];
    CREATE FUNCTION within(low numeric, high numeric) RETURNS numeric LANGUAGE sql
        RETURN floor(low + (high - low + 1) * random()::numeric);
    CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
        RETURN choices[within(1, cardinality(choices))];
    CREATE FUNCTION some_of(most int, VARIADIC choices text[]) RETURNS text LANGUAGE sql
        RETURN (SELECT coalesce(string_agg(pick(VARIADIC choices), ''), '') FROM generate_series(1, within(0, most)) n);
    CREATE FUNCTION word() RETURNS text LANGUAGE sql
        RETURN some_of(12, 'a', 'é', 'ÿ', ' ', '"', '''', '\', ',', '{', '}', '=>', 'NULL', '\N', E'\n', E'\t', E'\r', chr(1), chr(11));
    CREATE FUNCTION digits(most int) RETURNS text LANGUAGE sql RETURN '0' || some_of(most, '0', '0', '1', '2', '5', '8', '9');
    CREATE FUNCTION signed(whole int, fraction int) RETURNS text LANGUAGE sql
        RETURN pick('', '-') || digits(whole) || '.' || digits(fraction);
    CREATE FUNCTION real_number(exponent int) RETURNS text LANGUAGE sql
        RETURN pick(signed(8, 8), signed(1, 16) || 'e' || within(-exponent, exponent), 'NaN', 'Infinity', '-Infinity', '-0');
    CREATE FUNCTION moment(days int) RETURNS timestamp LANGUAGE sql
        RETURN '1970-01-01'::date + pick(within(-2440000, days)::text, within(-40000, 40000)::text)::int
               + within(0, 86399) * interval '1 s' + pick('0', '500000', within(0, 999999)::text)::int * interval '1 us';
    CREATE FUNCTION finite_or_not(finite text) RETURNS text LANGUAGE sql RETURN pick(finite, finite, finite, 'infinity', '-infinity');
"#;

/// A type, and an expression whose result is cast to it.
pub const TYPES: &[(&str, &str)] = &[
    ("int2", "within(-32768, 32767)"),
    ("int4", "within(-2147483648, 2147483647)"),
    ("int8", "within(-9223372036854775808, 9223372036854775807)"),
    ("oid", "within(0, 4294967295)::int8"),
    ("bool", "random() < 0.5"),
    ("float4", "real_number(20)"),
    ("float8", "real_number(290)"),
    ("numeric", "signed(50, 30)"),
    ("numeric(12,4)", "signed(7, 4)"),
    ("numeric(60,20)", "signed(39, 20)"),
    ("cost", "signed(4, 3)"),
    ("money", "signed(15, 1)::numeric"),
    ("text", "word()"),
    ("varchar(60)", "word()"),
    ("char(60)", "word()"),
    ("name", "word()"),
    ("citext", "word()"),
    ("\"char\"", "pick('a', '\\', '')"),
    ("bytea", "substr(sha512(convert_to(word(), 'UTF8')), 1, within(0, 64)::int)"),
    ("uuid", "md5(word())"),
    ("json", "json_build_object(word(), ARRAY[word()])"),
    ("jsonb", "jsonb_build_object(word(), signed(30, 30)::numeric)"),
    ("jsonpath", "'$.a[' || within(0, 9) || ']'"),
    ("xml", "xmlelement(name a, replace(replace(word(), chr(1), ''), chr(11), ''))"),
    ("date", "finite_or_not(moment(100000000)::date::text)"),
    ("time", "pick(moment(0)::time::text, '24:00')"),
    ("time(2)", "moment(0)::time"),
    ("timetz", "moment(0)::time || pick('+00', '-15:59', '+01:02:03')"),
    ("timestamp", "finite_or_not(moment(100000000)::text)"),
    ("timestamp(3)", "moment(100000000)"),
    ("timestamptz", "finite_or_not(moment(100000000)::text)"),
    (
        "interval",
        "within(-9999, 9999) * interval '1 mon' + within(-999, 999) * interval '1 day' + within(-1e12, 1e12) * interval '1 us'",
    ),
    ("inet", "'192.0.2.' || within(0, 255) || pick('', '/24')"),
    ("cidr", "'2001:db8::/' || within(32, 128)"),
    ("macaddr", "left(md5(word()), 12)"),
    ("macaddr8", "left(md5(word()), 16)"),
    ("bit(12)", "within(0, 4095)::int"),
    ("mood", "pick('sad', 'a,b', 'NULL', 'é \"x\"')"),
    ("feeling", "pick('sad', 'a,b')"),
    ("pair", "ROW(within(0, 9), word())"),
    ("int4range", "pick('empty', '(,)', '[0,' || within(1, 99) || ']')"),
    ("tstzrange", "tstzrange(moment(0), NULL)"),
    ("floatrange", "floatrange(random(), 2)"),
    ("datemultirange", "datemultirange(daterange(NULL, moment(0)::date))"),
    ("point", "point(real_number(290)::float8, random())"),
    ("line", "line(point(0, 0), point(1, random()))"),
    ("lseg", "lseg(point(0, 0), point(1, random()))"),
    ("box", "box(point(0, 0), point(1, random()))"),
    ("path", "'[(0,0),(1,' || random() || ')]'"),
    ("polygon", "box(point(0, 0), point(1, random()))"),
    ("circle", "circle(point(0, 0), random())"),
    ("tsvector", "to_tsvector('simple', word())"),
    ("tsquery", "'a & !b' || digits(3)"),
    ("pg_lsn", "'16/' || digits(6)"),
    ("xid8", "within(3, 1e15)::text"),
    ("tid", "'(1,' || within(1, 99) || ')'"),
    ("int2vector", "'1 ' || within(1, 99)"),
    ("hstore", "hstore(ARRAY[word(), word()], ARRAY[word(), NULL])"),
    ("ltree", "'a.' || digits(4)"),
    ("vector(2)", "ARRAY[random(), -1e20 * random()]"),
    ("text[]", "(ARRAY[word(), NULL, word()])[1:within(0, 3)]"),
    ("int4[][]", "ARRAY[[within(0, 9), NULL], [2, within(0, 9)]]"),
    ("float8[]", "ARRAY[real_number(290), NULL]"),
    ("numeric[]", "ARRAY[signed(50, 30), NULL]"),
    ("timestamp[]", "ARRAY[moment(0), NULL]"),
    ("interval[]", "ARRAY[within(-1e12, 1e12) * interval '1 us']"),
    ("mood[]", "ARRAY[pick('a,b', 'NULL', 'é \"x\"'), NULL]"),
    ("pair[]", "ARRAY[ROW(1, word())::pair]"),
    ("box[]", "ARRAY[box(point(0, 0), point(1, random())), NULL, box(point(2, 2))]"),
    ("cost[]", "ARRAY[signed(4, 3)::cost]"),
    ("words", "ARRAY[word()]"),
];

pub fn column(sql_type: &str) -> String {
    let name: String =
        sql_type.replace("[]", "s").chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    format!("a_{name}")
}

/// Creates `t` and fills it. A tenth of its values are null. Gives the number of rows, whose ids start at 1.
pub async fn create(db: &Database) -> usize {
    let rows = size(150, 5000);
    let columns: Vec<_> = TYPES.iter().map(|(name, _)| format!("{} {name}", column(name))).collect();
    let values: Vec<_> =
        TYPES.iter().map(|(name, value)| format!("CASE WHEN random() > 0.1 THEN ({value})::{name} END")).collect();
    db.execute(HELPERS).await;
    db.execute(&format!(
        "CREATE TABLE t (id int PRIMARY KEY, {}); SELECT setseed(0.7);
         INSERT INTO t SELECT n, {} FROM generate_series(1, {rows}) n",
        columns.join(", "),
        values.join(", "),
    ))
    .await;
    rows
}

/// Inserts every row again, under its id negated.
pub const STREAM_AGAIN: &str =
    "CREATE TEMP TABLE again AS TABLE t; UPDATE again SET id = -id; INSERT INTO t TABLE again";
