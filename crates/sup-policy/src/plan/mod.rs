//! The difference between the live cache and the next one. A pure function of the two.

mod change;
mod directories;
mod elsewhere;
mod impact;
mod merge;
mod renames;
mod root_groups;
mod tables;
#[cfg(test)]
mod tests;
mod user_state;
mod wording;

use std::collections::{HashMap, HashSet};

use sup_cache::{Error, Grant, Group, Netgroup, OverrideRow, Record, User};
use sup_io::text::lossy;
use sup_model::checked::bars_login;
use sup_model::generation::View;
use sup_model::lineage::Lineage;
use sup_model::tables::Table;

use change::fingerprints;
use merge::{Difference, pairs};
use renames::Pair;
use root_groups::RootGroups;
use user_state::UserState;
use wording::{differing, expiry, key_counts, renamed_user};

pub use change::{BULK, Change, Changes, Fingerprints};
pub use impact::{Impact, Loss, Parked};
pub use user_state::grant_name;

#[derive(Default)]
pub struct Plan {
    pub users: Changes,
    pub groups: Changes,
    pub netgroups: Changes,
    /// By `Table`.
    pub tables: [Changes; 4],
    pub impact: Impact,
    pub demotions: Vec<Demotion>,
    /// Very many users make up a first cache, and their keys are left out of their changes.
    pub lacks_fingerprints: bool,
}

/// Somebody who loses login or sudo, as they were before.
pub struct Demotion {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub had_sudo: bool,
    /// Afterwards.
    pub is_parked: bool,
    /// They had it only by a `grant`, which has been removed or has run out.
    pub ends_a_grant: bool,
}

