//! Groups and their members, the access groups, and the entries of clusters.

use std::collections::HashSet;

use sup_model::checked::fold_case;
use sup_net::ldap::{Edit, Fault};

use super::desired::Group;
use super::error::TreeError;
use super::identity::has_ids_of;
use super::keys::Template;
use super::lists::{List, NOBODY, required_list};
use super::matching::Match;
use super::ownership::DESCRIPTION;
use super::pass::Pass;
use super::settings::Cluster;
use super::tree::{Class, MEMBER_ATTRIBUTES, Node, Place};
use sup_config::wildcard::any_matches;

impl Pass<'_> {
    pub async fn write_groups(&mut self) -> Result<(), Fault> {
        for (at, group) in self.desired.groups.iter().enumerate() {
            if matches!(self.group_match(at), Match::None) {
                *self.group_match(at) = self
                    .create_group(group)
                    .await?
                    .map_or(Match::None, Match::Own);
            }
            if let Some(place) = self.group_match(at).own() {
                self.fill(place, &group.members).await?;
                self.modify(place, "change", self.describe(group, &self.tree[place]))
                    .await?;
            }
        }
        // A group is never deleted, since files have its gid.
        for place in self.orphans(Class::Group) {
            self.fill(place, &[]).await?;
        }
        Ok(())
    }

    async fn create_group(&mut self, group: &Group<'_>) -> Result<Option<Place>, Fault> {
        let is_written = |user: usize| {
            let entry = self.matching.matches[user].own().map(|it| &self.tree[it]);
            entry.is_some_and(|it| has_ids_of(&self.desired.people[user].identity, it))
        };
        if !group.user.is_none_or(is_written) {
            return Ok(None);
        }
        match self.blueprint(&group.identity, &self.settings.group_classes) {
            Ok(mut node) => {
                let nobody =
                    required_list(&node).map(|it| Edit::Add(it.into(), vec![NOBODY.into()]));
                self.describe(group, &node)
                    .into_iter()
                    .chain(nobody)
                    .for_each(|it| node.apply(it));
                self.add(node).await
            }
            Err(skip_reason) => {
                self.log.skip(&group.identity, skip_reason);
                Ok(None)
            }
        }
    }

    /// One whose entry SUP could not adopt is neither added nor removed.
    async fn fill(&mut self, place: Place, members: &[usize]) -> Result<(), Fault> {
        let (list, is_add_only) = (self.members_of(place), self.settings.is_add_only);
        let (mut wanted, mut spared) = (Vec::new(), HashSet::new());
        for &member in members
            .iter()
            .filter(|it| self.desired.people[**it].is_active)
        {
            let value = |place: Place| list.value_for(&self.tree[place], Class::Account);
            match self.matching.matches[member] {
                Match::Own(place) => wanted.push(value(place)),
                Match::Namesake(place) | Match::Twins(place, _) => {
                    _ = spared.insert(list.normal(&value(place)).into_owned())
                }
                Match::None => {}
            }
        }
        self.settle(list, wanted, |it| !is_add_only && !spared.contains(it))
            .await?;
        for attribute in MEMBER_ATTRIBUTES {
            if attribute != list.attribute && !is_add_only {
                self.weed(List { place, attribute }, members).await?;
            }
        }
        Ok(())
    }

    /// With nothing around the slug, an earlier value cannot be told from an operator's.
    fn describe(&self, group: &Group<'_>, node: &Node) -> Vec<Edit> {
        let slug = group
            .project
            .map(|it| it.organization.trim())
            .filter(|it| !it.is_empty());
        let (Some(Template(before, after)), Some(slug)) =
            (&self.settings.organization_description, slug)
        else {
            return Vec::new();
        };
        let (ownership, wanted) = (&self.settings.ownership, format!("{before}{slug}{after}"));
        let is_own = |value: &str| {
            let is_like = value
                .strip_prefix(before)
                .is_some_and(|it| it.ends_with(after));
            fold_case(value) == fold_case(&wanted)
                || is_like && wanted != slug && !ownership.is_mark(value)
        };
        match ownership.is_mark(&wanted) {
            true => Vec::new(),
            false => node.edits_among(DESCRIPTION, Some(wanted.clone()), is_own),
        }
    }

    pub async fn fill_access_groups(&mut self) -> Result<(), Fault> {
        for group in &self.settings.access_groups {
            let place = self.operators_entry(&group.0, "access_groups");
            let Some(list) = place.and_then(|_| self.access_group(&group.0)) else {
                continue;
            };
            let people = self.desired.people.iter().zip(&self.matching.matches);
            let own = people
                .filter_map(|(person, matched)| Some((matched.own()?, Some(person.is_active))));
            let twins =
                (self.matching.twins.iter()).filter(|it| !self.desired.people[it.0].is_active);
            let own = own.chain(twins.map(|it| (it.1, Some(false))));
            self.list_own(list, Class::Account, own.collect()).await?;
        }
        Ok(())
    }

    pub async fn fill_clusters(&mut self) -> Result<(), Fault> {
        for cluster in &self.settings.clusters {
            let Some(place) = self.operators_entry(&cluster.dn, "clusters") else {
                continue;
            };
            let groups = self
                .desired
                .groups
                .iter()
                .zip(&self.matching.matches[self.desired.people.len()..]);
            let own = groups
                .filter(|(group, _)| group.user.is_none())
                .filter_map(|(group, matched)| Some((matched.own()?, self.is_on(cluster, group))));
            let attribute = &*cluster.attribute;
            self.list_own(List { place, attribute }, Class::Group, own.collect())
                .await?;
        }
        Ok(())
    }

    /// In a group of SUP's own, each run would take out what the last has put in.
    fn operators_entry(&mut self, dn: &str, key: &'static str) -> Option<Place> {
        let error = match self.tree.at(dn) {
            None => TreeError::NoEntry(dn.into(), key),
            Some(place)
                if self
                    .settings
                    .ownership
                    .key(&self.tree[place], Class::Group)
                    .is_some() =>
            {
                TreeError::OwnGroup(dn.into(), key)
            }
            found => return found,
        };
        self.log.errors.push(error);
        None
    }

    /// `None` where that cannot be known without the source.
    fn is_on(&self, cluster: &Cluster, group: &Group<'_>) -> Option<bool> {
        self.live.fetched()?;
        let is_served = match (&cluster.offerings, group.project) {
            (None, project) => project.is_none_or(|it| it.is_served_here),
            (Some(offerings), project) => project.is_some_and(|project| {
                offerings.iter().any(|it| project.offerings.contains(&it.0))
            }),
        };
        Some(is_served && any_matches(&cluster.groups, &group.identity.name))
    }

    /// In somebody else's list, only SUP's own entries come and go. Each of `own` has whether it belongs.
    async fn list_own(
        &mut self,
        list: List<'_>,
        class: Class,
        own: Vec<(Place, Option<bool>)>,
    ) -> Result<(), Fault> {
        let orphans = self.orphans(class).into_iter().map(|it| (it, Some(false)));
        let (mut wanted, mut unwanted) = (Vec::new(), HashSet::new());
        for (place, belongs) in own.into_iter().chain(orphans) {
            let value = list.value_for(&self.tree[place], class);
            match belongs {
                Some(true) => wanted.push(value),
                Some(false) => _ = unwanted.insert(list.normal(&value).into_owned()),
                None => {}
            }
        }
        self.settle(list, wanted, |it| unwanted.contains(it))
            .await
            .map(drop)
    }
}
