//! No Kyverno runs here. What is printed is compared with what the API server enforces.

use serde_json::json;
use sup_tests::{Run, Site};

use super::bridge::Bridge;

/// For a bridge whose policies are in place.
pub fn prints_the_rules_in_force(bridge: &Bridge) {
    bridge.define("kyverno.io", "ClusterPolicy", "clusterpolicies", "Cluster");
    let printed = bridge
        .site
        .builder(&["kyverno", "--without", "JobSet"])
        .run();
    bridge.site.write("kyverno.yaml", printed.succeeds().stdout);
    let file = bridge.site.path("kyverno.yaml");
    bridge
        .admin(&format!("create -f {}", file.display()))
        .succeeds();
    let spec =
        |object: String| bridge.admin(&format!("get {object} -o json")).json()["spec"].take();
    for (name, count, last) in [
        ("sup-annotations", 1, "sup-annotations"),
        ("sup-users", 16, "sup-users-15"),
    ] {
        let native = spec(format!("validatingadmissionpolicy {name}"));
        let binding = spec(format!("validatingadmissionpolicybinding {last}"));
        let rules = spec(format!("clusterpolicy {name}"))["rules"].take();
        assert_eq!(rules.as_array().unwrap().len(), count);
        let rule = &rules[count - 1];
        let cel = &rule["validate"]["cel"];
        assert_eq!(cel["variables"], native["variables"]);
        assert_eq!(cel["expressions"], native["validations"]);
        assert_eq!(cel["paramRef"], binding["paramRef"]);
        assert_eq!(
            rule["match"]["any"][0]["resources"]["namespaces"],
            json!(["jobs"])
        );
        let kinds = rule["match"].to_string();
        assert!(
            kinds.contains("PodGroup") && !kinds.contains("JobSet"),
            "{kinds}"
        );
        // Kyverno would take this for a variable of its own.
        assert!(!rule.to_string().contains("{{"));
    }
}

#[test]
fn printing_needs_the_target() {
    let outcome = Site::new().builder(&["kyverno"]).run();
    outcome.exits(2).complains("has no [target.kubernetes]");
}
