//! Telling a grant that was taken away from one that a refused record has cost. A refusal defers
//! only a loss that it can have caused.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sup_cache::Grant;
use sup_model::checked::{Moment, fold_case};
use sup_model::directory::{Directory, RefusedNames, Standing, User, UserIndex};
use sup_model::findings::{Finding, Kind, Problem};

use crate::access::Access;

/// Why access that somebody has lost is not taken back yet.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Deferral {
    /// The source was not asked, and the cache alone does not rule a refusal out.
    Unknown,
    OwnRecord,
    Group(String),
}

pub struct Refusals<'a> {
    directory: &'a Directory,
    /// By uid, the places in the directory.
    places: HashMap<u32, usize>,
    /// Admitted to the directory, but left out on this node.
    here: RefusedNames,
    /// Ambiguous groups that `[access]` names. They may have no gid, and so no members on record.
    refused_grantors: Vec<&'a str>,
    now: Moment,
}

/// Login or sudo, which somebody had on this node.
pub struct LostGrant<'a> {
    pub uid: u32,
    pub name: &'a str,
    /// Those of theirs that went away as a whole.
    pub groups: &'a [String],
    pub had: Grant,
}

/// The refusals, as they bear on one node's grants.
pub struct RefusedGrants<'a> {
    refusals: &'a Refusals<'a>,
    access: &'a Access,
    /// What each user would have, if their own record and all groups in the directory counted.
    grants: Vec<Option<Grant>>,
    /// Ascending.
    denied: Vec<UserIndex>,
    /// A group in or under `deny` whose members are not all known.
    unreadable_denial: Option<&'a str>,
}

impl<'a> Refusals<'a> {
    pub fn of(directory: &'a Directory, findings: &'a [Finding], now: Moment) -> Self {
        let ambiguous = &directory.refused.ambiguous_groups;
        let grantors = findings.iter().filter(|it| {
            matches!(
                (it.kind, &it.problem),
                (Kind::Group, Problem::GrantsNothing(_))
            ) && ambiguous.contains(&*fold_case(&it.name))
        });
        Self {
            directory,
            places: (directory.users.iter().map(|it| it.uid.get()).zip(0..)).collect(),
            here: RefusedNames::among(findings.iter().filter(|it| it.origin.is_none())),
            refused_grantors: grantors.map(|it| it.name.as_str()).collect(),
            now,
        }
    }

    pub fn under(&'a self, access: &'a Access) -> RefusedGrants<'a> {
        RefusedGrants {
            refusals: self,
            access,
            grants: access.grants(self.directory, |_| true, &mut Vec::new()),
            denied: access.denials.known_places(self.directory, &mut Vec::new()),
            unreadable_denial: access.denials.unreadable(self.directory),
        }
    }

    pub fn has_group(&self, name: &str) -> bool {
        let name = fold_case(name);
        self.directory.refused.groups.contains(&*name) || self.here.groups.contains(&*name)
    }

    /// For a loss that any group may have caused.
    pub fn deferral(&self, uid: u32, name: &str, lost_groups: &[String]) -> Option<Deferral> {
        self.weigh(uid, name, lost_groups, true, |_| true)
    }

    /// `is_entitled` says that a sound record of theirs may well have kept what was lost, and
    /// `may_give` that a group may have given it.
    fn weigh(
        &self,
        uid: u32,
        name: &str,
        lost_groups: &[String],
        is_entitled: bool,
        may_give: impl Fn(&str) -> bool,
    ) -> Option<Deferral> {
        let refused = &self.directory.refused;
        let user = self.user(uid);
        let name = fold_case(user.map_or(name, |it| it.name.as_str()));
        let is_refused = match user.map(|it| it.standing) {
            // Without a ledger, a refused record leaves nothing but its name.
            None if !refused.users.contains(&*name) => return None,
            None | Some(Standing::Refused) if refused.plain.ended_users.contains(&*name) => {
                return None;
            }
            None | Some(Standing::Refused) => true,
            Some(_) if user.is_some_and(|it| it.is_parked_at(self.now)) => return None,
            Some(_) => self.here.users.contains(&*name),
        };
        if is_refused && is_entitled {
            return Some(Deferral::OwnRecord);
        }
        let lost = lost_groups.iter().map(String::as_str);
        let grantors = self.refused_grantors.iter().copied();
        let mut groups = lost.filter(|it| self.has_group(it)).chain(grantors);
        (groups.find(|it| may_give(it))).map(|group| Deferral::Group(group.into()))
    }

    fn user(&self, uid: u32) -> Option<&'a User> {
        self.directory.users.get(*self.places.get(&uid)?)
    }
}

