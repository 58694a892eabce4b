//! The rules in CEL, for Kubernetes and Kyverno alike. No name from the source appears in them.

use serde_json::{Value, json};

use super::policy::{Policy, Scope, validation, variable};
use super::settings::{DnsLabel, OwnedGroups, Principal, Settings};
use super::workloads::{CONTROLLERS, SCHEDULING, WORKLOADS};
use super::{pod_groups, shards};

const USER: &str = "slurmjob.slinky.slurm.net/user-id";
const ACCOUNT: &str = "slurmjob.slinky.slurm.net/account";
/// What Slurm-bridge read before 1.0.
const FORMER_USER: &str = "slinky.slurm.net/user-id";
const FORMER_ACCOUNT: &str = "slinky.slurm.net/account";
const JOB_ID: &str = "scheduler.slinky.slurm.net/slurm-jobid";
const SLINKY_KEYS: &str = "^([^/]+[.])?slinky[.]slurm[.]net/";
const SUBMITTER: &str = "request.userInfo.username";
/// A binding is created too, but what it does is to change a pod.
const IS_NEW: &str = "(request.operation == 'CREATE' && request.kind.kind != 'Binding')";

/// How the rules come by the shard that holds a user.
#[derive(Clone, Copy)]
pub enum Shard<'a> {
    /// They are run once for each shard, which is in `params`.
    Parameter,
    /// They get it from this namespace, with Kyverno's `resource` library.
    FetchedFrom(&'a DnsLabel),
}

/// In the order of writing: a namespace that joins the list is guarded before it is opened.
pub fn policies(settings: &Settings, shard: Shard<'_>) -> [Policy; 3] {
    [
        annotations(settings),
        users(settings, shard),
        scheduler(settings),
    ]
}

/// What can be judged without the directory.
fn annotations(settings: &Settings) -> Policy {
    let formerly = |field: &str, none: &str| {
        format!(
            "request.operation == 'CREATE' ? {none} : oldObject.metadata.?{field}.orValue({none})"
        )
    };
    let mut variables = shared_variables(settings);
    variables.extend([
        variable("old", formerly("annotations", "{}")),
        variable(
            "changed",
            format!(
                "variables.old.filter(key, key.matches('{SLINKY_KEYS}') && !(key in variables.new)) + \
                 variables.new.filter(key, key.matches('{SLINKY_KEYS}') && \
                 !(key in variables.old && variables.old[key] == variables.new[key]))"
            ),
        ),
        variable("owners", "object.metadata.?ownerReferences.orValue([])"),
        variable("oldOwners", formerly("ownerReferences", "[]")),
        // Slurm-bridge has then settled whose job it is.
        variable(
            "hadNode",
            "request.operation == 'UPDATE' && request.kind.kind == 'Pod' && \
             dyn(oldObject).?spec.?nodeName.orValue('') != ''",
        ),
        variable("oldJobId", formerly(&format!("labels[?'{JOB_ID}']"), "''")),
        // What a controller puts between a workload and its pods need not be annotated.
        variable(
            "isBetween",
            format!(
                "size(variables.templates) > 0 || \
                 (request.kind.group == '{SCHEDULING}' && size(variables.owners) > 0)"
            ),
        ),
        variable(
            "mustName",
            "variables.submits && !(variables.exempt && variables.isBetween)",
        ),
    ]);
    let is_slurm = is_any(SUBMITTER, &settings.slurm_users);
    let mut validations = vec![
        validation(
            format!("{IS_NEW} || {is_slurm} || size(variables.changed) == 0"),
            "Slinky's annotations cannot be changed after submission",
            Some(
                "'the annotation ' + variables.changed[0] + ' cannot be changed after submission'",
            ),
        ),
        validation(
            format!(
                "{is_slurm} || object.metadata.?labels[?'{JOB_ID}'].orValue('') == variables.oldJobId"
            ),
            &format!("only Slurm-bridge may write the label {JOB_ID}, which puts a pod in a job"),
            None,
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
            format!(
                "!variables.submits || \
                 (variables.new[?'{FORMER_USER}'].orValue(variables.user) == variables.user && \
                 variables.new[?'{FORMER_ACCOUNT}'].orValue(variables.account) == variables.account)"
            ),
            &format!("{FORMER_USER} and {FORMER_ACCOUNT} must agree with {USER} and {ACCOUNT}"),
            None,
        ),
    ];
    validations.extend(owner_validations());
    if settings.owned_pod_groups != OwnedGroups::None {
        variables.extend(pod_groups::variables(settings.owned_pod_groups));
        validations.extend(pod_groups::validations(settings.owned_pod_groups));
    }
    Policy {
        name: format!("{}-annotations", settings.name),
        scope: Scope::Writes,
        concerns: None,
        variables,
        validations,
    }
}

