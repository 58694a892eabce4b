//! The rules in CEL, for Kubernetes and Kyverno alike. No name from the source appears in them.

use serde_json::{Value, json};

use super::settings::{Principal, Settings};
use super::shards;
use super::workloads::{CONTROLLERS, WORKLOADS, Workload};

const USER: &str = "slurmjob.slinky.slurm.net/user-id";
const ACCOUNT: &str = "slurmjob.slinky.slurm.net/account";
const SLINKY_KEYS: &str = "^([^/]+[.])?slinky[.]slurm[.]net/";
const SUBMITTER: &str = "request.userInfo.username";

pub struct Policy {
    pub name: String,
    pub scope: Scope,
    pub variables: Vec<Value>,
    pub validations: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Every write, that of a status too, since it can change annotations.
    Writes,
    /// What asks for new work, judged once for each shard. A leaver's pod can still be cleared away.
    Submissions,
}

impl Scope {
    pub fn operations(self, workload: &Workload) -> &'static [&'static str] {
        match (self, workload.templates) {
            (Self::Submissions, None) => &["CREATE"],
            _ => &["CREATE", "UPDATE"],
        }
    }
}

pub fn policies(settings: &Settings) -> [Policy; 2] {
    [annotations(settings), users(settings)]
}

/// What can be judged without the directory.
fn annotations(settings: &Settings) -> Policy {
    let mut variables = shared_variables(settings);
    variables.extend([
        variable("old", "oldObject.metadata.?annotations.orValue({})"),
        variable(
            "changed",
            format!(
                "variables.old.filter(key, key.matches('{SLINKY_KEYS}') && !(key in variables.new)) + \
                 variables.new.filter(key, key.matches('{SLINKY_KEYS}') && \
                 !(key in variables.old && variables.old[key] == variables.new[key]))"
            ),
        ),
        // What a controller puts between a workload and its pods need not be annotated.
        variable(
            "mustName",
            "variables.submits && (!variables.exempt || size(variables.templates) == 0)",
        ),
        variable(
            "oldOwners",
            "request.operation == 'CREATE' ? [] : oldObject.metadata.?ownerReferences.orValue([])",
        ),
    ]);
    let is_slurm = is_any(SUBMITTER, &settings.slurm_users);
    let validations = vec![
        validation(
            format!("request.operation == 'CREATE' || {is_slurm} || size(variables.changed) == 0"),
            "Slinky's annotations cannot be changed after submission",
            Some(
                "'the annotation ' + variables.changed[0] + ' cannot be changed after submission'",
            ),
        ),
        validation(
            "!variables.mustName || (variables.user != '' && variables.account != '')",
            &format!("the annotations {USER} and {ACCOUNT} must both be set"),
            None,
        ),
        // Otherwise a controller, which is exempt, would submit in any name that a template gives.
        validation(
            format!(
                "!variables.mustName || variables.templates.all(it, \
                 it.?metadata.?annotations[?'{USER}'].orValue('') == variables.user && \
                 it.?metadata.?annotations[?'{ACCOUNT}'].orValue('') == variables.account)"
            ),
            &format!("each template must have the same {USER} and {ACCOUNT} as the object itself"),
            None,
        ),
        validation(
            "variables.exempt || \
             object.metadata.?ownerReferences.orValue([]).all(it, it in variables.oldOwners)",
            "only an exempt submitter may add an owner, since Slurm-bridge takes the user from it",
            None,
        ),
    ];
    Policy {
        name: format!("{}-annotations", settings.name),
        scope: Scope::Writes,
        variables,
        validations,
    }
}

/// Each shard judges the users that belong in it, and passes the others.
fn users(settings: &Settings) -> Policy {
    let mut variables = shared_variables(settings);
    variables.extend([
        variable(
            "judges",
            format!(
                "variables.submits && variables.user != '' && params.metadata.name == {}",
                shards::name_in_cel(settings, "variables.user")
            ),
        ),
        variable("entry", shards::entry_in_cel("variables.user")),
        variable("known", "size(variables.entry) == 2"),
        variable("accounts", "variables.entry[1].split(',')"),
    ]);
    let prefix = literal(&settings.user_prefix);
    let validations = vec![
        validation(
            "!variables.judges || variables.known",
            "the user-id is not that of an active user",
            Some("'the user-id ' + variables.user + ' is not that of an active user'"),
        ),
        validation(
            format!(
                "!variables.judges || !variables.known || variables.exempt || \
                 {SUBMITTER} == {prefix} + variables.entry[0]"
            ),
            "the submitter is not the user that the user-id names",
            Some(&format!(
                "{SUBMITTER} + ' may not submit as ' + variables.user"
            )),
        ),
        validation(
            "!variables.judges || !variables.known || variables.account == '' || \
             variables.account.lowerAscii() in variables.accounts",
            "the user does not belong to the account",
            Some(
                "variables.entry[0] + ' does not belong to the account ' + variables.account + \
                 ', only to ' + variables.entry[1]",
            ),
        ),
    ];
    Policy {
        name: format!("{}-users", settings.name),
        scope: Scope::Submissions,
        variables,
        validations,
    }
}

fn shared_variables(settings: &Settings) -> Vec<Value> {
    let controllers = CONTROLLERS.iter();
    let controllers = controllers.map(|name| format!("system:serviceaccount:kube-system:{name}"));
    // The last stands in for them all where they have no accounts of their own.
    let controllers = Vec::from_iter(controllers.chain(["system:kube-controller-manager".into()]));
    let exempt = format!(
        "{SUBMITTER} in {} || {} || request.userInfo.groups.exists(group, {})",
        json!(controllers),
        is_any(SUBMITTER, &settings.exempt_users),
        is_any("group", &settings.exempt_groups),
    );
    vec![
        variable("new", "object.metadata.?annotations.orValue({})"),
        variable("user", format!("variables.new[?'{USER}'].orValue('')")),
        variable(
            "account",
            format!("variables.new[?'{ACCOUNT}'].orValue('')"),
        ),
        variable("exempt", exempt),
        variable("templates", templates_of("object")),
        variable("oldTemplates", templates_of("oldObject")),
        // Whoever changes a template decides what runs in that user's name.
        variable(
            "submits",
            "request.operation == 'CREATE' || variables.templates != variables.oldTemplates",
        ),
    ]
}

fn templates_of(object: &str) -> String {
    let spec = format!("dyn({object}).spec");
    let cases = WORKLOADS.iter().filter_map(|it| {
        let templates = it.templates?.replace("SPEC", &spec);
        Some(format!(
            "request.kind.kind == '{}' ? {templates} : ",
            it.kind
        ))
    });
    String::from_iter(cases) + "[]"
}

fn is_any(name: &str, principals: &[Principal]) -> String {
    let tests = Vec::from_iter(principals.iter().map(|principal| match principal {
        Principal::Exactly(text) => format!("{name} == {}", literal(text)),
        Principal::StartingWith(text) => format!("{name}.startsWith({})", literal(text)),
    }));
    match tests.is_empty() {
        true => "false".into(),
        false => tests.join(" || "),
    }
}

/// Every escape that serde_json writes means the same in CEL.
fn literal(text: &str) -> String {
    json!(text).to_string()
}

fn variable(name: &str, expression: impl Into<String>) -> Value {
    json!({"name": name, "expression": expression.into()})
}

/// `message` serves where `detailed` gives none that can be shown, such as one with a line break.
fn validation(expression: impl Into<String>, message: &str, detailed: Option<&str>) -> Value {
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
