//! Warnings of what a node of release 0.1.0 gets wrong in a snapshot.

use std::collections::HashSet;

use sup_io::text::some_of;
use sup_model::checked::Moment;
use sup_model::directory::{Directory, Standing};
use sup_model::encoding::released_groups;
use sup_model::findings::{Finding, Kind};
use sup_model::overrides::{Effect, Overrides};
use sup_policy::access::Access;

/// `access` is the one that the nodes get.
pub fn directory_warnings(
    directory: &Directory,
    findings: &[Finding],
    access: &Access,
) -> Vec<String> {
    let lacks = [
        listed(ending_soon(directory)).map(|users| format!("knows only days, so it shuts out {users} from the midnight (UTC) before their account ends")),
        listed(released_groups::renamed(directory)).map(|groups| format!("has only plain names, so it calls these groups gid-N, by their gids: {groups}")),
        listed(released_groups::unlinked(directory)).map(|groups| format!("knows no group_nesting, so groups above these give their primary members no grant: {groups}")),
        listed(nested_and_refused_here(directory, findings)).map(|groups| format!("passes no members on through these groups, if it refuses them as this host does: {groups}")),
        listed(barred_on_some_hosts(access, directory)).map(|users| format!("cannot apply host rules, so it shuts out {users}, who may log in on some hosts only")),
        access.resolves_others().then(|| PARKS_INSTEAD.into()),
    ];
    lacks.into_iter().flatten().map(warning).collect()
}

const PARKS_INSTEAD: &str =
    "knows no others = \"resolve\", so it parks those who have no grant, without their groups";

pub fn override_warnings(list: &Overrides) -> Vec<String> {
    let whom = |is_meant: fn(&Effect) -> bool| {
        let meant = list.iter().filter(|it| is_meant(&it.effect));
        listed(meant.map(|it| it.name.as_str()).collect())
    };
    let lacks = [
        whom(Effect::is_grant).map(|users| format!("knows no grants, so it gives none to {users}")),
        whom(|it| *it == Effect::Lock { ends_work: true }).map(|users| {
            format!("knows no --end, so only its own end_processes ends the processes of {users}")
        }),
    ];
    lacks.into_iter().flatten().map(warning).collect()
}

/// The publisher cannot tell whether there is such a node.
fn warning(lack: String) -> String {
    format!("release 0.1.0 {lack}. If any node still runs it, upgrade that node")
}

fn listed(names: Vec<&str>) -> Option<String> {
    (!names.is_empty()).then(|| some_of(&names))
}

/// From the day before, those whose account ends in the course of a day.
fn ending_soon(directory: &Directory) -> Vec<&str> {
    let now = sup_engine::now();
    let is_near = |end: Moment| end != end.midnight() && end.day() - now.day() <= 1;
    let users = directory.users.iter();
    let ending = users.filter(|it| it.expiry.is_some_and(is_near) && !it.is_parked_at(now));
    ending.map(|it| it.name.as_str()).collect()
}

fn barred_on_some_hosts<'a>(access: &Access, directory: &'a Directory) -> Vec<&'a str> {
    let everywhere = access.whereabouts.barred(directory);
    let somewhere = access.whereabouts.barred_somewhere(directory);
    let places = (somewhere.iter()).filter(|it| everywhere.binary_search(it).is_err());
    let users = places.map(|&it| &directory.users[it as usize]);
    let active = users.filter(|it| it.standing == Standing::Active);
    active.map(|it| it.name.as_str()).collect()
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