/// Slurm-bridge takes the user from a pod's topmost owner.
fn owner_validations() -> [Value; 3] {
    [
        validation(
            "variables.exempt || variables.owners.all(it, it in variables.oldOwners)",
            "only an exempt submitter may add an owner, since Slurm-bridge takes the user from it",
            None,
        ),
        // A controller adopts whatever has its labels, no matter who made it.
        validation(
            "request.operation == 'CREATE' || variables.hadNode || \
             variables.owners.all(it, it.?controller.orValue(false) == false || \
             it in variables.oldOwners)",
            "only a pod that has a node may be adopted, since Slurm-bridge takes the user from the \
             owner. Delete the object, or change its labels",
            None,
        ),
        validation(
            "variables.user != '' || size(variables.templates) == 0 || \
             variables.oldOwners.all(it, it.?controller.orValue(false) == false || \
             it in variables.owners)",
            "an object that names no user must keep its owner, or Slurm-bridge would submit its pods \
             as itself",
            None,
        ),
    ]
}

/// Elsewhere nothing checks the owners and groups that a pod takes its user from, so it is denied
/// whomever it names. This reaches all of the cluster, so it takes no parameters.
fn scheduler(settings: &Settings) -> Policy {
    let names_it = |object: &str| {
        format!(
            "([dyn({object})] + ({})).exists(it, it.?spec.?schedulerName.orValue('') in {})",
            templates_of(object),
            json!(settings.scheduler_names)
        )
    };
    // What named it before can still be scaled down and deleted. It gets no new pods.
    let concerns = format!(
        "{} && (request.operation == 'CREATE' || !{})",
        names_it("object"),
        names_it("oldObject")
    );
    let message = "Slurm-bridge's scheduler may be used only in the namespaces that SUP guards. \
                   Submit there, or have this one added to [target.kubernetes] namespaces";
    Policy {
        name: format!("{}-scheduler", settings.name),
        scope: Scope::Elsewhere,
        variables: Vec::new(),
        validations: vec![validation(format!("!({concerns})"), message, None)],
        concerns: Some(concerns),
    }
}

/// Each shard judges the users that belong in it, and passes the others.
fn users(settings: &Settings, shard: Shard<'_>) -> Policy {
    let name = shards::name_in_cel(settings, "variables.user");
    let judges = "variables.submits && variables.user != ''";
    let (judges, shard) = match shard {
        Shard::Parameter => (
            format!("{judges} && params.metadata.name == {name}"),
            "params".into(),
        ),
        Shard::FetchedFrom(namespace) => (
            judges.into(),
            format!("dyn(resource.Get('v1', 'configmaps', '{namespace}', {name}))"),
        ),
    };
    let mut variables = shared_variables(settings);
    variables.extend([
        variable("judges", judges),
        variable("entry", shards::entry_in_cel(&shard, "variables.user")),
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
        concerns: None,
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
            format!("{IS_NEW} || variables.templates != variables.oldTemplates"),
        ),
    ]
}

fn templates_of(object: &str) -> String {
    let spec = format!("dyn({object}).?spec");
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
