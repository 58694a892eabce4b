//! The same rules as Kyverno ClusterPolicies, which read the same ConfigMaps.

use serde_json::{Value, json};

use super::objects::{parameter_kind, uses};
use super::rules::{self, Policy, Scope};
use super::settings::{DnsLabel, Settings};
use super::workloads::WORKLOADS;

pub fn policies(settings: &Settings, namespace: &DnsLabel, without: &[String]) -> Vec<Value> {
    let cluster_policy = |policy: Policy| {
        let filters = filters(settings, &policy, without);
        let uses = uses(settings, namespace, &policy).into_iter();
        let rules = uses.enumerate().map(|(index, (_, parameters))| {
            let mut cel = json!({"variables": policy.variables, "expressions": policy.validations});
            if let Some(parameters) = parameters {
                cel["paramKind"] = parameter_kind();
                cel["paramRef"] = parameters;
            }
            json!({
                "name": format!("check-{index}"),
                "match": {"any": filters},
                "validate": {"cel": cel},
            })
        });
        json!({
            "apiVersion": "kyverno.io/v1",
            "kind": "ClusterPolicy",
            "metadata": {
                "name": policy.name,
                // The rules already cover the kinds that make pods.
                "annotations": {"pod-policies.kyverno.io/autogen-controllers": "none"},
            },
            "spec": {
                "validationFailureAction": "Enforce",
                "failurePolicy": "Fail",
                // A scan has no submitter.
                "background": false,
                "rules": Vec::from_iter(rules),
            },
        })
    };
    rules::policies(settings).map(cluster_policy).into()
}

/// One for each set of operations.
fn filters(settings: &Settings, policy: &Policy, without: &[String]) -> Vec<Value> {
    let mut workloads = Vec::from_iter(WORKLOADS);
    workloads.retain(|it| !without.iter().any(|kind| kind == it.kind));
    let operations = |workload| policy.scope.operations(workload);
    let alike = workloads.chunk_by(|a, b| operations(a) == operations(b));
    let filters = alike.map(|workloads| {
        let mut kinds = Vec::new();
        for workload in workloads {
            kinds.push(workload.kind.to_owned());
            if policy.scope == Scope::Writes {
                kinds.push(format!("{}/status", workload.kind));
            }
        }
        json!({"resources": {
            "kinds": kinds,
            "namespaces": settings.namespaces,
            "operations": workloads.first().map(|it| operations(it)),
        }})
    });
    filters.collect()
}
