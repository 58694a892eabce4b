//! Keys and ids: adopting an entry, renumbering one, and what may stand in the way of either.

use sup_net::ldap::{Edit, Fault};

use super::desired::Identity;
use super::error::{SkipReason, TreeError};
use super::keys::OnMismatch;
use super::matching::Match;
use super::ownership::{DESCRIPTION, MADE};
use super::pass::Pass;
use super::tree::{Class, Node, OBJECT_CLASS, Place, Tag};

/// The edits that would give the entry the identity's ids.
fn renumbering(identity: &Identity<'_>, node: &Node) -> Vec<Edit> {
    let ids = [("uidNumber", identity.id), ("gidNumber", identity.gid)];
    let own = ids
        .into_iter()
        .skip((identity.class == Class::Group).into());
    own.filter_map(|(name, id)| node.edit_to(name, [&*id.to_string()]))
        .collect()
}

pub fn has_ids_of(identity: &Identity<'_>, node: &Node) -> bool {
    renumbering(identity, node).is_empty()
}

fn mismatch(identity: &Identity<'_>, node: &Node) -> SkipReason {
    let held = |name| node.value(name).unwrap_or("none");
    let (id, gid) = (identity.id, identity.gid);
    let (held, wanted, key) = match identity.class {
        Class::Account => (
            format!("uid {} and gid {}", held("uidNumber"), held("gidNumber")),
            format!("uid {id} and gid {gid}"),
            "on_id_mismatch",
        ),
        Class::Group => (
            format!("gid {}", held("gidNumber")),
            format!("gid {gid}"),
            "on_gid_mismatch",
        ),
    };
    let dn = node.dn.clone();
    SkipReason::Mismatch {
        dn,
        held,
        wanted,
        key,
    }
}

