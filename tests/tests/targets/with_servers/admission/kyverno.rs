//! What is printed is compared with what the API server enforces. `on_platforms` runs it.

use serde_json::{Value, json};
use sup_tests::{Run, Site};

use super::bridge::Bridge;

/// For a bridge whose policies are in place.
pub fn prints_the_rules_in_force(bridge: &Bridge) {
    let (old, new) = ("kyverno.io/v1", "policies.kyverno.io/v1");
    bridge.define(old, "ClusterPolicy", "clusterpolicies", "Cluster");
    bridge.define(new, "ValidatingPolicy", "validatingpolicies", "Cluster");
    for kind in [&[][..], &["--kind", "ValidatingPolicy"]] {
        let mut kyverno = bridge.site.builder(&["kyverno", "--without", "JobSet"]);
        let printed = kyverno.args(kind).run().succeeds();
        bridge.site.write("kyverno.yaml", printed.stdout);
        let file = bridge.site.path("kyverno.yaml");
        let create = format!("create -f {}", file.display());
        bridge.admin(&create).succeeds();
    }
    for (name, count, last) in [
        ("sup-annotations", 1, "sup-annotations"),
        ("sup-users", 16, "sup-users-15"),
        ("sup-scheduler", 1, "sup-scheduler"),
    ] {
        let spec = |kind, name| {
            let object = bridge.admin(&format!("get {kind} {name} -o json"));
            object.json()["spec"].take()
        };
        let native = spec("validatingadmissionpolicy", name);
        let binding = spec("validatingadmissionpolicybinding", last);
        let (old, new) = (spec("clusterpolicy", name), spec("validatingpolicy", name));
        assert_eq!(old["rules"].as_array().unwrap().len(), count);
        cluster_rule_agrees(&old["rules"][count - 1], &native, &binding);
        validating_policy_agrees(&new, &native, &binding);
        // Without them, every pod of the cluster would depend on Kyverno.
        let conditions = &new["matchConditions"];
        assert_eq!(conditions.is_array(), name == "sup-scheduler");
        assert_eq!(old["webhookConfiguration"]["matchConditions"], *conditions);
    }
}

fn cluster_rule_agrees(rule: &Value, native: &Value, binding: &Value) {
    let cel = &rule["validate"]["cel"];
    let variables = native.get("variables").cloned().unwrap_or(json!([]));
    assert_eq!(cel["variables"], variables);
    assert_eq!(cel["expressions"], native["validations"]);
    assert_eq!(cel["paramRef"], binding["paramRef"]);
    let selector = &binding["matchResources"]["namespaceSelector"]["matchExpressions"][0];
    let is_listed = selector["operator"] == "In";
    let filter = &rule[if is_listed { "match" } else { "exclude" }]["any"][0];
    assert_eq!(filter["resources"]["namespaces"], json!(["jobs"]));
    let kinds = rule["match"].to_string();
    for kind in ["\"PodGroup\"", "\"scheduling.k8s.io/*/Workload\""] {
        assert_eq!(kinds.contains(kind), is_listed, "{kinds}");
    }
    assert!(!kinds.contains("JobSet"), "{kinds}");
    // Kyverno would take this for a variable of its own.
    assert!(!rule.to_string().contains("{{"));
}

fn validating_policy_agrees(policy: &Value, native: &Value, binding: &Value) {
    assert_eq!(policy["validations"], native["validations"]);
    assert!(!policy.to_string().contains("params"));
    let mut rules = native["matchConstraints"]["resourceRules"].clone();
    (rules.as_array_mut().unwrap()).retain(|it| it["resources"][0] != "jobsets");
    let selector = &binding["matchResources"]["namespaceSelector"];
    let constraints = json!({"namespaceSelector": selector, "resourceRules": rules});
    assert_eq!(policy["matchConstraints"], constraints);
}

#[test]
fn printing_needs_the_target() {
    let outcome = Site::new().builder(&["kyverno"]).run();
    outcome.exits(2).complains("has no [target.kubernetes]");
}
