//! Turns raw records into a `Directory`, leaving out those that fail. A pure function, whose
//! result does not depend on the order of the records.

mod candidate;
mod check;
mod duplicates;
mod members;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

pub use rules::Accounts;

use crate::checked::fold_case;
use crate::directory::{Directory, Group};
use crate::findings::{Finding, Kind, Problem};
use crate::source::{RawGroup, RawRecords};

pub fn admit(raw: RawRecords, rules: &Accounts) -> (Directory, Vec<Finding>) {
    let mut findings = raw.findings;
    let names_of_gids = names_of_gids(&raw.groups);
    let users = raw.users.into_iter();
    let mut users: Vec<_> = users
        .map(|user| check::user(user, rules, &names_of_gids))
        .collect();
    let groups = raw.groups.into_iter();
    let mut groups: Vec<_> = groups.map(|group| check::group(group, rules)).collect();
    let mut netgroups: Vec<_> = raw.netgroups.into_iter().map(check::netgroup).collect();

    duplicates::settle_names(&mut users);
    duplicates::settle_uids(&mut users);
    duplicates::settle_names(&mut groups);
    duplicates::settle_names(&mut netgroups);

    let users = candidate::sort_out(users, Kind::User, &mut findings);
    let groups = candidate::sort_out(groups, Kind::Group, &mut findings);
    let directory = Directory {
        netgroups: candidate::sort_out(netgroups, Kind::Netgroup, &mut findings).records,
        ..members::link(users, groups)
    };
    findings.extend(shared_gids(&directory.groups));
    (directory, findings)
}

/// The folded names of the groups that claim each gid.
type NamesOfGids = HashMap<u32, Vec<String>>;

fn names_of_gids(groups: &[RawGroup]) -> NamesOfGids {
    let mut names = NamesOfGids::new();
    for group in groups {
        if let Some(gid) = group.gid.number() {
            names
                .entry(gid)
                .or_default()
                .push(fold_case(&group.name).into());
        }
    }
    names
}

fn shared_gids(groups: &[Group]) -> impl Iterator<Item = Finding> {
    let mut lowest_names = HashMap::new();
    groups.iter().filter_map(move |Group { identity, .. }| {
        let (name, gid) = (identity.name(), identity.gid()?);
        let lowest = *lowest_names.entry(gid).or_insert(name);
        let problem = || Problem::SharedGid(gid.get(), lowest.into());
        (lowest != name).then(|| Finding::new(Kind::Group, name, problem()))
    })
}
