//! The health script, under the Lua of Argo CD: 5.1, without the string library.

use mlua::{Lua, LuaOptions, LuaSerdeExt, StdLib};
use serde_json::{Value, json};

fn health(kind: &str, status: Option<Value>) -> (String, String) {
    let patch: Value = serde_yaml::from_str(&super::read("helm/argocd/argocd-cm.yaml")).unwrap();
    let script = patch["data"][format!("resource.customizations.health.tailrace.dev_{kind}")].as_str().expect(kind);
    let mut object = json!({"metadata": {"generation": 2}});
    if let Some(status) = status {
        object["status"] = status;
    }
    let lua = Lua::new_with(StdLib::TABLE, LuaOptions::default()).unwrap();
    lua.globals().set("obj", lua.to_value(&object).unwrap()).unwrap();
    let result: mlua::Table = lua.load(script).eval().unwrap();
    (result.get("status").unwrap(), result.get("message").unwrap())
}

fn status(generation: i64, conditions: &str) -> Option<Value> {
    let conditions = conditions.split(' ').map(|condition| {
        let (kind, status) = condition.split_once('=').unwrap();
        json!({"type": kind, "status": status, "reason": kind, "message": "Why.", "observedGeneration": generation})
    });
    Some(json!({"conditions": Vec::from_iter(conditions)}))
}

#[test]
fn health_follows_the_conditions_of_every_kind() {
    for kind in ["CdcPipeline", "Publication", "ReplicationSlot"] {
        for unjudged in [None, Some(json!({})), status(1, "Ready=True")] {
            assert_eq!(health(kind, unjudged).0, "Progressing");
        }
        for (conditions, expected, because) in [
            ("Ready=True Stalled=False LagWithinLimit=False FailoverReady=False", "Healthy", "Ready"),
            ("Ready=False Reconciling=True WalWithinCap=Unknown", "Progressing", "Reconciling"),
            ("Ready=False Stalled=True", "Degraded", "Stalled"),
            ("Ready=True WalWithinCap=False", "Degraded", "WalWithinCap"),
            ("Ready=True XminAgeWithinLimit=False", "Degraded", "XminAgeWithinLimit"),
            ("Ready=False Reconciling=False Stalled=False", "Suspended", "Ready"),
        ] {
            assert_eq!(health(kind, status(2, conditions)), (expected.into(), format!("{because}: Why.")));
        }
    }
}
