//! The connection, the slot and the snapshot.

use serde_json::{Value, json};
use tailrace_spec::{Interval, WalCap};

use super::Draft;

pub fn connection(draft: &mut Draft) {
    let mut postgres = json!({});
    let mut keys = "username and password".to_owned();
    let mut address = json!({});
    for (key, field, in_secret) in [
        ("database.hostname", "host", "host"),
        ("database.port", "port", "port"),
        ("database.dbname", "database", "dbname"),
    ] {
        let ledger = &mut draft.ledger;
        let value = match ledger.peek(key) {
            Some(value) if value.contains("${") => {
                ledger.take_secret(key);
                None
            }
            None if field == "port" => continue,
            _ if field == "port" => ledger.take_number::<u16>(key).map(Value::from),
            _ => ledger.take(key).map(Value::from),
        };
        match value {
            Some(value) => address[field] = value,
            None => keys = format!("{in_secret}, {keys}"),
        }
    }
    draft.ledger.take_secret("database.user");
    draft.ledger.take_secret("database.password");
    if draft.take_over {
        postgres["replicationSecretRef"] =
            draft.secret("db", &format!("the keys {keys}, for the connector's own role"));
    } else {
        let role = "a role that owns the tables and may create replication roles";
        postgres["secretRef"] = draft.secret("db", &format!("the keys {keys}, for {role}"));
    }
    address.as_object().into_iter().flatten().for_each(|(field, value)| postgres[field] = value.clone());
    tls(draft, &mut postgres);
    draft.spec["source"]["postgres"] = postgres;
}

fn tls(draft: &mut Draft, postgres: &mut Value) {
    let modes = [
        ("disable", Some("Disable")),
        ("allow", None),
        ("prefer", None),
        ("require", Some("Require")),
        ("verify-ca", Some("VerifyCa")),
        ("verify-full", Some("VerifyFull")),
    ];
    let mode = draft.ledger.take_choice("database.sslmode", &modes).flatten();
    match mode {
        Some(mode) => postgres["tls"]["mode"] = mode.into(),
        None => draft.ledger.note("TLS is required, where Debezium preferred it. Without it, set tls.mode: Disable."),
    }
    if mode == Some("Disable") {
        return draft.ledger.skip_all("database.ssl", "TLS is off");
    }
    if draft.ledger.take_secret("database.sslrootcert") {
        postgres["tls"]["caSecretRef"] = draft.secret("db-ca", "the file of database.sslrootcert as ca.crt");
    }
    let client = ["database.sslcert", "database.sslkey", "database.sslpassword"];
    if client.map(|key| draft.ledger.take_secret(key)).contains(&true) {
        let contents = "database.sslcert as tls.crt and database.sslkey as tls.key, both in unencrypted PEM";
        postgres["tls"]["clientCertSecretRef"] = draft.secret("db-client", contents);
    }
}

pub fn stream(draft: &mut Draft, cap: Option<WalCap>) {
    slot(draft);
    operations(draft);
    snapshot(draft);
    let Draft { ledger, spec, tables, .. } = draft;
    let tolerant = [("fail", false), ("warn", true), ("skip", true), ("ignore", true)];
    let skips = [
        ledger.take_choice("event.processing.failure.handling.mode", &tolerant),
        ledger.take_choice("event.converting.failure.handling.mode", &tolerant),
        ledger.take_choice("errors.tolerance", &[("none", false), ("all", true)]),
    ];
    if skips.contains(&Some(true)) {
        spec["onBadRecord"] = "DeadLetter".into();
    }
    spec["wal"]["cap"] = json!(cap.unwrap_or(WalCap::Unlimited));
    if cap.is_none() {
        ledger.note(
            "wal.cap is Unlimited, as under Debezium, so a stalled slot can fill the disk. \
                     Set it to what the disk can spare.",
        );
    }
    let prefix = ledger.take_any(&["topic.heartbeat.prefix", "heartbeat.topics.prefix"]);
    let topic = ledger.take("topic.heartbeat.name");
    if let Some(interval) = ledger.take_number::<u64>("heartbeat.interval.ms").filter(|interval| *interval > 0) {
        let prefix = prefix.as_deref().unwrap_or("__debezium-heartbeat");
        let topic = topic.unwrap_or_else(|| format!("{prefix}.{}", tables.prefix));
        spec["heartbeat"] =
            json!({ "interval": Interval::from_millis(interval.clamp(100, 3_600_000)), "topic": topic });
    }
}

fn slot(Draft { ledger, spec, take_over, .. }: &mut Draft) {
    ledger.skip("publication.autocreate.mode", "The publication follows spec.tables, unless it is adopted");
    if *take_over {
        if ledger.take("plugin.name").as_deref() != Some("pgoutput") {
            ledger.refuse("plugin.name", "only a pgoutput slot can be taken over; import without --take-over");
        }
        for (field, key, default) in
            [("publication", "publication.name", "dbz_publication"), ("slot", "slot.name", "debezium")]
        {
            spec[field] = json!({ "name": ledger.take(key).as_deref().unwrap_or(default), "adopt": true });
        }
        ledger.note("Stop the connector. Tailrace waits for as long as it holds the slot, and never evicts it.");
    } else {
        for key in ["plugin.name", "slot.name", "publication.name"] {
            ledger.skip(key, "Without --take-over, the pipeline makes its own slot and publication");
        }
        ledger.note("This writes to the connector's topics, so stop the connector, and drop its slot afterwards.");
    }
    if let Some(failover) = ledger.take_flag("slot.failover") {
        spec["slot"]["failover"] = failover.into();
    }
}

fn operations(Draft { ledger, spec, .. }: &mut Draft) {
    const ALL: [(&str, &str); 4] = [("c", "Insert"), ("u", "Update"), ("d", "Delete"), ("t", "Truncate")];
    let mut skipped = ledger.take_list("skipped.operations").unwrap_or_else(|| vec!["t".into()]);
    if ledger.take_choice("truncate.handling.mode", &[("include", true), ("skip", false)]) == Some(true) {
        skipped.retain(|code| code != "t");
    }
    if skipped.iter().any(|code| code != "none" && ALL.iter().all(|(known, _)| code != known)) {
        ledger.refuse("skipped.operations", "only c, u, d, t and none can be kept");
    }
    let kept: Vec<_> =
        ALL.iter().filter(|(code, _)| !skipped.iter().any(|it| it == code)).map(|(_, name)| name).collect();
    if kept.len() < ALL.len() {
        spec["operations"] = json!(kept);
    }
}

fn snapshot(Draft { ledger, spec, take_over, .. }: &mut Draft) {
    let when_needed = ledger.peek("snapshot.mode").is_some_and(|mode| mode.eq_ignore_ascii_case("when_needed"));
    let modes = [
        ("initial", "Initial"),
        ("exported", "Initial"),
        ("when_needed", "Initial"),
        ("no_data", "Never"),
        ("never", "Never"),
        ("initial_only", "InitialOnly"),
    ];
    let mode = if *take_over {
        ledger.skip("snapshot.mode", "A takeover reads no snapshot");
        "Never"
    } else {
        ledger.take_choice("snapshot.mode", &modes).unwrap_or("Initial")
    };
    if mode != "Initial" {
        spec["snapshot"]["mode"] = mode.into();
    }
    if let Some(threads) = ledger.take_number::<u32>("snapshot.max.threads") {
        spec["snapshot"]["parallelism"] = threads.clamp(1, 32).into();
    }
    if mode == "Never" {
        ledger.skip_all("snapshot.", "No snapshot is read");
    }
    if when_needed {
        spec["onGap"] = "Resnapshot".into();
    }
}
