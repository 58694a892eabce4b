//! Users, from candidates to verdicts.

use std::collections::HashMap;

use super::candidate::{Candidate, admissible};
use super::check::UserDraft;
use super::groups::GroupFacts;
use super::members::Entry;
use super::numbering::Numbering;
use super::pool::Pool;
use super::recognise::recognise;
use super::rules::{NamePolicy, OnDeparture};
use super::{Admission, AdmitError, duplicates, naming, remember};
use crate::checked::{AbsolutePath, Gecos, Gid, HomeTemplate, Uid, UserName, fold_case};
use crate::directory::{Standing, User};
use crate::findings::{Finding, IdField, Kind, Problem};
use crate::ledger::{Holder, Register, State};

impl Admission<'_> {
    pub(super) fn settle_users(
        &self,
        users: &mut Vec<Candidate<UserDraft>>,
        register: &Register,
        groups: &GroupFacts,
        pool: Option<&mut Pool<'_>>,
    ) -> Result<(), AdmitError> {
        let (field, rules, local) = (IdField::Uid, self.rules, self.local);
        duplicates::merge_twins(users);
        let by_id = register.by_id();
        recognise(users, register, &by_id);
        duplicates::settle_stable_ids(users);

        naming::give_known(users, register, rules);
        if rules.names == NamePolicy::Attribute {
            duplicates::settle_names(users, register, |it| Some(it.name()));
        } else {
            // Without a stable id, the source's name is what the next run will know them by.
            duplicates::settle_names(users, register, |it| {
                it.stable_id.is_none().then_some(&it.source_name)
            });
            duplicates::settle_names(users, register, |it| it.given_name.as_deref());
        }
        duplicates::settle_uids(users, register);
        Numbering {
            field,
            register,
            by_id: &by_id,
            rules,
            local,
        }
        .decide(users);
        for user in admissible(users) {
            match user.id {
                Some(uid) => settle_gid(user, uid, register, groups),
                None if pool.is_none() => user.refuse(Problem::NoUid),
                None => {}
            }
        }
        naming::protect_parked(users, register, rules);
        self.stop_at_mismatch(users, Kind::User)?;

        // Last, so that no id goes to a record that is refused after all.
        if let Some(pool) = pool {
            for user in admissible(users).filter(|it| it.id.is_none()) {
                let uid = pool.take(user.name())?;
                user.id = Some(uid);
                settle_gid(user, uid, register, groups);
            }
        }
        naming::give_new(users, register, rules, local);
        naming::warn_of_reuse(users, register);
        Ok(())
    }

    pub(super) fn finish_users(
        &self,
        users: Vec<Candidate<UserDraft>>,
        register: &mut Register,
        groups: &GroupFacts,
        findings: &mut Vec<Finding>,
    ) -> Vec<Entry<User>> {
        let is_disabling = self.rules.on_departure == OnDeparture::Disable;
        let leavers = if is_disabling {
            State::Disabled
        } else {
            State::Left
        };
        let disabled = remember::departures(&users, register, leavers, self.now);
        let mut entries = Vec::with_capacity(users.len() + disabled.len());
        entries.extend(disabled.into_iter().map(|place| Entry {
            record: self.stand_in(&register[place], Standing::Left),
            origin: None,
            handles: Vec::new(),
            source_name: String::new(),
            is_stand_in: true,
        }));

        for mut candidate in users {
            candidate.report(Kind::User, findings);
            let draft = std::mem::replace(&mut candidate.record, Err(Problem::NoUid));
            let user = draft.ok().and_then(|draft| self.user(&candidate, draft));
            if let Some(user) = user.as_ref().filter(|_| self.rules.ledger) {
                remember::admitted(&candidate, user.uid.get(), Some(user), register, self.now);
            }
            let known = candidate
                .holder
                .map(|place| &register[place])
                .filter(|it| it.state == State::Present);
            entries.push(Entry {
                is_stand_in: user.is_none(),
                record: user.or_else(|| self.stand_in(known?, Standing::Refused)),
                origin: Some(candidate.origin),
                handles: candidate.handles,
                source_name: candidate.source_name,
            });
        }
        if self.rules.personal_groups {
            give_personal_groups(&mut entries, groups);
        }
        entries
    }

    fn user(&self, candidate: &Candidate<UserDraft>, draft: UserDraft) -> Option<User> {
        let name = UserName::new(candidate.name(), true).ok()?;
        let home = (self
            .rules
            .home
            .as_ref()
            .map(|template| template.expand(&name)))
        .or(draft.home)
        .unwrap_or_else(|| HomeTemplate::default().expand(&name));
        Some(User {
            uid: Uid::new(candidate.id?)?,
            gid: draft.gid?,
            name,
            gecos: draft.gecos,
            home,
            shell: draft.shell,
            expiry: draft.expiry,
            standing: if draft.inactive {
                Standing::Inactive
            } else {
                Standing::Active
            },
            has_personal_group: false,
            keys: draft.keys,
            password: draft.password,
        })
    }

    /// A parked account with the name and ids that were last admitted.
    fn stand_in(&self, holder: &Holder, standing: Standing) -> Option<User> {
        let profile = holder.profile.as_ref()?;
        Some(User {
            name: UserName::new(&holder.name, true).ok()?,
            uid: Uid::new(holder.id)?,
            gid: Gid::new(profile.gid)?,
            gecos: Gecos::clean(profile.gecos.clone()).0,
            home: AbsolutePath::new(&profile.home).ok()?,
            shell: self.rules.default_shell.clone(),
            expiry: None,
            standing,
            has_personal_group: false,
            keys: Vec::new(),
            password: None,
        })
    }
}

