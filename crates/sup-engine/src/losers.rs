//! Whose access a plan takes away, so that a run that does not get through can name them.

use std::collections::BTreeSet;

use sup_policy::plan::Plan;

/// Whoever loses a grant, a key or a group.
pub fn losers(plan: &Plan) -> BTreeSet<&str> {
    let demoted = plan.demotions.iter().map(|it| it.name.as_str());
    let users = plan.users.changed.iter();
    let with_fewer_keys = users.filter(|it| it.details.iter().any(|it| it.starts_with("loses ")));
    let groups = plan.groups.changed.iter().chain(&plan.groups.removed);
    demoted
        .chain(with_fewer_keys.map(|it| it.name.as_str()))
        .chain(groups.flat_map(|it| it.members_lost.iter()))
        .collect()
}

pub fn names_of_losers(plan: &Plan) -> Vec<String> {
    losers(plan).into_iter().map(String::from).collect()
}