impl Plan {
    pub fn between<'a>(
        old: Option<&View<'a>>,
        new: &View<'a>,
        lineage: &Lineage,
    ) -> Result<Self, Error> {
        Self::in_halves(old, new, lineage, || ())
    }

    /// At `halfway`, the users and their keys have been read for the last time.
    pub fn in_halves<'a>(
        old: Option<&View<'a>>,
        new: &View<'a>,
        lineage: &Lineage,
        halfway: impl FnOnce(),
    ) -> Result<Self, Error> {
        let mut plan = Self::default();
        let mut names = Names::default();
        let old_roots = old.map(|it| RootGroups::of(&it.cache)).transpose()?;
        let (old_roots, new_roots) = (old_roots.unwrap_or_default(), RootGroups::of(&new.cache)?);
        let (old_users, old_groups) = (
            old.map(|it| it.cache.users()),
            old.map(|it| it.cache.groups()),
        );
        let states = |(before, after): Pair<User<'a>>| {
            let before = old
                .zip(before)
                .map(|(old, user)| UserState::read(old, &old_roots, user));
            let after = after.map(|user| UserState::read(new, &new_roots, user));
            Ok::<_, Error>((before.transpose()?, after.transpose()?))
        };
        let is_bulk = new.cache.users().iter().nth(BULK - 1).is_some();
        // Only those who may turn out to be renamed need wait, and with no earlier cache nobody does.
        let users = pairs(old_users, new.cache.users(), |pair| {
            let is_settled = match states(*pair)? {
                (Some(before), Some(after)) if before.is_same_as(&after) => {
                    plan.count_unchanged(&before);
                    true
                }
                (None, Some(mut after)) if old.is_none() => {
                    if is_bulk {
                        plan.lacks_fingerprints |= after.key_count > 0;
                        (after.key_lines, after.key_count) = (&[], 0);
                    }
                    plan.compare_users(None, Some(after));
                    true
                }
                _ => false,
            };
            Ok(is_settled)
        })?;
        for (before, after) in renames::users(lineage, users.into_iter()) {
            match (before.map(|it| it.name()), after.map(|it| it.name())) {
                (Some(old), Some(new)) if old != new => _ = names.renamed.insert(old, new),
                (Some(old), None) if new.cache.users().by_name(old)?.is_some() => {
                    names.taken_over.insert(old);
                }
                _ => {}
            }
            let (before, after) = states((before, after))?;
            plan.compare_users(before, after);
        }
        if let Some(old) = old {
            plan.note_ended_grants(old, new);
        }
        halfway();
        let groups = pairs(old_groups, new.cache.groups(), |pair| match pair {
            (Some(old), Some(new))
                if names.mean_the_same() && (old.gid(), old.text()) == (new.gid(), new.text()) =>
            {
                plan.impact.groups.count(1, 0);
                plan.impact.memberships.count(old.member_count(), 0);
                Ok(true)
            }
            _ => Ok(false),
        })?;
        for (before, after) in renames::groups(groups.into_iter()) {
            plan.compare_groups(before, after, &names)?;
        }
        let old_netgroups = old.map(|it| it.cache.netgroups());
        for (before, after) in pairs(old_netgroups, new.cache.netgroups(), |_| Ok(false))? {
            plan.compare_netgroups(before, after);
        }
        let old_tables = old.map(View::tables).unwrap_or_default();
        plan.impact.had_sudo_rules = !old_tables.encoded(Table::SudoRules).is_empty();
        for table in Table::ALL {
            let compared = tables::compare(table, old_tables, new.tables());
            (
                plan.tables[table as usize],
                plan.impact.tables[table as usize],
            ) = compared.map_err(|_| Error::Damaged)?;
        }
        Ok(plan)
    }

    pub fn of_tables(&self) -> impl Iterator<Item = (Table, &Changes)> {
        Table::ALL.into_iter().zip(&self.tables)
    }

    fn note_ended_grants(&mut self, old: &View<'_>, new: &View<'_>) {
        let rows = |view: &View<'_>| Vec::from_iter(view.cache.overrides().flatten());
        let (before, after) = (rows(old), rows(new));
        for it in &mut self.demotions {
            let lost = [Grant::Login, Grant::Sudo][usize::from(it.had_sudo)];
            let gives = |row: &OverrideRow| row.uid == it.uid && row.kind.grant() >= lost;
            it.ends_a_grant = before.iter().any(|row| gives(row) && row.besides < lost)
                && !after.iter().any(gives);
        }
    }

    fn count_unchanged(&mut self, user: &UserState<'_>) {
        let (impact, bars) = (&mut self.impact, user.bars());
        impact.count_user(user.user.uid(), bars, Some(bars));
        impact.sudoers_before += usize::from(user.can_be_root());
        impact.keys.count(user.key_count, 0);
    }

    /// For each user, their groups that go away as a whole.
    pub fn lost_groups(&self) -> HashMap<&str, Vec<String>> {
        let mut lost = HashMap::<&str, Vec<String>>::new();
        let mut by_gid = HashMap::new();
        for group in &self.groups.removed {
            by_gid.insert(group.id, &group.name);
            for member in group.members_lost.iter() {
                lost.entry(member).or_default().push(group.name.to_string());
            }
        }
        for Demotion { name, gid, .. } in &self.demotions {
            if let Some(&primary) = by_gid.get(&Some(*gid)) {
                lost.entry(name).or_default().push(primary.to_string());
            }
        }
        lost
    }

    fn compare_netgroups(&mut self, before: Option<Netgroup<'_>>, after: Option<Netgroup<'_>>) {
        let is_removed = before.is_some() && after.is_none();
        self.impact
            .netgroups
            .count(before.is_some().into(), is_removed.into());
        let (list, name) = match (before, after) {
            (None, Some(new)) => (&mut self.netgroups.added, new.name()),
            (Some(old), None) => (&mut self.netgroups.removed, old.name()),
            (Some(old), Some(new)) if old.encoded_members() != new.encoded_members() => {
                (&mut self.netgroups.changed, new.name())
            }
            _ => return,
        };
        list.push(Change {
            name: lossy(name).into(),
            ..Change::default()
        });
    }

    fn compare_users<'a>(&mut self, before: Option<UserState<'a>>, after: Option<UserState<'a>>) {
        let grant = |state: &Option<UserState<'_>>| state.as_ref().map(|it| it.account.grant);
        let holds = |level| (grant(&before) >= Some(level), grant(&after) >= Some(level));
        let ((was_active, is_active), (had_sudo, has_sudo)) =
            (holds(Grant::Login), holds(Grant::Sudo));
        let impact = &mut self.impact;
        if let Some(old) = &before {
            let after = after.as_ref().map(UserState::bars);
            impact.count_user(old.user.uid(), old.bars(), after);
        }
        let [was_root, is_root] =
            [&before, &after].map(|it| it.as_ref().is_some_and(UserState::can_be_root));
        impact.sudoers_before += usize::from(was_root);
        impact.sudoers_added += usize::from(is_root && !was_root);
        if is_root && !was_root && !has_sudo {
            match after.as_ref().is_some_and(|it| it.is_in_root_group) {
                true => impact.sudoers_added_by_group += 1,
                false => impact.sudoers_added_by_rule += 1,
            }
        }
        if let Some(UserState { user, .. }) = &before
            && (was_active && !is_active || had_sudo && !has_sudo)
        {
            self.demotions.push(Demotion {
                name: lossy(user.name()).into(),
                uid: user.uid(),
                gid: user.gid(),
                had_sudo,
                is_parked: grant(&after) == Some(Grant::Parked),
                ends_a_grant: false,
            });
        }
        let [old_keys, new_keys] =
            [&before, &after].map(|it| it.as_ref().map(UserState::keys).unwrap_or_default());
        let keys = Difference::of(&old_keys, &new_keys);
        impact.keys.count(old_keys.len(), keys.gone.len());

        let has_shell = |state: &Option<UserState<'_>>| {
            (state.as_ref()).is_some_and(|it| !bars_login(&lossy(it.user.shell())))
        };
        let change = |state: &UserState<'_>, details| Change {
            name: lossy(state.user.name()).into(),
            id: Some(state.user.uid()),
            details,
            raised_to: grant(&after)
                .filter(|&is| is > grant(&before).unwrap_or(Grant::Parked))
                .map(grant_name),
            former_name: former_name(
                before.as_ref().map(|it| &it.user),
                after.as_ref().map(|it| &it.user),
            ),
            keys: fingerprints(&keys),
            closes_a_way_in: !keys.gone.is_empty() || has_shell(&before) && !has_shell(&after),
            ..Change::default()
        };
        match (&before, &after) {
            (None, Some(new)) => self.users.added.push(change(new, new.standing())),
            (Some(old), None) => self.users.removed.push(change(old, old.standing())),
            (Some(old), Some(new)) => {
                let details = user_details(old, new, &keys);
                self.users
                    .changed
                    .extend((!details.is_empty()).then(|| change(new, details)));
            }
            (None, None) => {}
        }
    }

    /// A member who was only renamed has neither left nor joined.
    fn compare_groups<'a>(
        &mut self,
        before: Option<Group<'a>>,
        after: Option<Group<'a>>,
        names: &Names<'a>,
    ) -> Result<(), Error> {
        let (mut old_members, new_members) = (members(before)?, members(after)?);
        let (count_before, mut replaced) = (old_members.len(), Vec::new());
        if !names.mean_the_same() {
            replaced.extend(old_members.extract_if(.., |it| names.taken_over.contains(*it)));
            old_members
                .iter_mut()
                .for_each(|name| *name = names.renamed.get(*name).unwrap_or(name));
            old_members.sort_unstable();
        }
        let former_name = former_name(before.as_ref(), after.as_ref());
        let mut members = Difference::of(&old_members, &new_members);
        members.gone.extend(replaced);
        members.gone.sort_unstable();
        let is_removed = before.is_some() && after.is_none();
        self.impact
            .groups
            .count(before.is_some().into(), is_removed.into());
        self.impact
            .memberships
            .count(count_before, members.gone.len());

        let mut details = Vec::new();
        let (list, group) = match (before, after) {
            (None, Some(new)) => (&mut self.groups.added, new),
            (Some(old), None) => (&mut self.groups.removed, old),
            (Some(old), Some(new)) => {
                details.extend(
                    former_name
                        .iter()
                        .map(|name| format!("renamed from {name}")),
                );
                details.extend(differing("gid", old.gid(), new.gid()));
                if details.is_empty() && members.gone.is_empty() && members.new.is_empty() {
                    return Ok(());
                }
                (&mut self.groups.changed, new)
            }
            (None, None) => return Ok(()),
        };
        let owned = |names: &[&[u8]]| names.iter().map(|name| lossy(name)).collect();
        list.push(Change {
            name: lossy(group.name()).into(),
            id: Some(group.gid()),
            details,
            former_name,
            members_gained: owned(&members.new),
            members_lost: owned(&members.gone),
            ..Change::default()
        });
        Ok(())
    }
}

