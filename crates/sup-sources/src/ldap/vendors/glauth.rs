//! GLAuth lists each group twice: under `ou=users` with `memberUid` and `uniqueMember`, and under
//! `ou=groups` with `uniqueMember` alone.

use std::collections::HashMap;

use sup_model::records::RawGroup;

/// Gives both the same members, so that `admit` merges them. Groups that differ in gid or in their
/// `uniqueMember` are no twins, and stay rivals.
pub fn make_twins_identical(groups: &mut [RawGroup]) {
    let places = groups.iter().enumerate();
    let under_users: HashMap<_, usize> = places
        .filter_map(|(place, group)| Some((around(group, ",ou=users,")?, place)))
        .collect();
    let twins = groups.iter().enumerate().filter_map(|(place, group)| {
        let fuller = *under_users.get(&around(group, ",ou=groups,")?)?;
        is_twin(group, &groups[fuller]).then_some((place, fuller))
    });
    for (place, fuller) in twins.collect::<Vec<_>>() {
        groups[place].members = groups[fuller].members.clone();
    }
}

/// What stands before and after `unit` in the group's DN.
fn around<'a>(group: &'a RawGroup, unit: &str) -> Option<(&'a str, &'a str)> {
    group.handle.as_ref()?.0.split_once(unit)
}

fn is_twin(group: &RawGroup, fuller: &RawGroup) -> bool {
    (&group.name, &group.gid) == (&fuller.name, &fuller.gid)
        && group.members.names.is_empty()
        && group.members.as_sets().1 == fuller.members.as_sets().1
}
