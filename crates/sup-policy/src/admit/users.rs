//! Users, from candidates to verdicts.

use sup_io::text::Text;
use sup_model::checked::{AbsolutePath, Gecos, Gid, HomeTemplate, Moment, Uid, UserName};
use sup_model::directory::{Keys, Standing, User};
use sup_model::findings::{Finding, IdField, Kind, Problem};

use super::candidate::{Candidate, Handles, admissible};
use super::check::UserDraft;
use super::error::AdmitError;
use super::members::Entry;
use super::numbering::Numbering;
use super::pool::Pool;
use super::primary_gid::GroupFacts;
use super::recognise::recognise;
use super::{Admission, duplicates, naming, remember, retired};
use crate::accounts::{NamePolicy, OnDeparture};
use crate::ledger::{Book, Holder, Register, State};

impl Admission<'_> {
    pub(super) fn settle_users(
        &self,
        users: &mut Vec<Candidate<UserDraft>>,
        book: &Book,
        groups: &GroupFacts,
        pool: Option<&mut Pool<'_>>,
    ) -> Result<(), AdmitError> {
        let register = &book.users;
        let (field, rules, local) = (IdField::Uid, self.rules, self.local);
        duplicates::merge_twins(users);
        retired::mark_deleted(users);
        let by_id = register.by_id();
        recognise(users, register, &by_id, &book.notes.contested_uids);
        naming::recognise_imported(users, register, rules);
        duplicates::settle_stable_ids(users);

        retired::keep_names(users, register, rules, Moment::of_second(self.now));
        naming::give_known(users, register, rules);
        if rules.names == NamePolicy::Attribute {
            // One who is refused a leaver's name must not cost the leaver that name.
            duplicates::settle_names(users, register, |it| {
                (!matches!(it.record, Err(Problem::NameHeld))).then(|| it.name())
            });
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
                Some(uid) => groups.settle(user, uid, register),
                None if pool.is_none() => user.refuse(Problem::NoUid),
                None => {}
            }
        }
        naming::protect_parked(users, register, rules);
        self.stop_at_mismatch(users, Kind::User)?;

        if rules.names == NamePolicy::FullName
            && book.notes.awaits_import
            && let Some(user) = admissible(users).find(|it| it.given_name.is_none())
        {
            return Err(AdmitError::AwaitsImport(user.name().into()));
        }
        // Last, so that no id goes to a record that is refused after all.
        if let Some(pool) = pool {
            for user in admissible(users).filter(|it| it.id.is_none()) {
                let uid = pool.take(user.name())?;
                user.id = Some(uid);
                groups.settle(user, uid, register);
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
        let leavers = Vec::from_iter(disabled.into_iter().map(|place| Entry {
            record: self.stand_in(&register[place], Standing::Left),
            origin: None,
            handles: Handles::new(),
            source_name: Text::default(),
            is_stand_in: true,
        }));

        let entries = users.into_iter().map(|mut candidate| {
            candidate.report(Kind::User, findings);
            let draft = std::mem::replace(&mut candidate.record, Err(Problem::NoUid));
            let is_gid_derived = draft.as_ref().is_ok_and(|it| it.is_gid_derived);
            let user = draft.ok().and_then(|draft| self.user(&candidate, draft));
            if let Some(user) = user.as_ref().filter(|_| self.rules.ledger) {
                remember::admitted(
                    &candidate,
                    user.uid.get(),
                    Some((user, is_gid_derived)),
                    register,
                    self.now,
                );
            }
            let known = candidate
                .holder
                .map(|place| &register[place])
                .filter(|it| it.state == State::Present);
            Entry {
                is_stand_in: user.is_none(),
                record: user.or_else(|| self.stand_in(known?, Standing::Refused)),
                origin: Some(candidate.origin),
                handles: candidate.handles,
                source_name: candidate.source_name,
            }
        });
        let mut entries = Vec::from_iter(entries);
        entries.reserve_exact(leavers.len());
        entries.extend(leavers);
        entries.shrink_to_fit();
        if self.rules.personal_groups {
            groups.give_personal_groups(&mut entries);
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
            keys: Keys::new(),
            password: None,
        })
    }
}
