//! Keys and ids: adopting an entry, renumbering one, and what may stand in the way of either.

use sup_net::ldap::{Edit, Fault};

use super::TreeError;
use super::journal::Obstacle;
use super::marks::{DESCRIPTION, MADE};
use super::matching::Bond;
use super::pass::Pass;
use super::roster::Identity;
use super::settings::OnMismatch;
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

fn mismatch(identity: &Identity<'_>, node: &Node) -> Obstacle {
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
    Obstacle::Mismatch {
        dn,
        held,
        wanted,
        key,
    }
}

impl Pass<'_> {
    pub fn stop_at_mismatch(&self) -> Result<(), TreeError> {
        for (identity, bond) in self.roster.identities().zip(&self.matching.bonds) {
            if self.settings.on_mismatch(identity.class) == OnMismatch::Fail
                && let Some(node) = bond.entry().map(|place| &self.tree[place])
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
        for (at, identity) in self.roster.identities().enumerate() {
            let bond = self.matching.bonds[at];
            match bond {
                Bond::Own(place) => _ = self.claim(identity, place, true).await?,
                Bond::Namesake(place) if self.claim(identity, place, false).await? => {
                    self.matching.bonds[at] = Bond::Own(place);
                }
                Bond::Twins(first, second) => {
                    let [first, second] = [first, second].map(|it| self.tree[it].dn.clone());
                    self.journal
                        .obstacle(identity, Obstacle::Twins(first, second));
                }
                Bond::Namesake(_) | Bond::None => {}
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
        let (class, node, marks) = (identity.class, &self.tree[place], &self.settings.marks);
        if !is_own && marks.is_taken(node, class) {
            self.journal
                .obstacle(identity, Obstacle::KeyTaken(node.dn.clone()));
            return Ok(false);
        }
        let mut edits = renumbering(identity, node);
        let obstacle = match self.settings.on_mismatch(class) {
            _ if edits.is_empty() => None,
            OnMismatch::Adopt => self.rival_for_ids(identity, Some(place)),
            OnMismatch::Report | OnMismatch::Fail => Some(mismatch(identity, node)),
        };
        if let Some(obstacle) = obstacle {
            self.journal.obstacle(identity, obstacle);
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
        edits.extend(marks.stamp(node, class, &identity.key));
        self.modify(place, verb, edits).await
    }

    /// A new entry with its name, ids and key.
    pub fn blueprint(&self, identity: &Identity<'_>, classes: &[String]) -> Result<Node, Obstacle> {
        let (class, marks) = (identity.class, &self.settings.marks);
        let dn = format!("{},{}", class.rdn(&identity.name), identity.unit.dn);
        if let Some(obstacle) = (self.rival_for_name(class, &identity.name, None))
            .or_else(|| self.tree.at(&dn).map(|_| Obstacle::NameHeld(dn.clone())))
            .or_else(|| self.rival_for_ids(identity, None))
        {
            return Err(obstacle);
        }
        let mut node = Node {
            dn,
            attributes: vec![
                (OBJECT_CLASS.into(), classes.into()),
                (
                    class.name_attribute().into(),
                    vec![identity.name.to_string()],
                ),
                (DESCRIPTION.into(), vec![marks.spell(MADE, "")]),
            ],
        };
        for edit in
            renumbering(identity, &node)
                .into_iter()
                .chain(marks.stamp(&node, class, &identity.key))
        {
            node.apply(edit);
        }
        Ok(node)
    }

    /// An entry whose rename is unfinished still holds its old name, since lists may have it.
    pub fn rival_for_name(&self, class: Class, name: &str, own: Option<Place>) -> Option<Obstacle> {
        let holders = self.tree.with(&Tag::name(class, name)).iter().copied();
        let at_dn = own.and_then(|it| self.tree.at(&self.tree[it].dn_as(class, name)));
        let rival = holders
            .chain(self.unfinished.former_holder(class, name))
            .chain(at_dn)
            .find(|it| Some(*it) != own)?;
        Some(Obstacle::NameHeld(self.tree[rival].dn.clone()))
    }

    fn rival_for_ids(&self, identity: &Identity<'_>, own: Option<Place>) -> Option<Obstacle> {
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
            return Some(Obstacle::IdHeld(class, id, self.tree[rival].dn.clone()));
        }
        let (tag, other_class) = match class {
            Class::Account => (Tag::Id(Class::Group, gid), Class::Group),
            Class::Group => (Tag::PrimaryGid(gid), Class::Account),
        };
        let stranger = others(tag).find(|&it| !self.is_meant_to_have(other_class, it, gid));
        let stranger = stranger.filter(|_| !self.settings.allow_gids.contains(&gid))?;
        Some(Obstacle::GidShared(gid, self.tree[stranger].dn.clone()))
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
            _ => self.settings.marks.key(node, class).is_some(),
        }
    }
}
