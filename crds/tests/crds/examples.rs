use std::fs;

use tailrace_crds::{API_VERSION, manifest, yaml};

use crate::in_repository;

#[test]
fn every_example_is_valid_listed_and_safe_from_pruning() {
    let index = fs::read_to_string(in_repository("examples/README.md")).unwrap();
    let files = fs::read_dir(in_repository("examples")).unwrap().map(|entry| entry.unwrap().file_name());
    let names: Vec<_> =
        files.filter_map(|name| name.into_string().ok()).filter(|name| name.ends_with(".yaml")).collect();
    assert!(!names.is_empty());
    for name in names {
        let text = fs::read_to_string(in_repository("examples").join(&name)).unwrap();
        manifest::parse(&name, &text).unwrap_or_else(|error| panic!("{error}"));
        assert!(index.contains(&format!("({name})")), "{name} is not in the README");
        for object in yaml::read(&text).unwrap().iter().map(|document| &document.value) {
            assert!(object["metadata"]["name"].is_string() && object["spec"].is_object(), "{name}");
            let options = object["metadata"]["annotations"]["argocd.argoproj.io/sync-options"].as_str();
            assert!(object["apiVersion"] != API_VERSION || options == Some("Prune=confirm,Delete=confirm"), "{name}");
        }
    }
}
