//! The rules that keep a pod out of somebody else's group, whose user Slurm-bridge would take.
//!
//! A policy cannot see the group that a pod names, which may not even exist yet. So the name itself
//! says whose it is: only alice makes or joins `alice--training`.

use serde_json::Value;

use super::policy::{validation, variable};
use super::settings::OwnedGroups;
use super::workloads::SCHEDULING;

const POD_GROUP: &str = "spec.?schedulingGroup.?podGroupName";
/// Slurm-bridge gathers the pods with one of these labels from every namespace.
const COSCHEDULING: &str = "metadata.?labels[?'scheduling.x-k8s.io/pod-group']";
const LEADER: &str = "metadata.?labels[?'leaderworkerset.sigs.k8s.io/group-key']";
const WORKLOAD: &str = "spec.?podGroupTemplateRef.?workload.?workloadName";

pub fn variables(owned: OwnedGroups) -> [Value; 3] {
    [
        variable(
            "joins",
            format!(
                "([dyn(object)] + variables.templates).map(it, {})",
                named_by("it", owned)
            ),
        ),
        variable("oldJoins", named_by("dyn(oldObject)", owned)),
        variable("podGroup", format!("dyn(object).?{POD_GROUP}.orValue('')")),
    ]
}

pub fn validations(owned: OwnedGroups) -> [Value; 3] {
    let is_group = match owned {
        OwnedGroups::All => "request.kind.kind in ['PodGroup', 'Workload']".into(),
        _ => format!("request.kind.group == '{SCHEDULING}'"),
    };
    let must_begin = |expression: String, what: &str| {
        validation(
            expression,
            &format!("{what} must begin with the user-id and --"),
            Some(&format!(
                "'{what} must begin with the user-id and --, as in ' + variables.user + '--training'"
            )),
        )
    };
    [
        must_begin(
            format!(
                "variables.exempt || \
                 variables.joins.all(names, names.all(name, name == '' || {})) || \
                 (!variables.submits && variables.joins[0] == variables.oldJoins)",
                is_own("name")
            ),
            "the name of a PodGroup or Workload to join",
        ),
        // Controllers too, or a Job's name could put a group that names nobody within reach.
        must_begin(
            format!(
                "!variables.submits || !({is_group}) || \
                 !object.metadata.name.contains('--') || {}",
                is_own("object.metadata.name")
            ),
            "a name with -- in it",
        ),
        // A controller's group names nobody. Slurm-bridge then asks the topmost owner only if that
        // is a Job, and otherwise submits as itself. So the pod must also stay the Job's.
        must_begin(
            format!(
                "variables.podGroup == '' || variables.hadNode || {} || \
                 (!variables.submits && variables.owners == variables.oldOwners) || \
                 (variables.owners.exists(it, it.kind == 'Job') && \
                 !object.metadata.?labels[?'jobset.sigs.k8s.io/jobset-name'].hasValue())",
                is_own("variables.podGroup")
            ),
            "except under a plain Job, the name of the PodGroup",
        ),
    ]
}

fn named_by(object: &str, owned: OwnedGroups) -> String {
    let places: &[&str] = match owned {
        OwnedGroups::All => &[POD_GROUP, WORKLOAD, COSCHEDULING, LEADER],
        _ => &[POD_GROUP, WORKLOAD],
    };
    let names = places
        .iter()
        .map(|place| format!("string({object}.?{place}.orValue(''))"));
    format!("[{}]", Vec::from_iter(names).join(", "))
}

/// The first `--` ends the user-id, so that no name is two users'.
fn is_own(name: &str) -> String {
    format!("({name}.contains('--') && {name}.split('--')[0] == variables.user)")
}
