//! Users, from candidates to verdicts.

use sup_io::text::Text;
use sup_model::checked::{AbsolutePath, Gecos, Gid, HomeTemplate, Moment, Uid, UserName};
use sup_model::directory::{ForNodes, Keys, Standing, User};
use sup_model::findings::{Finding, IdField, Kind, PathField, Problem};

use super::candidate::{Candidate, Handles, admissible};
use super::check::UserDraft;
use super::error::AdmitError;
use super::members::Entry;
use super::numbering::Numbering;
use super::pool::Pool;
use super::primary_gid::GroupFacts;
use super::recognise::recognise;
use super::rivals::Rivals;
use super::{Admission, duplicates, naming, published_names, remember, retired};
use crate::accounts::{NamePolicy, OnDeparture, PrivateGroups};
use crate::ledger::{Book, Holder, Register, State};

impl Admission<'_> {
    /// Takes out those who are ignored, and returns them.
    pub(super) fn settle_users(
        &self,
        users: &mut Vec<Candidate<UserDraft>>,
        book: &Book,
        groups: &GroupFacts,
        pool: Option<&mut Pool<'_>>,
        rivals: Option<&Rivals<'_>>,
    ) -> Result<Vec<Candidate<UserDraft>>, AdmitError> {
        let register = &book.users;
        let (field, rules, local) = (IdField::Uid, self.rules, self.local);
        duplicates::merge_twins(users);
        retired::mark_deleted(users);
        let by_id = register.by_id();
        recognise(users, register, &by_id, &book.notes.contested_uids);
        if rules.names == NamePolicy::Attribute && !rules.spelling.is_plain() {
            published_names::give(users, |name| rules.spelling.published(name));
            published_names::recognise(users, register);
        }
        naming::recognise_imported(users, register, rules);
        duplicates::settle_stable_ids(users);

        retired::keep_names(users, register, rules, Moment::of_second(self.now));
        naming::give_known(users, register, rules);
        // Only now, or another record with their uid would pass for them under a new name.
        let mut ignored = self.take_ignored(users);
        if rules.names == NamePolicy::Attribute {
            // One who is refused a leaver's name must not cost the leaver that name.
            duplicates::settle_names(users, register, |it| {
                (!matches!(it.record, Err(Problem::NameHeld))).then(|| it.name())
            });
            published_names::protect_grants(users, rules);
        } else {
            // Without a stable id, the source's name is what the next run will know them by.
            duplicates::settle_names(users, register, |it| {
                it.stable_id.is_none().then_some(&it.source_name)
            });
            naming::settle_given(users, register);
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
        rivals.inspect(|it| it.check_users(users, register));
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
        let is_taken = |name: &str| {
            local.has_user(name) || rivals.is_some_and(|it| it.claims.has_had_user(name))
        };
        naming::give_new(users, register, rules, is_taken);
        rivals.inspect(|it| it.check_users(users, register));
        if rules.names != NamePolicy::Attribute {
            ignored.extend(self.take_ignored(users));
        }
        naming::warn_of_reuse(users, register);
        admissible(users).for_each(|user| self.give_home(user));
        rivals.inspect(|it| it.check_homes(users, register));
        Ok(ignored)
    }

    /// To the ledger they have left, so their uids stay theirs.
    fn take_ignored(&self, users: &mut Vec<Candidate<UserDraft>>) -> Vec<Candidate<UserDraft>> {
        let rules = self.rules;
        if !rules.ignores_any_user() {
            return Vec::new();
        }
        let ignored = users.extract_if(.., |it| {
            rules.ignores_user(&it.source_name) || rules.ignores_user(it.name())
        });
        Vec::from_iter(ignored.map(|user| Candidate {
            record: Err(Problem::IgnoredUser),
            holder: None,
            ..user
        }))
    }

    fn give_home(&self, user: &mut Candidate<UserDraft>) {
        let (Ok(draft), Some(uid)) = (&mut user.record, user.id.and_then(Uid::new)) else {
            return;
        };
        if draft.is_home_kept {
            return;
        }
        let published = user.given_name.as_deref().unwrap_or(&user.source_name);
        let name = self.rules.spelling.in_home(&user.source_name, published);
        let homes = &self.rules.homes;
        let home = homes.of(&name, uid, draft.home.take()).or_else(|fault| {
            user.warnings.push(Problem::BadPath(PathField::Home, fault));
            (homes.of(&name, uid, None)).or_else(|_| HomeTemplate::default().expand(&name, uid, ""))
        });
        draft.home = home.ok();
    }

    pub(super) fn for_nodes(&self, users: &[Candidate<UserDraft>]) -> ForNodes {
        let judged = users
            .iter()
            .take_while(|_| self.rules.shell_lists.is_some());
        let spared = judged.filter(|it| it.record.as_ref().is_ok_and(|it| it.has_default_shell));
        ForNodes {
            primary_gid: self.rules.primary_gid,
            unjudged_shells: spared.filter_map(|it| Uid::new(it.id?)).collect(),
        }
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
        let disabled = disabled.into_iter().map(|place| &register[place]);
        let shown = disabled.filter(|it| {
            !self.rules.ignores_user(&it.name) && !self.rules.ignores_user(it.name_in_source())
        });
        let leavers = Vec::from_iter(shown.map(|holder| Entry {
            record: self.stand_in(holder, Standing::Left),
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
        if self.rules.personal_groups || self.rules.private_groups != PrivateGroups::Never {
            groups.give_personal_groups(&mut entries, self.rules.personal_groups);
        }
        entries
    }

    fn user(&self, candidate: &Candidate<UserDraft>, draft: UserDraft) -> Option<User> {
        let name = UserName::new(candidate.name(), true).ok()?;
        Some(User {
            standing: draft.standing(),
            uid: Uid::new(candidate.id?)?,
            gid: draft.gid?,
            name,
            gecos: draft.gecos,
            home: draft.home?,
            shell: draft.shell,
            expiry: draft.expiry,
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