/// The names in the old cache that do not stand for the same person in the new one.
#[derive(Default)]
struct Names<'a> {
    renamed: HashMap<&'a [u8], &'a [u8]>,
    /// Those of leavers that somebody else has now.
    taken_over: HashSet<&'a [u8]>,
}

impl Names<'_> {
    fn mean_the_same(&self) -> bool {
        self.renamed.is_empty() && self.taken_over.is_empty()
    }
}

fn former_name<'a, R: Record<'a>>(before: Option<&R>, after: Option<&R>) -> Option<Box<str>> {
    let (old, new) = (before?.name(), after?.name());
    (old != new).then(|| lossy(old).into())
}

fn user_details(old: &UserState<'_>, new: &UserState<'_>, keys: &Difference<'_>) -> Vec<String> {
    let (was, is) = (old.account.grant, new.account.grant);
    let renamed = former_name(Some(&old.user), Some(&new.user));
    let mut details = Vec::from_iter(renamed.as_deref().map(renamed_user));
    details.extend(differing("access", grant_name(was), grant_name(is)));
    details.extend(differing("uid", old.user.uid(), new.user.uid()));
    details.extend(differing("gid", old.user.gid(), new.user.gid()));
    let text = |field, old, new| {
        (old != new).then(|| format!("{field} {:?} -> {:?}", lossy(old), lossy(new)))
    };
    details.extend(text("gecos", old.user.gecos(), new.user.gecos()));
    details.extend(text("home", old.user.home(), new.user.home()));
    // They go without saying for somebody who is parked or let back in.
    if (was == Grant::Parked) == (is == Grant::Parked) {
        details.extend(text("shell", old.user.shell(), new.user.shell()));
        if old.end != new.end {
            details.extend(differing("expiry", expiry(old.end), expiry(new.end)));
        }
    }
    details.extend(
        (old.password.map(|it| (it.hash, it.ageing))
            != new.password.map(|it| (it.hash, it.ageing)))
        .then(|| "password".into()),
    );
    details.extend(key_counts(keys));
    details
}

fn members(group: Option<Group<'_>>) -> Result<Vec<&[u8]>, Error> {
    group.map_or(Ok(Vec::new()), |group| Ok(group.members()?.collect()))
}
