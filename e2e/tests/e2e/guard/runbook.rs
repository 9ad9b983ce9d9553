//! The runbook has an entry for every reason, and for nothing else.

use std::collections::BTreeSet;

use tailrace_spec::runtime;

use super::{read, rules::rules};

/// Each holds one enum, whose variants are spelled as the reasons are.
const REASON_FILES: [&str; 4] = [
    "capture-worker/src/reason.rs",
    "lib/control/src/reason.rs",
    "lib/control/src/conditions/reason.rs",
    "operator/src/reason.rs",
];

fn variants(source: &str) -> Vec<String> {
    let names = source.lines().filter_map(|line| line.trim().strip_suffix(','));
    let variants = Vec::from_iter(
        names
            .filter(|name| name.starts_with(char::is_uppercase) && name.chars().all(char::is_alphanumeric))
            .map(Into::into),
    );
    assert!(variants.len() > 3, "no reasons in {source}");
    variants
}

#[test]
fn every_reason_has_an_entry() {
    let declared = REASON_FILES.iter().flat_map(|file| variants(&read(file)));
    let reasons = BTreeSet::from_iter(declared.chain(runtime::Reason::ALL.iter().map(ToString::to_string)));
    let runbook = read("docs/runbook.md");
    // Trouble has a heading, which alerts link to; what needs no action has a row.
    let headings = runbook.lines().filter_map(|line| line.strip_prefix("### "));
    let rows = runbook.lines().filter_map(|line| Some(line.strip_prefix("| `")?.split_once("` |")?.0));
    let entries = BTreeSet::from_iter(headings.chain(rows).map(str::to_owned));
    assert_eq!(Vec::from_iter(reasons.difference(&entries)), [""; 0], "docs/runbook.md lacks these");
    assert_eq!(Vec::from_iter(entries.difference(&reasons)), [""; 0], "these are no reasons");
}

#[test]
fn every_alert_links_to_a_heading() {
    let runbook = read("docs/runbook.md");
    let headings = runbook.lines().filter_map(|line| line.strip_prefix("##"));
    let anchors =
        Vec::from_iter(headings.map(|text| text.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-")));
    for rule in rules() {
        let anchor = rule["annotations"]["runbook_url"].as_str().unwrap().strip_prefix("docs/runbook.md#").unwrap();
        assert!(anchor == "{{ $labels.reason | toLower }}" || anchors.iter().any(|it| it == anchor), "{anchor}");
    }
}
