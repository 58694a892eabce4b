//! What a node of release 0.1.0 lacks of the groups.

use std::collections::HashSet;

use sup_io::text::some_of;
use sup_model::directory::Directory;
use sup_model::encoding::released_groups;
use sup_model::findings::{Finding, Kind};

pub fn of(directory: &Directory, findings: &[Finding]) -> impl Iterator<Item = String> {
    let lacks = [
        (
            released_groups::renamed(directory),
            "has only plain names, so it calls these groups gid-N, by their gids",
        ),
        (
            released_groups::unlinked(directory),
            "knows no group_nesting, so groups above these give their primary members no grant",
        ),
        (
            nested_and_refused_here(directory, findings),
            "passes no members on through these groups, if it refuses them as this host does",
        ),
    ];
    let lacks = lacks.into_iter().filter(|(groups, _)| !groups.is_empty());
    lacks.map(|(groups, lack)| {
        let groups = some_of(&groups);
        format!("a node of release 0.1.0 {lack}: {groups}. Upgrade any such node")
    })
}

/// Each node weighs these against its own accounts.
fn nested_and_refused_here<'a>(directory: &'a Directory, findings: &[Finding]) -> Vec<&'a str> {
    let refusals = findings.iter().filter(|it| it.is_refusal());
    let here = refusals.filter(|it| it.kind == Kind::Group && it.origin.is_none());
    let here = HashSet::<&str>::from_iter(here.map(|it| &*it.name));
    let groups = directory.groups.iter().take_while(|_| !here.is_empty());
    let nested = (groups.flat_map(|it| &it.subgroups)).map(|&it| &directory.groups[it as usize]);
    let names = (nested.filter(|it| !it.is_privileged())).map(|it| it.identity.name());
    let mut names = Vec::from_iter(names.filter(|it| here.contains(it)));
    names.sort_unstable();
    names.dedup();
    names
}
