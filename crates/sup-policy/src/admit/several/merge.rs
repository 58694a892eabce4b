//! Makes one directory of the sources' own.

use std::collections::BTreeSet;
use std::mem;

use foldhash::{HashMap, HashSet};
use sup_model::directory::{Directory, GroupIdentity, GroupIndex, UserIndex};
use sup_model::findings::{Clash, Kind, Problem};
use sup_model::nesting::{self, Reach};
use sup_model::origin::Origin;
use sup_model::reason::MOST_REASONS;

use crate::admit::admitted::Admitted;
use crate::admit::claims::Claims;
use crate::ledger::Name;

/// Adds a source's verdicts to `all`. `claims` are those of the sources that it has so far.
pub fn add(all: &mut Admitted, mut own: Admitted, claims: &Claims<'_>) {
    let joiners = joiners(&own);
    disown(&mut own, claims);
    let (into, from) = (&mut all.directory, own.directory);
    // Counted in the type of a place.
    let users: UserIndex = into.users.iter().map(|_| 1).sum();
    let groups: GroupIndex = into.groups.iter().map(|_| 1).sum();
    let sound = into
        .groups
        .iter_mut()
        .filter(|it| !joiners.is_empty() && !it.is_refused());
    for group in sound {
        let added = joiners.get(&Name::new(Kind::Group, group.identity.name()));
        (group.members).extend(added.into_iter().flatten().map(|it| it + users));
    }
    into.users.extend(from.users);
    into.groups.extend(from.groups.into_iter().map(|mut group| {
        group.members.iter_mut().for_each(|it| *it += users);
        group.subgroups.iter_mut().for_each(|it| *it += groups);
        group
    }));
    into.netgroups.extend(from.netgroups);
    (into.for_nodes.unjudged_shells).extend(from.for_nodes.unjudged_shells);
    let mut refused = from.refused;
    into.refused.reasons.append(&mut refused.reasons);
    for (into, from) in into.refused.sets_mut().into_iter().zip(refused.sets_mut()) {
        into.1.append(from.1);
    }
    all.user_origins.extend(own.user_origins);
    all.group_origins.extend(own.group_origins);
    all.findings.extend(own.findings);
}

/// For each earlier group, the users who join it.
fn joiners(own: &Admitted) -> HashMap<Name, BTreeSet<UserIndex>> {
    let directory = &own.directory;
    let requests = own.findings.iter().filter_map(|it| match &it.problem {
        Problem::Clash(clash) => match &**clash {
            Clash::Joins(_, group) => Some(((it.origin.as_ref(), &*it.name), group)),
            _ => None,
        },
        _ => None,
    });
    let requests = HashMap::from_iter(requests);
    let mut joiners = HashMap::<_, BTreeSet<_>>::default();
    for ((group, origin), place) in directory.groups.iter().zip(&own.group_origins).zip(0..) {
        let Some(joined) = requests.get(&(origin.as_ref(), group.identity.name())) else {
            continue;
        };
        let members = joiners.entry(Name::new(Kind::Group, joined)).or_default();
        let mut gids = HashSet::from_iter(group.identity.claimed_gid());
        // A privileged group counts only on a node that shares it.
        for within in nesting::within(directory, vec![place], Reach::Grant(&|_| false)) {
            members.extend(&within.members);
            gids.extend(within.identity.gid().map(|it| it.get()));
        }
        let users = directory.users.iter().zip(0..).filter(|_| !gids.is_empty());
        members.extend(
            users
                .filter(|it| gids.contains(&it.0.gid.get()))
                .map(|it| it.1),
        );
    }
    joiners
}

/// Takes out all that it says of a name or a gid that is an earlier source's. A refusal excuses an
/// absence, and an unreadable group under `[access] deny` denies everybody.
fn disown(own: &mut Admitted, claims: &Claims<'_>) {
    let is_free = |kind, name: &str| claims.owner_of_name(kind, name).is_none();
    for finding in own.findings.iter_mut().filter(|it| it.is_refusal()) {
        if let Some(owner) = claims.owner_of_name(finding.kind, &finding.name) {
            finding.problem = Clash::Name(owner.into()).into();
        }
    }
    let directory = &mut own.directory;
    for (kind, names) in directory.refused.sets_mut() {
        names.retain(|name| is_free(kind, name));
    }
    let kind = |is_group| if is_group { Kind::Group } else { Kind::User };
    (directory.refused.reasons).retain(|it| is_free(kind(it.is_group), &it.name));
    for group in &mut directory.groups {
        if let GroupIdentity::Refused { gid, .. } = &mut group.identity {
            gid.take_if(|it| claims.gids.contains_key(it));
        }
    }
    for user in directory
        .users
        .iter_mut()
        .filter(|it| it.has_personal_group)
    {
        user.has_personal_group =
            is_free(Kind::Group, user.name.as_str()) && !claims.gids.contains_key(&user.gid.get());
    }
}

/// Puts all in the order that a directory has.
pub fn finish(all: &mut Admitted) {
    let Directory {
        users,
        groups,
        netgroups,
        refused,
        ..
    } = &mut all.directory;
    let user_places = sort(users, &mut all.user_origins, |it| (it.name.as_str(), false));
    let group_places = sort(groups, &mut all.group_origins, |it| {
        (it.identity.name(), it.is_refused())
    });
    let moved = |list: &mut Vec<u32>, places: &[u32]| {
        list.iter_mut().for_each(|it| *it = places[*it as usize]);
        list.sort_unstable();
    };
    for group in groups.iter_mut() {
        moved(&mut group.members, &user_places);
        moved(&mut group.subgroups, &group_places);
    }
    netgroups.sort_by(|a, b| a.name.as_str().cmp(b.name.as_str()));
    (refused.reasons).sort_by(|a, b| (!a.is_refusal, &a.name).cmp(&(!b.is_refusal, &b.name)));
    refused.reasons.truncate(MOST_REASONS);
}

/// Gives the new place of each.
fn sort<T>(
    records: &mut Vec<T>,
    origins: &mut Vec<Option<Origin>>,
    key: fn(&T) -> (&str, bool),
) -> Vec<GroupIndex> {
    let pairs = mem::take(records).into_iter().zip(mem::take(origins));
    let mut all = Vec::from_iter(pairs.enumerate());
    all.sort_by(|a, b| key(&a.1.0).cmp(&key(&b.1.0)));
    let mut places = vec![0; all.len()];
    for ((old, (record, origin)), new) in all.into_iter().zip(0..) {
        places[old] = new;
        records.push(record);
        origins.push(origin);
    }
    places
}