impl Pass<'_> {
    pub fn stop_at_mismatch(&self) -> Result<(), TreeError> {
        for (identity, matched) in self.desired.identities().zip(&self.matching.matches) {
            if self.settings.on_mismatch(identity.class) == OnMismatch::Fail
                && let Some(node) = matched.entry().map(|place| &self.tree[place])
                && !has_ids_of(identity, node)
            {
                return Err(TreeError::Mismatch(
                    identity.name.to_string(),
                    mismatch(identity, node),
                ));
            }
        }
        Ok(())
    }

    /// Stamps each entry that was found, and renumbers it if the settings say so.
    pub async fn claim_entries(&mut self) -> Result<(), Fault> {
        for (at, identity) in self.desired.identities().enumerate() {
            let matched = self.matching.matches[at];
            match matched {
                Match::Own(place) => _ = self.claim(identity, place, true).await?,
                Match::Namesake(place) if self.claim(identity, place, false).await? => {
                    self.matching.matches[at] = Match::Own(place);
                }
                Match::Twins(first, second) => {
                    let [first, second] = [first, second].map(|it| self.tree[it].dn.clone());
                    self.log.skip(identity, SkipReason::Twins(first, second));
                }
                Match::Namesake(_) | Match::None => {}
            }
        }
        Ok(())
    }

    async fn claim(
        &mut self,
        identity: &Identity<'_>,
        place: Place,
        is_own: bool,
    ) -> Result<bool, Fault> {
        let (class, node, ownership) =
            (identity.class, &self.tree[place], &self.settings.ownership);
        if !is_own && ownership.is_taken(node, class) {
            self.log
                .skip(identity, SkipReason::KeyTaken(node.dn.clone()));
            return Ok(false);
        }
        let mut edits = renumbering(identity, node);
        let skip_reason = match self.settings.on_mismatch(class) {
            _ if edits.is_empty() => None,
            OnMismatch::Adopt => self.rival_for_ids(identity, Some(place)),
            OnMismatch::Report | OnMismatch::Fail => Some(mismatch(identity, node)),
        };
        if let Some(skip_reason) = skip_reason {
            self.log.skip(identity, skip_reason);
            // With other ids, an account of the same name may be somebody else's. So may its group.
            if !is_own
                && (class == Class::Account || identity.unit.key != self.settings.projects.key)
            {
                return Ok(false);
            }
            edits.clear();
        }
        let verb = match (is_own, edits.is_empty()) {
            (false, _) => "adopt",
            (true, false) => "renumber",
            (true, true) => "stamp a new key on",
        };
        edits.extend(ownership.stamp(node, class, &identity.key));
        self.modify(place, verb, edits).await
    }

    /// A new entry with its name, ids and key.
    pub fn blueprint(
        &self,
        identity: &Identity<'_>,
        classes: &[String],
    ) -> Result<Node, SkipReason> {
        let (class, ownership) = (identity.class, &self.settings.ownership);
        let dn = format!("{},{}", class.rdn(&identity.name), identity.unit.dn);
        if let Some(skip_reason) = (self.rival_for_name(class, &identity.name, None))
            .or_else(|| self.tree.at(&dn).map(|_| SkipReason::NameHeld(dn.clone())))
            .or_else(|| self.rival_for_ids(identity, None))
        {
            return Err(skip_reason);
        }
        let mut node = Node {
            dn,
            attributes: vec![
                (OBJECT_CLASS.into(), classes.into()),
                (
                    class.name_attribute().into(),
                    vec![identity.name.to_string()],
                ),
                (DESCRIPTION.into(), vec![ownership.spell(MADE, "")]),
            ],
        };
        for edit in renumbering(identity, &node)
            .into_iter()
            .chain(ownership.stamp(&node, class, &identity.key))
        {
            node.apply(edit);
        }
        Ok(node)
    }

    /// An entry whose rename is pending still holds its old name, since lists may have it.
    pub fn rival_for_name(
        &self,
        class: Class,
        name: &str,
        own: Option<Place>,
    ) -> Option<SkipReason> {
        let holders = self.tree.with(&Tag::name(class, name)).iter().copied();
        let at_dn = own.and_then(|it| self.tree.at(&self.tree[it].dn_as(class, name)));
        let rival = holders
            .chain(self.pending_renames.former_holder(class, name))
            .chain(at_dn)
            .find(|it| Some(*it) != own)?;
        Some(SkipReason::NameHeld(self.tree[rival].dn.clone()))
    }

    fn rival_for_ids(&self, identity: &Identity<'_>, own: Option<Place>) -> Option<SkipReason> {
        let (class, id, gid) = (identity.class, identity.id, identity.gid);
        let others = |tag| {
            self.tree
                .with(&tag)
                .iter()
                .copied()
                .filter(move |it| Some(*it) != own)
        };
        let has_id = own.is_some_and(|it| self.tree[it].number(class.id_attribute()) == Some(id));
        if let Some(rival) = others(Tag::Id(class, id)).find(|_| !has_id) {
            return Some(SkipReason::IdHeld(class, id, self.tree[rival].dn.clone()));
        }
        let (tag, other_class) = match class {
            Class::Account => (Tag::Id(Class::Group, gid), Class::Group),
            Class::Group => (Tag::PrimaryGid(gid), Class::Account),
        };
        let other_holder = others(tag).find(|&it| !self.is_meant_to_have(other_class, it, gid));
        let other_holder = other_holder.filter(|_| !self.settings.allow_gids.contains(&gid))?;
        Some(SkipReason::GidShared(
            gid,
            self.tree[other_holder].dn.clone(),
        ))
    }

    /// Whether the source agrees that this entry has that gid, or did while it had the entry's owner.
    fn is_meant_to_have(&self, class: Class, place: Place, gid: u32) -> bool {
        let (node, cache) = (&self.tree[place], &self.live.wanted.cache);
        let name = node.name(class).as_bytes();
        let cached = match class {
            Class::Account => cache.users().by_name(name).map(|it| it.map(|it| it.gid())),
            Class::Group => cache.groups().by_name(name).map(|it| it.map(|it| it.gid())),
        };
        match cached {
            Ok(Some(cached)) => cached == gid,
            _ => self.settings.ownership.key(node, class).is_some(),
        }
    }
}
