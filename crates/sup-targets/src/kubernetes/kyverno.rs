//! The same rules for Kyverno, which reads the same ConfigMaps.

use serde_json::{Value, json};

use super::objects::{parameter_kind, uses};
use super::policy::{Policy, Scope};
use super::rules::{self, Shard};
use super::settings::{DnsLabel, Settings};
use super::workloads::{WORKLOADS, Workload};

#[derive(Clone, Copy)]
pub enum KyvernoKind {
    ClusterPolicy,
    ValidatingPolicy,
}

pub fn policies(
    settings: &Settings,
    namespace: &DnsLabel,
    kind: KyvernoKind,
    without: &[String],
) -> Vec<Value> {
    let mut workloads = WORKLOADS.to_vec();
    workloads.retain(|it| !without.iter().any(|kind| kind == it.kind));
    let policies = match kind {
        KyvernoKind::ClusterPolicy => rules::policies(settings, Shard::Parameter)
            .map(|policy| cluster_policy(settings, namespace, &policy, &workloads)),
        KyvernoKind::ValidatingPolicy => rules::policies(settings, Shard::FetchedFrom(namespace))
            .map(|policy| validating_policy(settings, &policy, &workloads)),
    };
    policies.into()
}

fn validating_policy(settings: &Settings, policy: &Policy, workloads: &[Workload]) -> Value {
    let mut spec = json!({
        "validationActions": ["Deny"],
        "failurePolicy": "Fail",
        // A scan has no submitter.
        "evaluation": {"background": {"enabled": false}},
        // The rules already cover the kinds that make pods, and only Kyverno can fetch a shard.
        "autogen": {
            "podControllers": {"controllers": []},
            "validatingAdmissionPolicy": {"enabled": false},
        },
        // This gets it a webhook of its own. In a shared one, Kyverno 1.17 lets another policy's
        // namespaces replace these.
        "webhookConfiguration": {"timeoutSeconds": 10},
        "matchConstraints": {
            "namespaceSelector": policy.scope.namespace_selector(settings),
            "resourceRules": policy.scope.resource_rules(workloads),
        },
        "variables": policy.variables,
        "validations": policy.validations,
    });
    if let Some(conditions) = match_conditions(policy) {
        spec["matchConditions"] = conditions;
    }
    json!({
        "apiVersion": "policies.kyverno.io/v1",
        "kind": "ValidatingPolicy",
        "metadata": {"name": policy.name},
        "spec": spec,
    })
}

fn cluster_policy(
    settings: &Settings,
    namespace: &DnsLabel,
    policy: &Policy,
    workloads: &[Workload],
) -> Value {
    let filters = filters(settings, policy.scope, workloads);
    let uses = uses(settings, namespace, policy).into_iter();
    let rules = uses.enumerate().map(|(index, (_, parameters))| {
        let mut cel = json!({"variables": policy.variables, "expressions": policy.validations});
        if let Some(parameters) = parameters {
            cel["paramKind"] = parameter_kind();
            cel["paramRef"] = parameters;
        }
        let mut rule = json!({
            "name": format!("check-{index}"),
            "match": {"any": filters},
            "validate": {"cel": cel},
        });
        if policy.scope == Scope::Elsewhere {
            rule["exclude"] = json!({"any": [{"resources": {"namespaces": settings.namespaces}}]});
        }
        rule
    });
    let mut spec = json!({
        "validationFailureAction": "Enforce",
        "failurePolicy": "Fail",
        // A scan has no submitter.
        "background": false,
        "rules": Vec::from_iter(rules),
    });
    if let Some(conditions) = match_conditions(policy) {
        spec["webhookConfiguration"] = json!({"matchConditions": conditions});
    }
    json!({
        "apiVersion": "kyverno.io/v1",
        "kind": "ClusterPolicy",
        "metadata": {
            "name": policy.name,
            // The rules already cover the kinds that make pods.
            "annotations": {"pod-policies.kyverno.io/autogen-controllers": "none"},
        },
        "spec": spec,
    })
}

/// The API server tests these itself, so no other pod waits for Kyverno, or fails when it is down.
fn match_conditions(policy: &Policy) -> Option<Value> {
    let expression = policy.concerns.as_ref()?;
    Some(json!([{"name": policy.name, "expression": expression}]))
}

/// One for each set of operations. Bindings are left out: a ClusterPolicy takes them for pods.
fn filters(settings: &Settings, scope: Scope, workloads: &[Workload]) -> Vec<Value> {
    let mut workloads = workloads.to_vec();
    workloads.retain(|it| scope.covers(it));
    // A bare kind stands for that of every API group, so a cluster needs only one of the PodGroups.
    workloads.dedup_by_key(|it| it.kind);
    let alike = workloads.chunk_by(|a, b| scope.operations(a) == scope.operations(b));
    let filters = alike.map(|workloads| {
        let mut kinds = Vec::new();
        for workload in workloads {
            kinds.push(match workload.kind {
                // Kueue has a kind of this name.
                "Workload" => format!("{}/*/Workload", workload.group),
                kind => kind.into(),
            });
            if scope.covers_status(workload) {
                kinds.push(format!("{}/status", workload.kind));
            }
        }
        let operations = workloads.first().map(|it| scope.operations(it));
        let mut resources = json!({"kinds": kinds, "operations": operations});
        if scope != Scope::Elsewhere {
            resources["namespaces"] = json!(settings.namespaces);
        }
        json!({"resources": resources})
    });
    filters.collect()
}
