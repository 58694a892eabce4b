//! The objects that SUP keeps. Each default is written out, so that they read back as written.

use std::fmt;

use serde_json::{Value, json};

use super::policy::{Policy, Scope};
use super::settings::{DnsLabel, Settings};
use super::shards;
use super::workloads::WORKLOADS;

const ADMISSION: &str = "admissionregistration.k8s.io/v1";
/// Its value is `name`. Unlike the usual labels, no Helm release has it.
const LABEL: &str = "sup-builder/admission";

pub struct Address {
    api_version: &'static str,
    pub kind: &'static str,
    /// The path of all of its kind.
    pub collection: String,
    pub name: String,
}

impl Address {
    pub fn of_config_map(namespace: &DnsLabel, name: String) -> Self {
        Self {
            api_version: "v1",
            kind: "ConfigMap",
            collection: format!("api/v1/namespaces/{namespace}/configmaps"),
            name,
        }
    }

    fn of_admission(kind: &'static str, resource: &str, name: &str) -> Self {
        Self {
            api_version: ADMISSION,
            kind,
            collection: format!("apis/{ADMISSION}/{resource}"),
            name: name.into(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

pub struct Object {
    pub address: Address,
    /// The one field that is SUP's to say. Others' labels and annotations stay.
    pub field: &'static str,
    pub content: Value,
}

impl Object {
    pub fn config_map(address: Address, data: Value) -> Self {
        Self {
            address,
            field: "data",
            content: data,
        }
    }

    pub fn policy(name: &str, spec: Value) -> Self {
        let resource = "validatingadmissionpolicies";
        Self {
            address: Address::of_admission("ValidatingAdmissionPolicy", resource, name),
            field: "spec",
            content: spec,
        }
    }

    pub fn binding(name: &str, policy: &str, namespaces: Value, parameters: Option<Value>) -> Self {
        let mut content = json!({
            "policyName": policy,
            "validationActions": ["Deny"],
            "matchResources": matching(namespaces),
        });
        if let Some(parameters) = parameters {
            content["paramRef"] = parameters;
        }
        let resource = "validatingadmissionpolicybindings";
        Self {
            address: Address::of_admission("ValidatingAdmissionPolicyBinding", resource, name),
            field: "spec",
            content,
        }
    }

    /// The whole object, but for its content.
    pub fn blank(&self, settings: &Settings) -> Value {
        json!({
            "apiVersion": self.address.api_version,
            "kind": self.address.kind,
            "metadata": {"name": self.address.name, "labels": {LABEL: settings.name}},
        })
    }
}

/// A policy, and then its bindings.
pub fn enforcing(settings: &Settings, namespace: &DnsLabel, policy: &Policy) -> Vec<Object> {
    let failure_policy = match policy.scope {
        // No fault may stop the pods of kube-system. No pod can make this expression fail.
        Scope::Elsewhere => "Ignore",
        Scope::Writes | Scope::Submissions => "Fail",
    };
    let mut spec = json!({
        "failurePolicy": failure_policy,
        "matchConstraints": matching(json!({})),
        "validations": policy.validations,
    });
    spec["matchConstraints"]["resourceRules"] = policy.scope.resource_rules(WORKLOADS);
    // An empty list would not read back.
    if !policy.variables.is_empty() {
        spec["variables"] = json!(policy.variables);
    }
    if policy.scope == Scope::Submissions {
        spec["paramKind"] = parameter_kind();
    }
    let mut objects = vec![Object::policy(&policy.name, spec)];
    for (name, parameters) in uses(settings, namespace, policy) {
        objects.push(Object::binding(
            &name,
            &policy.name,
            policy.scope.namespace_selector(settings),
            parameters,
        ));
    }
    objects
}

pub fn is_own(settings: &Settings, object: &Value) -> bool {
    object["metadata"]["labels"][LABEL] == json!(settings.name)
}

pub fn parameter_kind() -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap"})
}

/// Each evaluation of a policy, with its name and parameters. Shards are named one by one, since a
/// selector would not notice that one is missing, and its users would go unjudged.
pub fn uses(
    settings: &Settings,
    namespace: &DnsLabel,
    policy: &Policy,
) -> Vec<(String, Option<Value>)> {
    if policy.scope != Scope::Submissions {
        return vec![(policy.name.clone(), None)];
    }
    let names = (0..shards::COUNT).map(|index| shards::name(settings, index));
    names
        .map(|name| (name.clone(), Some(reference(namespace, &name))))
        .collect()
}

pub fn reference(namespace: &DnsLabel, name: &str) -> Value {
    json!({"name": name, "namespace": namespace, "parameterNotFoundAction": "Deny"})
}

pub fn matching(namespaces: Value) -> Value {
    json!({"matchPolicy": "Equivalent", "namespaceSelector": namespaces, "objectSelector": {}})
}
