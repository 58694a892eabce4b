//! What the directory and this host's settings make of a user.

use sup_cache::{Contents, Grant, UserEntry};
use sup_config::Place;
use sup_model::checked::{Moment, fold_case};
use sup_model::directory::{Directory, Group, Standing, User, UserIndex};
use sup_model::findings::{Finding, Kind};
use sup_model::origin::Origin;
use sup_model::overrides::rows_of;

use super::obstacle::{Obstacle, Told};
use crate::access::Access;
use crate::accounts::Accounts;

/// What a sync would do now.
pub struct Decision<'a> {
    pub directory: &'a Directory,
    pub user_origins: &'a [Option<Origin>],
    /// This host's view of the directory.
    pub contents: &'a Contents<'a>,
    pub findings: &'a [Finding],
    pub access: &'a Access,
    /// The cluster's, which this host may override and others do not.
    pub cluster_access: Option<&'a Access>,
    pub rules: &'a Accounts,
    pub empty_login: Option<&'a Place>,
    /// The directory came in a snapshot, and only its reasons tell what the publisher found.
    pub is_admitted_elsewhere: bool,
    /// False if the ledger could not be read, so that a sync may refuse more.
    pub is_certain: bool,
}

impl<'a> Decision<'a> {
    pub fn user(&self, is_called: &dyn Fn(&str) -> bool) -> Option<(&'a User, UserIndex)> {
        let mut users = self.directory.users.iter().zip(0..);
        users.find(|(it, _)| is_called(it.name.as_str()))
    }

    pub fn uid_of(&self, is_called: &dyn Fn(&str) -> bool) -> Option<u32> {
        self.user(is_called).map(|it| it.0.uid.get())
    }

    /// Whether `grant` has given them login here.
    pub fn has_grant(&self, user: &User) -> bool {
        let rows = rows_of(user.uid.get(), &self.contents.overrides);
        rows.iter().any(|it| !it.parks())
    }

    /// Of a refusal that no finding tells of.
    pub(super) fn without_reason(&self, kind: Kind, name: &str) -> Told {
        match self.is_admitted_elsewhere {
            true => Told::without_reason(kind, name),
            false => Told::without_finding(kind, name),
        }
    }

    /// Whether `[access]` may name it on this host.
    pub fn counts(&self, group: &Group) -> bool {
        let name = group.identity.name();
        let published = self
            .contents
            .groups
            .binary_search_by_key(&name, |it| it.name);
        group.counts(published.is_ok() || self.rules.ignores_group(name))
    }

    /// All that this host and the publisher have found, each with whether it keeps anybody out.
    pub fn told(&self, kind: Kind, is_called: &dyn Fn(&str) -> bool) -> Vec<(Told, bool)> {
        // The flaw may be in the name, and then only its place says whose record it is.
        let stand_in = (self.user(is_called))
            .filter(|(user, _)| kind == Kind::User && user.standing == Standing::Refused)
            .and_then(|(_, place)| self.user_origins.get(place as usize)?.as_ref());
        let is_theirs = |it: &&Finding| {
            it.kind == kind
                && (is_called(&it.name) || stand_in.is_some() && it.origin.as_ref() == stand_in)
        };
        let here = self.findings.iter().filter(is_theirs);
        let mut all = Vec::from_iter(here.map(|it| (Told::here(it), it.problem.keeps_out())));
        let refused = &self.directory.refused;
        if self.is_admitted_elsewhere {
            let is_theirs = |is_group, name| is_group == (kind == Kind::Group) && is_called(name);
            let reasons = refused
                .reasons
                .iter()
                .filter(|it| is_theirs(it.is_group, &it.name));
            all.extend(reasons.map(|it| (Told::by_publisher(it), it.keeps_out)));
        }
        let names = if kind == Kind::Group {
            &refused.groups
        } else {
            &refused.users
        };
        if !all.iter().any(|(_, keeps_out)| *keeps_out) {
            let name = names.iter().find(|it| is_called(it));
            all.extend(name.map(|it| (self.without_reason(kind, it), true)));
        }
        all
    }

    /// As `told`, of one user's record.
    pub fn told_at(&self, origin: &Origin) -> Vec<(Told, bool)> {
        let theirs = (self.findings.iter())
            .filter(|it| it.kind == Kind::User && it.origin.as_ref() == Some(origin));
        Vec::from_iter(theirs.map(|it| (Told::here(it), it.problem.keeps_out())))
    }

    pub(super) fn active_entry(
        &self,
        is_called: &dyn Fn(&str) -> bool,
    ) -> Option<&'a UserEntry<'a>> {
        let entry = self.contents.users.iter().find(|it| is_called(it.name));
        entry.filter(|it| it.account.grant != Grant::Parked)
    }

    /// What the user who has been called `name` is to be called.
    pub(super) fn name_of(&self, uid: u32, name: &str) -> Option<&'a str> {
        let user = self.directory.users.iter().find(|it| it.uid.get() == uid)?;
        (!self.directory.lineage.has_given_up(uid, name.as_bytes())).then(|| user.name.as_str())
    }

    /// `None` if there is no record of them.
    pub(super) fn obstacles(
        &self,
        is_called: &dyn Fn(&str) -> bool,
        now: Moment,
    ) -> Option<Vec<Obstacle>> {
        let told = self.told(Kind::User, is_called).into_iter();
        let mut all = Vec::from_iter(told.filter(|it| it.1).map(|it| Obstacle::Record(it.0)));
        let Some((user, place)) = self.user(is_called) else {
            return (!all.is_empty()).then_some(all);
        };
        if self.active_entry(is_called).is_some() {
            // A refused namesake does not keep out the one who was admitted.
            all.retain(Obstacle::is_about_shell);
            return Some(all);
        }
        let is_told = |cause| all.iter().any(|it| it.cause() == cause);
        let standing = match user.standing {
            Standing::Left => return Some([vec![Obstacle::Left], all].concat()),
            Standing::Refused if all.is_empty() => Some(Obstacle::Record(
                self.without_reason(Kind::User, user.name.as_str()),
            )),
            // A finding says why more exactly.
            _ if is_told("barred") || is_told("bad-shell") => None,
            Standing::Inactive => Some(Obstacle::Inactive),
            _ => user.expiry.filter(|&end| end <= now).map(Obstacle::Expired),
        };
        all.extend(standing);
        // A refusal may hide their groups.
        if user.standing != Standing::Refused {
            all.extend(self.of_grant(user, place));
        }
        Some(all)
    }
}

pub(super) fn is_same(a: &str, b: &str) -> bool {
    fold_case(a) == fold_case(b)
}
