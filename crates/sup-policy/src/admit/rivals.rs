//! Refuses the records of one source that reach for what is another's.

use foldhash::HashMap;
use sup_cache::Grant;
use sup_config::wildcard::any_matches;
use sup_model::checked::{Gid, Uid};
use sup_model::directory::Netgroup;
use sup_model::findings::{Clash, IdField, Kind, Problem};

use super::candidate::{Candidate, admissible};
use super::check::{GroupDraft, UserDraft};
use super::claims::Claims;
use crate::accounts::NamePolicy;
use crate::ledger::{Holder, Holdings, Name, Register, State};
use crate::source_rules::SourceRules;

/// The names that give something by the site's settings, each with the most that it gives.
pub type Granting = HashMap<Name, Grant>;

pub struct Rivals<'a> {
    pub source: &'a SourceRules,
    pub own: &'a Holdings,
    pub claims: &'a Claims<'a>,
    /// `None` for the first source.
    pub granting: Option<&'a Granting>,
}

fn known<'r, T>(candidate: &Candidate<T>, register: &'r Register) -> Option<&'r Holder> {
    let holder = candidate.holder.map(|place| &register[place]);
    holder.filter(|it| it.state != State::Imported)
}

impl Rivals<'_> {
    /// Before they are numbered.
    pub fn check_groups(
        &self,
        groups: &mut [Candidate<GroupDraft>],
        drafts: &[Option<GroupDraft>],
        register: &Register,
    ) {
        for (group, draft) in groups.iter_mut().zip(drafts) {
            let may_grant = draft.as_ref().is_some_and(|it| it.may_grant);
            if group.record.is_err() {
                continue;
            }
            let name = Name::new(Kind::Group, group.name());
            let unmarked = Name::new(Kind::Group, &group.source_name);
            // Whoever chose a group's name must not join another by it.
            let mut asked = [&name, &unmarked].into_iter().filter(|_| may_grant);
            let joins = asked.find_map(|it| self.joins(it));
            let owner = self.claims.names.get(&name);
            if let Some(joins) = joins {
                // Under a name and a gid of its own, it is a group as well.
                if self.joins(&name).is_some() || owner.is_some() || group.claimed_id.is_none() {
                    group.refuse(joins.into());
                    continue;
                }
                group.warnings.push(joins.into());
            }
            let clash = match owner {
                Some(owner) => Some(Clash::Group((*owner).into())),
                None => (self.for_name(&name, known(group, register)))
                    .or_else(|| self.for_id(IdField::Gid, group.claimed_id?)),
            };
            clash.into_iter().for_each(|it| group.refuse(it.into()));
        }
    }

    fn may_join(&self, group: &Name) -> bool {
        any_matches(&self.source.may_join, &group.1)
    }

    /// A group that `may_join` spells out is an earlier source's, even if that has never shown it.
    fn joins(&self, group: &Name) -> Option<Clash> {
        self.granting.filter(|_| self.may_join(group))?;
        match self.claims.names.get(group) {
            Some(owner) if self.claims.sound_groups.contains(group) => {
                Some(Clash::Joins((*owner).into(), group.1.as_str().into()))
            }
            Some(_) => Some(Clash::NothingToJoin),
            None => (self.source.may_join.iter().any(|it| it.spells(&group.1)))
                .then_some(Clash::NothingToJoin),
        }
    }

    /// Both before and after the pool gives its ids, since a name or a gid may follow from those.
    pub fn check_users(&self, users: &mut [Candidate<UserDraft>], register: &Register) {
        let takes_names = self.source.accounts.names == NamePolicy::Attribute;
        for user in admissible(users) {
            let holder = known(user, register);
            let name = (takes_names || user.given_name.is_some())
                .then(|| Name::new(Kind::User, user.name()));
            let clash = (name.and_then(|it| self.for_name(&it, holder)))
                .or_else(|| self.for_id(IdField::Uid, user.claimed_id?))
                .or_else(|| self.for_primary_gid(user, holder));
            clash.into_iter().for_each(|it| user.refuse(it.into()));
        }
    }

    pub fn check_netgroups(&self, netgroups: &mut [Candidate<Netgroup>]) {
        for netgroup in admissible(netgroups) {
            let clash = self.for_name(&Name::new(Kind::Netgroup, netgroup.name()), None);
            clash.into_iter().for_each(|it| netgroup.refuse(it.into()));
        }
    }

    fn for_name(&self, name: &Name, holder: Option<&Holder>) -> Option<Clash> {
        if let Some(owner) = self.claims.names.get(name) {
            return Some(Clash::Name((*owner).into()));
        }
        if self.own.names.contains(name)
            || holder.is_some_and(|it| Name::new(name.0, &it.name) == *name)
        {
            return None;
        }
        match self.claims.unread {
            Some(source) => Some(Clash::Waits(source.into())),
            None => self.gives_rights(name).then_some(Clash::GivesRights),
        }
    }

    /// Nothing tells whom the site meant by a name that no source has had. A later source may bring
    /// one that gives login, but not fill one that has stood empty, and never one that gives more.
    fn gives_rights(&self, name: &Name) -> bool {
        let grant = self.granting.and_then(|it| it.get(name));
        grant.is_some_and(|&it| it > Grant::Login || self.own.passed_over.contains(name))
            && !self.source.has_marked_names
            && !any_matches(&self.source.owns, &name.1)
    }

    fn for_id(&self, field: IdField, id: u32) -> Option<Clash> {
        let earlier = match field {
            IdField::Uid => self.claims.uids.get(&id),
            IdField::Gid => self.claims.gids.get(&id).map(|it| &it.0),
        };
        (earlier.map(|it| Clash::Id((*it).into(), id))).or_else(|| self.held_elsewhere(field, id))
    }

    /// Files bear it, so not even an earlier source takes it.
    fn held_elsewhere(&self, field: IdField, id: u32) -> Option<Clash> {
        let (source, holder) = self.claims.held.get(&(field, id))?;
        (*source != self.source.name && !self.own.ids(field).contains(&id))
            .then(|| Clash::IdHeld((*source).into(), id, holder.as_str().into()))
    }

    fn for_primary_gid(
        &self,
        user: &Candidate<UserDraft>,
        holder: Option<&Holder>,
    ) -> Option<Clash> {
        let draft = user.record.as_ref().ok()?;
        let gid = draft.gid.map(Gid::get)?;
        // An earlier record that asks for a gid from the pool is refused, and costs its holder nothing.
        let first_holder = self.claims.held.get(&(IdField::Gid, gid));
        if draft.is_gid_derived
            && user.claimed_id.is_none()
            && first_holder.is_some_and(|it| it.0 == self.source.name)
        {
            return None;
        }
        if let Some((source, groups)) = self.claims.gids.get(&gid) {
            let is_allowed = !groups.is_empty() && groups.iter().all(|it| self.may_join(it));
            return (!is_allowed).then(|| Clash::PrimaryGid((*source).into(), gid));
        }
        let had_it = holder
            .and_then(|it| it.profile.as_ref())
            .is_some_and(|it| it.gid == gid);
        let is_common = self.source.accounts.allow_gids.contains(&gid);
        (self.held_elsewhere(IdField::Gid, gid)).filter(|_| !had_it && !is_common)
    }

    /// Once they have their homes.
    pub fn check_homes(&self, users: &mut [Candidate<UserDraft>], register: &Register) {
        let rules = &self.source.accounts;
        for user in admissible(users) {
            if known(user, register).is_none_or(|it| it.name != user.name()) {
                let last = self
                    .claims
                    .last_uids
                    .get(&Name::new(Kind::User, user.name()));
                let elsewhere = last.filter(|it| it.0 != self.source.name);
                (user.warnings).extend(elsewhere.map(|it| Problem::NameReused(it.1)));
            }
            let home = user.record.as_ref().ok().and_then(|it| it.home.as_ref());
            let Some(owner) = home.and_then(|it| self.claims.owner_of_home(it.as_str())) else {
                continue;
            };
            let name = rules.spelling.in_home(&user.source_name, user.name());
            let default = (user.id.and_then(Uid::new))
                .and_then(|uid| rules.homes.of(&name, uid, None).ok())
                .filter(|it| self.claims.owner_of_home(it.as_str()).is_none());
            match (&mut user.record, default) {
                (Ok(draft), Some(default)) => {
                    draft.home = Some(default);
                    user.warnings.push(Clash::HomeReplaced(owner.into()).into());
                }
                _ => user.refuse(Clash::Home(owner.into()).into()),
            }
        }
    }

    /// Whoever has lost their name to an earlier source has left, and cannot be parked under it.
    pub fn give_up_names<T>(
        &self,
        field: IdField,
        candidates: &[Candidate<T>],
        register: &mut Register,
        now: i64,
    ) {
        let mut is_admitted = vec![false; register.iter().len()];
        let admitted = candidates.iter().filter(|it| it.record.is_ok());
        (admitted.filter_map(|it| it.holder)).for_each(|place| is_admitted[place] = true);
        for (place, is_admitted) in is_admitted.into_iter().enumerate() {
            let holder = &register[place];
            if !is_admitted
                && holder.state.holds_name()
                && (self.claims.names).contains_key(&Name::of_holder(field, &holder.name))
            {
                register.edit(place).enter(State::Left, now);
            }
        }
    }
}
