//! Whose access a plan takes away, so that a run that does not get through can name them.

use std::collections::BTreeSet;

use sup_policy::plan::Plan;

/// Whoever loses a grant, a key, their shell or a group.
pub fn losers(plan: &Plan) -> BTreeSet<&str> {
    let demoted = plan.demotions.iter().map(|it| it.name.as_str());
    let users = plan.users.changed.iter();
    let shut_out = users.filter(|it| it.closes_a_way_in);
    let groups = plan.groups.changed.iter().chain(&plan.groups.removed);
    demoted
        .chain(shut_out.map(|it| it.name.as_str()))
        .chain(groups.flat_map(|it| it.members_lost.iter()))
        .collect()
}
