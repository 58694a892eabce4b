//! Weighs one of several sources by itself, so that a large one hides no loss in a small one.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use sup_cache::Grant;
use sup_model::checked::Moment;
use sup_model::directory::{Directory, Group, GroupIdentity, Standing, User};
use sup_model::findings::Kind;
use sup_model::records::{RawRecords, RawUser};

use super::limits::{ALWAYS_ALLOWED, Guard, Objection};
use super::window::Window;
use crate::access::Access;
use crate::ledger::{Book, Holdings, Name, State};
use crate::plan::{Impact, Loss};

/// A run's change, in all sources.
pub struct Comparison<'a> {
    /// The last directory that was approved. Without it, the ledger tells at least who has gone.
    old: Option<(&'a Directory, Vec<Option<Grant>>)>,
    old_book: &'a Book,
    new: &'a Directory,
    /// By uid, of those who are not parked.
    new_grants: HashMap<u32, Grant>,
    now: Moment,
}

pub struct Weighed {
    pub objections: Vec<Objection>,
    pub impact: Impact,
    /// The names of those who are shut out by it.
    pub losers: Vec<String>,
}

impl<'a> Comparison<'a> {
    /// Each directory comes with the `[access]` that goes with it.
    pub fn new(
        (old, old_book): (Option<(&'a Directory, &Access)>, &'a Book),
        (new, access): (&'a Directory, &Access),
        now: Moment,
    ) -> Self {
        let grants = |it: &Directory, access: &Access| {
            access.grants(it, |place| !it.groups[place].is_refused(), &mut Vec::new())
        };
        let granted = new.users.iter().zip(grants(new, access));
        let active = granted.filter(|it| !it.0.is_parked_at(now));
        Self {
            old: old.map(|(it, access)| (it, grants(it, access))),
            old_book,
            new,
            new_grants: (active.filter_map(|(user, grant)| Some((user.uid.get(), grant?))))
                .collect(),
            now,
        }
    }

    /// With the logins that are lost.
    fn impact(&self, own: &Holdings) -> (Impact, Loss) {
        let is_own = |user: &User| own.uids.contains(&user.uid.get());
        let Some((old, old_grants)) = &self.old else {
            return (self.departures(own), Loss::default());
        };
        let sound = self.new.groups.iter().filter(|it| !it.is_refused());
        let staying = HashSet::from_iter(sound.map(|it| it.identity.name()));
        // The loss of a group that its users had joined is not this source's doing.
        let counts = |group: &Group| match &group.identity {
            GroupIdentity::Posix { gid, .. } if own.gids.contains(&gid.get()) => true,
            GroupIdentity::Label(name) if own.names.contains(&Name::new(Kind::Group, name)) => true,
            other => !group.members.is_empty() && staying.contains(other.name()),
        };
        let (before, after) = (
            part_of(old, is_own, counts),
            part_of(self.new, is_own, |_| true),
        );
        let mut impact = Impact::between_directories(&before, &after, self.now);

        let staying = HashSet::from_iter(self.new.netgroups.iter().map(|it| it.name.as_str()));
        for name in old.netgroups.iter().map(|it| it.name.as_str()) {
            if own.names.contains(&Name::new(Kind::Netgroup, name)) {
                impact.netgroups.before += 1;
                impact.netgroups.lost += usize::from(!staying.contains(name));
            }
        }

        let (mut logins, mut sudoers) = (Loss::default(), HashSet::default());
        let active = old
            .users
            .iter()
            .zip(old_grants)
            .filter(|it| !it.0.is_parked_at(self.now));
        for (user, grant) in active.filter_map(|(user, grant)| Some((user, (*grant)?))) {
            sudoers.extend((grant >= Grant::Sudo).then_some(user.uid.get()));
            if is_own(user) {
                logins.before += 1;
                logins.lost += usize::from(!self.new_grants.contains_key(&user.uid.get()));
            }
        }
        let added = self.new_grants.iter().filter(|(uid, grant)| {
            **grant >= Grant::Sudo && own.uids.contains(*uid) && !sudoers.contains(*uid)
        });
        (impact.sudoers_before, impact.sudoers_added) = (sudoers.len(), added.count());
        (impact, logins)
    }

    fn departures(&self, own: &Holdings) -> Impact {
        let staying = self
            .new
            .users
            .iter()
            .filter(|it| it.standing != Standing::Left);
        let staying = HashSet::from_iter(staying.map(|it| it.uid.get()));
        let present = self
            .old_book
            .users
            .iter()
            .filter(|it| it.state == State::Present);
        let before = Vec::from_iter(present.map(|it| it.id).filter(|it| own.uids.contains(it)));
        let shut_out = Vec::from_iter(before.iter().copied().filter(|it| !staying.contains(it)));
        Impact {
            active_users: Loss {
                before: before.len(),
                lost: shut_out.len(),
            },
            shut_out,
            ..Impact::default()
        }
    }
}

/// Those users, in the groups that count.
fn part_of(
    all: &Directory,
    is_own: impl Fn(&User) -> bool,
    counts: impl Fn(&Group) -> bool,
) -> Directory {
    let (users, mut free) = (all.users.iter(), 0..);
    let places = Vec::from_iter(users.clone().map(|it| is_own(it).then(|| free.next())?));
    let groups = all.groups.iter().map(|group| Group {
        identity: group.identity.clone(),
        may_grant: group.may_grant,
        members: (group.members.iter().filter_map(|&it| places[it as usize])).collect(),
        subgroups: Vec::new(),
    });
    Directory {
        users: users.filter(|it| is_own(it)).cloned().collect(),
        groups: groups.filter(counts).collect(),
        ..Directory::default()
    }
}

impl Guard {
    /// `source` is how many losses it is always allowed, and its records, unless it is removed.
    pub fn weigh_source(
        &self,
        comparison: &Comparison<'_>,
        own: &Holdings,
        source: Option<(usize, &RawRecords)>,
        window: Option<&Window>,
    ) -> Weighed {
        let guard = self.allowing(source.map_or(ALWAYS_ALLOWED, |it| it.0));
        let (mut impact, logins) = comparison.impact(own);
        window.inspect(|it| it.forgive_undoing(&mut impact));
        let is_emptied =
            source.is_some_and(|it| it.1.users.is_empty()) && impact.active_users.lost > 0;
        let mut objections = guard.objections(&impact, usize::from(!is_emptied));
        if objections.is_empty() {
            objections.extend(guard.excess("logins", logins));
        }
        if let Some(window) = window.filter(|_| objections.is_empty()) {
            objections = guard.objections_over_window(&impact, &window.cache);
        }
        let lost = HashSet::from_iter(&impact.shut_out);
        let holders = comparison
            .old_book
            .users
            .iter()
            .filter(|it| lost.contains(&it.id));
        let losers = holders.map(|it| it.name.as_str().into()).collect();
        Weighed {
            objections,
            impact,
            losers,
        }
    }

    /// Disables in a source's last good records those whom the `refused` ones mark as disabled or
    /// expired, unless they are too many together with the `parked` of earlier runs.
    pub fn park_anyway(
        &self,
        always_allowed: usize,
        (last_good, parked): (&mut RawRecords, &mut BTreeSet<String>),
        refused: &RawRecords,
        now: Moment,
    ) {
        let has_ended = |it: &RawUser| it.inactive || it.expiry.is_some_and(|end| end <= now);
        let ended = Vec::from_iter(refused.users.iter().filter(|it| has_ended(it)));
        let stable_ids = HashSet::from_iter(ended.iter().filter_map(|it| it.stable_id.as_ref()));
        let names = HashSet::from_iter(ended.iter().map(|it| &it.name));
        let active = last_good.users.iter_mut().filter(|it| !has_ended(it));
        let (due, others): (Vec<_>, Vec<_>) = active.partition(|user| match &user.stable_id {
            Some(id) => stable_ids.contains(id),
            None => names.contains(&user.name),
        });
        let lost = parked.len() + due.len();
        let before = lost + others.len();
        if (self
            .allowing(always_allowed)
            .excess("", Loss { before, lost }))
        .is_none()
        {
            for user in due {
                user.inactive = true;
                parked.insert(user.name.as_str().into());
            }
        }
    }
}