impl RefusedGrants<'_> {
    /// The refused groups that may have cost somebody a grant, for a caller that does not know who was
    /// in them. The others still pass their members on.
    pub fn groups_in_doubt(&self) -> Vec<String> {
        let refused = &self.refusals.directory.refused;
        let in_doubt = refused.groups.iter().filter(|it| {
            self.access.grant_of_group(it).is_some()
                || refused.plain.unreadable_groups.contains(*it)
                || refused.ambiguous_groups.contains(*it)
        });
        in_doubt
            .chain(&self.refusals.here.groups)
            .cloned()
            .collect()
    }

    /// Whether a refused user is in no group, although it takes one to have what they lost. Only their
    /// primary group could still give it, and the refusal hides that.
    pub fn has_left_every_group(&self, lost: &LostGrant<'_>) -> bool {
        let ungrouped = &self.refusals.directory.refused.plain.ungrouped_users;
        (lost.had > Grant::Login || !self.access.admits_everyone())
            && ungrouped.contains(&*fold_case(lost.name))
            && self.access.grant_by_name(lost.name).map(|it| it.1) < Some(lost.had)
    }

    fn is_denied(&self, lost: &LostGrant<'_>) -> bool {
        let place = self.refusals.places.get(&lost.uid);
        let place = place.and_then(|&it| UserIndex::try_from(it).ok());
        self.access.denials.names(lost.name)
            || place.is_some_and(|it| self.denied.binary_search(&it).is_ok())
    }

    pub fn deferral(&self, lost: &LostGrant<'_>) -> Option<Deferral> {
        if self.is_denied(lost) {
            return None;
        }
        let (refusals, had) = (self.refusals, Some(lost.had));
        let refused = &refusals.directory.refused;
        let grant = (refusals.places.get(&lost.uid)).and_then(|&place| *self.grants.get(place)?);
        // Groups find their members by name, so a flaw in the name costs the memberships too.
        let are_groups_known = refusals.user(lost.uid).is_some_and(|user| {
            let name = fold_case(user.name.as_str());
            user.standing != Standing::Refused || refused.users.contains(&*name)
        });
        let may_give = |group: &str| {
            let folded = fold_case(group);
            if !refused.groups.contains(&*folded) {
                // Only this node leaves it out, so `grant` has all that it gives.
                return grant >= had;
            }
            self.access.grant_of_group(group) >= had
                || !refused.plain.unnested_groups.contains(&*folded)
        };
        let is_entitled = grant >= had || !are_groups_known;
        let unreadable_denial = || {
            let group = self.unreadable_denial?;
            let user = refusals.user(lost.uid)?;
            (!user.is_parked_at(refusals.now)).then(|| Deferral::Group(group.into()))
        };
        (refusals.weigh(lost.uid, lost.name, lost.groups, is_entitled, may_give))
            .or_else(unreadable_denial)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{TODAY, day, directory, group, settings, user};

    const ACCESS: &str = "[access]\nlogin = ['staff']\nsudo = ['ops']\ndeny = ['barred']";

    /// Of ana, who is in `groups`.
    fn with_ana(standing: Standing, groups: &[&str]) -> Directory {
        let ana = User {
            standing,
            ..user("ana", 2000)
        };
        let groups = groups
            .iter()
            .zip(3000..)
            .map(|(name, gid)| group(name, gid, &[0]));
        directory([ana], Vec::from_iter(groups))
    }

    fn refused_ana(groups: &[&str]) -> Directory {
        let mut directory = with_ana(Standing::Refused, groups);
        directory.refused.users.insert("ana".into());
        directory
    }

    fn deferral(all: &Directory, here: &[Finding], had: Grant, lost: &[&str]) -> Option<Deferral> {
        let access = settings(ACCESS, Access::read).unwrap();
        let refusals = Refusals::of(all, here, day(TODAY));
        refusals.under(&access).deferral(&LostGrant {
            uid: 2000,
            name: "ana",
            groups: &Vec::from_iter(lost.iter().map(|&it| it.into())),
            had,
        })
    }

    #[test]
    fn a_refused_record_shelters_only_a_grant_that_its_groups_still_give() {
        for (groups, had, is_sheltered) in [
            (&["staff"][..], Grant::Login, true),
            (&["ops"], Grant::Sudo, true),
            (&["staff"], Grant::Sudo, false),
            (&["lab"], Grant::Login, false),
            (&["barred", "staff"], Grant::Login, false),
            (&[], Grant::Login, false),
        ] {
            let expected = is_sheltered.then_some(Deferral::OwnRecord);
            assert_eq!(
                deferral(&refused_ana(groups), &[], had, &[]),
                expected,
                "{groups:?}"
            );
        }
    }

    #[test]
    fn a_denial_that_cannot_be_read_ends_nobodys_work() {
        let mut directory = with_ana(Standing::Active, &["staff"]);
        directory.refused.groups.insert("barred".into());
        let found = deferral(&directory, &[], Grant::Login, &[]);
        assert_eq!(found, Some(Deferral::Group("barred".into())));
    }

    #[test]
    fn a_flaw_in_the_name_may_have_cost_the_groups_too() {
        let mut directory = with_ana(Standing::Refused, &[]);
        directory.refused.users.insert("an a".into());
        let found = deferral(&directory, &[], Grant::Login, &[]);
        assert_eq!(found, Some(Deferral::OwnRecord));
    }

    #[test]
    fn a_record_that_has_plainly_ended_shelters_nothing_with_or_without_a_ledger() {
        let mut directory = refused_ana(&["staff"]);
        directory.refused.plain.ended_users.insert("ana".into());
        assert_eq!(deferral(&directory, &[], Grant::Login, &[]), None);
        directory.users.clear();
        directory.groups.clear();
        assert_eq!(deferral(&directory, &[], Grant::Login, &[]), None);
    }

    #[test]
    fn a_clash_on_this_node_shelters_nobody_who_is_disabled() {
        let clash = [Finding::new(Kind::User, "ana", Problem::SudoGroups)];
        for (standing, expected) in [
            (Standing::Active, Some(Deferral::OwnRecord)),
            (Standing::Inactive, None),
        ] {
            let directory = with_ana(standing, &["staff"]);
            assert_eq!(deferral(&directory, &clash, Grant::Login, &[]), expected);
        }
    }

    #[test]
    fn a_refused_group_shelters_only_what_it_may_have_given() {
        for (name, is_unnested, had, is_sheltered) in [
            ("staff", true, Grant::Login, true),
            ("staff", true, Grant::Sudo, false),
            ("lab", true, Grant::Login, false),
            ("lab", false, Grant::Sudo, true),
        ] {
            let mut directory = with_ana(Standing::Active, &[]);
            let refused = &mut directory.refused;
            refused.groups.insert(name.into());
            (refused.plain.unnested_groups).extend(is_unnested.then(|| name.into()));
            let expected = is_sheltered.then(|| Deferral::Group(name.into()));
            assert_eq!(deferral(&directory, &[], had, &[name]), expected, "{name}");
        }
    }
}
