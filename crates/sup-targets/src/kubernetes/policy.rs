//! What a policy consists of and which requests it judges, whoever enforces it.

use serde_json::{Value, json};

use super::settings::Settings;
use super::workloads::Workload;

pub struct Policy {
    pub name: String,
    pub scope: Scope,
    /// CEL without variables, false for each request that a webhook need not be asked about.
    pub concerns: Option<String>,
    pub variables: Vec<Value>,
    pub validations: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Every write, that of a status or a binding too, since those can change annotations.
    Writes,
    /// What asks for new work, judged by the shards. A leaver's pod can still be cleared away.
    Submissions,
    /// What asks for new pods in any namespace but the listed ones.
    Elsewhere,
}

impl Scope {
    pub fn covers(self, workload: &Workload) -> bool {
        self != Self::Elsewhere || !workload.is_group()
    }

    pub fn covers_status(self, workload: &Workload) -> bool {
        self == Self::Writes && workload.has_status()
    }

    pub fn operations(self, workload: &Workload) -> &'static [&'static str] {
        match self == Self::Writes || workload.templates.is_some() {
            true => &["CREATE", "UPDATE"],
            false => &["CREATE"],
        }
    }

    pub fn namespace_selector(self, settings: &Settings) -> Value {
        let operator = match self {
            Self::Elsewhere => "NotIn",
            Self::Writes | Self::Submissions => "In",
        };
        namespace_selector(operator, json!(settings.namespaces))
    }

    pub fn resource_rules(self, workloads: &[Workload]) -> Value {
        let rule = |group: &str, operations: &[&str], resources: Value| {
            json!({
                "apiGroups": [group],
                "apiVersions": ["*"],
                "operations": operations,
                "resources": resources,
                "scope": "Namespaced",
            })
        };
        let mut rules = Vec::new();
        for workload in workloads.iter().filter(|it| self.covers(it)) {
            let mut resources = vec![workload.resource()];
            if self.covers_status(workload) {
                resources.push(workload.resource() + "/status");
            }
            let operations = self.operations(workload);
            rules.push(rule(workload.group, operations, resources.into()));
        }
        if self == Self::Writes {
            rules.push(rule("", &["CREATE"], json!(["bindings", "pods/binding"])));
        }
        rules.into()
    }
}

pub fn namespace_selector(operator: &str, names: Value) -> Value {
    json!({"matchExpressions": [{
        "key": "kubernetes.io/metadata.name",
        "operator": operator,
        "values": names,
    }]})
}

pub fn variable(name: &str, expression: impl Into<String>) -> Value {
    json!({"name": name, "expression": expression.into()})
}

/// `message` serves where `detailed` gives none that can be shown, such as one with a line break.
pub fn validation(expression: impl Into<String>, message: &str, detailed: Option<&str>) -> Value {
    let mut rule = json!({
        "expression": expression.into(),
        "message": message,
        "reason": "Forbidden",
    });
    if let Some(detailed) = detailed {
        rule["messageExpression"] = detailed.into();
    }
    rule
}