/// The primary gid follows the source, since it can carry a grant. Where it stands for a group, or
/// for the user's own uid, whose old number is kept, it is that number.
fn settle_gid(user: &mut Candidate<UserDraft>, uid: u32, register: &Register, groups: &GroupFacts) {
    let Ok(draft) = &user.record else { return };
    let had_own_gid = |holder: &Holder| {
        holder
            .profile
            .as_ref()
            .is_some_and(|it| it.gid == holder.id)
    };
    let gid = match draft.gid.map(Gid::get) {
        Some(gid) if groups.names_by_gid.contains_key(&gid) => {
            *groups.kept_gids.get(&gid).unwrap_or(&gid)
        }
        Some(gid) if Some(gid) != user.claimed_id || gid == uid => gid,
        Some(gid)
            if !user
                .holder
                .is_some_and(|place| had_own_gid(&register[place])) =>
        {
            gid
        }
        // Their uid, unless that would put them in somebody else's group.
        _ => {
            let names = groups.names_by_gid.get(&uid).into_iter().flatten();
            if let Some(group) = names
                .filter(|group| **group != fold_case(user.name()))
                .min()
            {
                return user.refuse(Problem::UidIsAnotherGroups(group.as_str().into()));
            }
            uid
        }
    };
    if let Ok(draft) = &mut user.record {
        draft.gid = Gid::new(gid);
    }
}

/// Only where the name and the gid are no real group's, and the gid is this user's own.
fn give_personal_groups(entries: &mut [Entry<User>], groups: &GroupFacts) {
    let mut sharers = HashMap::<Gid, usize>::new();
    for user in entries.iter().filter_map(|entry| entry.record.as_ref()) {
        *sharers.entry(user.gid).or_default() += 1;
    }
    for user in entries.iter_mut().filter_map(|entry| entry.record.as_mut()) {
        let is_own = user.gid.get() == user.uid.get() || sharers.get(&user.gid) == Some(&1);
        user.has_personal_group = is_own
            && !groups.names_by_gid.contains_key(&user.gid.get())
            && !groups.names.contains(&*fold_case(user.name.as_str()));
    }
}
