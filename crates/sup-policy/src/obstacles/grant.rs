//! Why `[access]` gives a user nothing.

use sup_cache::Grant;
use sup_io::text::Printable;
use sup_model::directory::{Group, GroupIndex, User, UserIndex};
use sup_model::findings::{Kind, Problem};
use sup_model::nesting::{self, Reach};

use super::decision::{Decision, is_same};
use super::obstacle::{Obstacle, Told};
use crate::access::{Denial, Ruling};
use crate::plan::grant_name;

impl Decision<'_> {
    /// Such as `staff > lab`.
    pub fn route_name(&self, route: &[GroupIndex]) -> String {
        let names = route.iter().map(|&it| self.group(it).identity.name());
        Vec::from_iter(names.map(|it| Printable(it).to_string())).join(" > ")
    }

    pub(super) fn of_grant(&self, user: &User, place: UserIndex) -> Vec<Obstacle> {
        match self.access.denial(self.directory, user) {
            Some(Denial::ByName) => return vec![Obstacle::DeniedByName],
            Some(Denial::ByGroup(route)) => {
                return vec![Obstacle::DeniedByGroup(self.route_name(&route))];
            }
            Some(Denial::Unreadable(group)) => return vec![self.denied_with_all(&group)],
            None if self.has_grant(user) => return Vec::new(),
            None => {}
        }
        let ruling = self.access.whereabouts.ruling(self.directory, place);
        let mut all = Vec::from_iter(ruling.and_then(by_host_rules));
        all.extend(self.of_lists(user, place));
        all
    }

    fn of_lists(&self, user: &User, place: UserIndex) -> Vec<Obstacle> {
        let counts = |it: usize| self.counts(&self.directory.groups[it]);
        let grants = (self.access).grants_by_lists(self.directory, counts, &mut Vec::new());
        if grants[place as usize].is_some() {
            return Vec::new();
        }
        let broken = Vec::from_iter(
            self.grantors()
                .filter_map(|it| self.broken_route(it, user, place)),
        );
        if !broken.is_empty() {
            return broken;
        }
        if let Some(place) = self.empty_login.filter(|_| !self.access.has_login_users()) {
            return vec![Obstacle::EmptyLogin(place.to_string())];
        }
        let mut all = self.login_groups_without_members();
        all.push(Obstacle::NoGrant(self.harmless_login_groups()));
        all
    }

    /// What shuts out every member of a group, if anything does.
    pub fn denial_of_group(&self, group: &Group) -> Option<Obstacle> {
        let (denials, directory) = (&self.access.denials, self.directory);
        let route = |root| {
            nesting::route(directory, root, Reach::AnyDepth, |it| {
                std::ptr::eq(it, group)
            })
        };
        let route = denials.roots(directory).into_iter().find_map(route);
        (route.map(|it| Obstacle::DeniedByGroup(self.route_name(&it))))
            .or_else(|| Some(self.denied_with_all(denials.unreadable(directory)?)))
    }

    fn denied_with_all(&self, unreadable: &str) -> Obstacle {
        let why = self.why_unusable(unreadable);
        Obstacle::DeniedWithAll(why.unwrap_or_else(|| self.without_reason(Kind::Group, unreadable)))
    }

    fn group(&self, place: GroupIndex) -> &Group {
        &self.directory.groups[place as usize]
    }

    /// Each group whose name is in `[access]`, with the most that it is to give.
    fn grantors(&self) -> impl Iterator<Item = (GroupIndex, Grant)> {
        let groups = self.directory.groups.iter().zip(0..);
        groups.filter_map(|(it, place)| {
            Some((place, self.access.grant_of_group(it.identity.name())?))
        })
    }

    fn is_usable(&self, group: &Group) -> bool {
        group.may_grant && self.counts(group)
    }

    fn broken_route(
        &self,
        (root, grant): (GroupIndex, Grant),
        user: &User,
        place: UserIndex,
    ) -> Option<Obstacle> {
        let lists_them = |it: &Group| it.members.binary_search(&place).is_ok();
        let is_theirs =
            |it: &Group| lists_them(it) || it.identity.claimed_gid() == Some(user.gid.get());
        let links = nesting::route(self.directory, root, Reach::AnyDepth, is_theirs)?;
        let mut groups = links.iter().map(|&it| self.group(it));
        let culprit = (Some(self.group(root)).filter(|it| !self.is_usable(it)))
            .or(groups
                .clone()
                .find(|it| !it.carries() || it.is_privileged() && !self.counts(it)))
            .or(groups
                .next_back()
                .filter(|it| it.is_refused() && !lists_them(it)));
        let (level, route) = (grant_name(grant), self.route_name(&links));
        Some(
            match culprit.map(|it| self.why_unusable(it.identity.name())) {
                Some(why) => Obstacle::GroupOnTheWay {
                    level,
                    route,
                    why: why.unwrap_or_else(grants_nothing),
                },
                None => Obstacle::NestedTooDeep { level, route },
            },
        )
    }

    fn why_unusable(&self, name: &str) -> Option<Told> {
        let told = self.told(Kind::Group, &|it| is_same(it, name));
        told.into_iter().find(|it| it.1).map(|it| it.0)
    }

    /// They are missing, or too broken to read, so the user may well be meant to be in one.
    fn login_groups_without_members(&self) -> Vec<Obstacle> {
        let unusable = self.findings.iter().filter(|it| {
            matches!(&it.problem, Problem::GrantsNothing(key) if &**key == "login")
                && !(self.directory.groups.iter())
                    .any(|group| is_same(group.identity.name(), &it.name))
        });
        let why = unusable.map(|it| {
            self.why_unusable(&it.name)
                .unwrap_or_else(|| Told::here(it))
        });
        why.map(Obstacle::UnusableLoginGroup).collect()
    }

    /// Those that give login, and lie within none that is denied or that gives sudo or a local
    /// group's rights, here or elsewhere in the cluster.
    fn harmless_login_groups(&self) -> Vec<String> {
        let is_mighty = |group: &Group| {
            let name = group.identity.name();
            let mut all = [self.access].into_iter().chain(self.cluster_access);
            all.any(|it| it.grant_of_group(name) > Some(Grant::Login))
                || self.rules.shares(name)
                || group.is_privileged()
        };
        let mut roots = self.access.denials.roots(self.directory);
        let groups = self.directory.groups.iter().zip(0..);
        roots.extend(groups.filter_map(|(it, place)| is_mighty(it).then_some(place)));
        let harmful = Vec::from_iter(nesting::within(self.directory, roots, Reach::AnyDepth));
        let named = self.grantors().map(|(place, _)| self.group(place));
        let harmless = named.filter(|group| {
            self.is_usable(group) && !harmful.iter().any(|it| std::ptr::eq(*it, *group))
        });
        harmless.map(|it| it.identity.name().into()).collect()
    }
}

fn by_host_rules(ruling: Ruling) -> Option<Obstacle> {
    let is_admitted = ruling.admits();
    match ruling.host {
        Err(name) if !is_admitted && ruling.is_allowed_somewhere => {
            Some(Obstacle::UnknownHost(name))
        }
        _ if !ruling.denied_by.is_empty() => Some(Obstacle::DeniedByHostRule(ruling.denied_by)),
        Ok(host) | Err(host) => ruling
            .allowed_by
            .is_empty()
            .then_some(Obstacle::NoHostRule(host)),
    }
}

fn grants_nothing() -> Told {
    Told {
        cause: "grants-nothing".into(),
        sentence: "the source says that the first of these grants nothing, as when a user made it or its project has ended".into(),
        remedy: "None, if that is so. Otherwise ask whoever manages that group in the source.".into(),
    }
}
