//! The settings that take a gid from a group or a user: `[accounts.groups]`, `ignore_groups` and
//! `private_groups`. A primary group is a membership by number, and may carry a grant or a denial.
//! So whoever loses one in this way is listed among that group's members instead.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use sup_model::checked::fold_case;
use sup_model::directory::{Group, User};
use sup_model::findings::{Finding, Kind, Problem};
use sup_model::origin::Origin;
use sup_model::records::{RawGroup, RawId, RawUser};

use crate::accounts::{Accounts, PrivateGroups};

/// The gids that the source gave.
#[derive(Default)]
pub struct Regrouping {
    users: Gids,
    groups: Gids,
}

/// `None` where two records of one origin differ.
#[derive(Default)]
struct Gids(BTreeMap<Origin, Option<u32>>);

impl Gids {
    fn note(&mut self, origin: &Origin, gid: u32) {
        let known = self.0.entry(origin.clone()).or_insert(Some(gid));
        *known = known.filter(|&it| it == gid);
    }

    fn of(&self, origin: Option<&Origin>) -> Option<u32> {
        *self.0.get(origin?)?
    }
}

/// What `[accounts.groups]` has done to the gids.
#[derive(Default)]
struct Moves {
    new_gids: HashMap<u32, u32>,
    /// By new gid, the name of the group that had another.
    arrivals: HashMap<u32, Box<str>>,
}

impl Regrouping {
    pub fn apply(
        users: &mut [RawUser],
        groups: &mut [RawGroup],
        rules: &Accounts,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let mut before = Self::default();
        let is_private = rules.private_groups == PrivateGroups::Always;
        if !is_private && rules.groups.is_empty() && !rules.ignores_any_group() {
            return before;
        }
        for group in (groups.iter()).filter(|it| rules.keeps_primary_members(&it.name)) {
            if let Some(gid) = group.gid.number() {
                before.groups.note(&group.origin, gid);
            }
        }
        let moves = move_groups(groups, rules, findings);
        let mut ignored = HashSet::default();
        for group in (groups.iter_mut()).filter(|it| rules.ignores_source_group(&it.name)) {
            ignored.extend(before.groups.of(Some(&group.origin)));
            group.gid = RawId::Missing;
            let name = rules.group_name(&group.name);
            let finding = Finding::new(Kind::Group, &name, Problem::IgnoredGroup);
            findings.push(finding.at(group.origin.clone()));
        }
        for user in users {
            if let Some(gid) = user.gid.number() {
                let new_gid = moves.new_gids.get(&gid);
                if is_private || new_gid.is_some() || ignored.contains(&gid) {
                    before.users.note(&user.origin, gid);
                }
                // The source never put them in the group that has this number now.
                if let Some(group) = moves.arrivals.get(&gid).filter(|_| !is_private) {
                    let flaw = Problem::GidIsAnotherGroups(gid, group.clone());
                    user.flaw.get_or_insert(flaw.into());
                }
                user.gid = RawId::Number(*new_gid.unwrap_or(&gid));
            }
            if is_private {
                user.gid = RawId::Missing;
            }
        }
        before
    }

    /// Each list of records comes with their origins.
    pub fn keep_memberships(
        &self,
        users: (&[User], &[Option<Origin>]),
        groups: (&mut [Group], &[Option<Origin>]),
    ) {
        if self.users.0.is_empty() {
            return;
        }
        let mut by_gid = HashMap::<u32, Vec<(u32, &User)>>::default();
        for ((user, origin), place) in users.0.iter().zip(users.1).zip(0..) {
            if let Some(gid) = self.users.of(origin.as_ref()) {
                by_gid.entry(gid).or_default().push((place, user));
            }
        }
        for (group, origin) in groups.0.iter_mut().zip(groups.1) {
            let gid = self.groups.of(origin.as_ref());
            let Some(primary) = gid.and_then(|gid| by_gid.get(&gid)) else {
                continue;
            };
            let gid = group.identity.gid();
            let parted = primary.iter().filter(|(_, user)| Some(user.gid) != gid);
            group.members.extend(parted.map(|(place, _)| place));
            group.members.sort_unstable();
            group.members.dedup();
        }
    }
}

fn move_groups(groups: &mut [RawGroup], rules: &Accounts, findings: &mut Vec<Finding>) -> Moves {
    let mut moves = Moves::default();
    let mut places = HashMap::<String, Vec<usize>>::default();
    let mut holders = HashMap::<u32, BTreeSet<String>>::default();
    for (place, group) in groups.iter().enumerate() {
        let name = || fold_case(&group.name).into_owned();
        if rules.groups.of(&group.name).is_some() {
            places.entry(name()).or_default().push(place);
        }
        if let Some(gid) = group
            .gid
            .number()
            .filter(|&gid| rules.groups.gives_gid(gid))
        {
            holders.entry(gid).or_default().insert(name());
        }
    }
    for table in rules.groups.iter() {
        let name = fold_case(&table.in_source);
        let mut warn =
            |problem| findings.push(Finding::new(Kind::Group, &table.in_source, problem));
        let places = places.get(&*name).map_or(&[][..], Vec::as_slice);
        // Whoever chose a group's name must not get a gid by it, nor may a twin.
        let old = places.first().map(|&first| groups[first].gid.clone());
        let is_sure = |old: &RawId| {
            let mut namesakes = places.iter().map(|&place| &groups[place]);
            table.gid.is_none() || namesakes.all(|it| it.may_grant && it.gid == *old)
        };
        let Some(old) = old.filter(is_sure) else {
            warn(Problem::TableOfNoGroup);
            continue;
        };
        let Some(new) = table.gid.map(|it| it.get()) else {
            continue;
        };
        if let Some(other) = (holders.get(&new).into_iter().flatten()).find(|it| **it != name) {
            warn(Problem::TableGidTaken(new, other.as_str().into()));
            continue;
        }
        for &place in places {
            groups[place].gid = RawId::Number(new);
        }
        if old.number() != Some(new) {
            if let Some(old) = old.number() {
                moves.new_gids.entry(old).or_insert(new);
            }
            let name = rules.group_name(&table.in_source);
            moves.arrivals.insert(new, name.into());
        }
    }
    moves
}
