//! Finds the entry of each person and group, first by key and then by name.

use std::collections::{HashMap, HashSet};

use sup_net::ldap::dn;

use super::desired::{Desired, Identity};
use super::ownership::Ownership;
use super::tree::{Class, Place, Tag, Tree};

#[derive(Clone, Copy)]
pub enum Match {
    /// The entry is theirs, and SUP's to keep.
    Own(Place),
    /// It has their name and is in the right place, but SUP has not adopted it.
    Namesake(Place),
    /// Both carry their key.
    Twins(Place, Place),
    None,
}

impl Match {
    pub fn own(self) -> Option<Place> {
        match self {
            Self::Own(place) => Some(place),
            _ => None,
        }
    }

    pub fn entry(self) -> Option<Place> {
        match self {
            Self::Own(place) | Self::Namesake(place) => Some(place),
            Self::Twins(..) | Self::None => None,
        }
    }
}

pub struct Matching {
    /// In the order of `Desired::identities`.
    pub matches: Vec<Match>,
    /// SUP's entries whose person or group is not in the desired state.
    pub orphans: Vec<(Class, Place)>,
    /// Orphans that are left as they are, for being too many.
    pub held_back: Vec<(Class, Place)>,
    /// The accounts that carry the key of somebody in the desired state, beside another that does.
    pub twins: Vec<(usize, Place)>,
}

pub fn find(desired: &Desired<'_>, tree: &Tree, ownership: &Ownership) -> Matching {
    let keyed = Class::ALL.into_iter().flat_map(|class| {
        (tree.all(class))
            .filter_map(move |(place, it)| Some((class, ownership.key(it, class)?, place)))
    });
    let keyed = Vec::from_iter(keyed);
    let mut by_key = HashMap::<_, Vec<Place>>::new();
    for &(class, key, place) in &keyed {
        by_key.entry((class, key)).or_default().push(place);
    }

    let (mut taken, mut twins) = (HashSet::new(), Vec::new());
    let mut matches = vec![Match::None; desired.identities().count()];
    // A former key never takes an entry from the one whose key it is now.
    for is_former in [false, true] {
        for (at, identity) in desired.identities().enumerate() {
            let class = identity.class;
            let keys = match matches[at] {
                Match::None if is_former => &identity.former_keys[..],
                Match::None => std::slice::from_ref(&identity.key),
                _ => continue,
            };
            let places = keys
                .iter()
                .filter_map(|key| by_key.get(&(class, key)))
                .flatten();
            let is_theirs = |place: &Place| {
                let name = tree[*place].name(class);
                let was_released = class == Class::Account
                    && name != identity.name
                    && desired.lineage.has_given_up(identity.id, name.as_bytes());
                !was_released && taken.insert((class, *place))
            };
            matches[at] = match Vec::from_iter(places.copied().filter(is_theirs))[..] {
                [] => Match::None,
                [only] => Match::Own(only),
                ref all @ [first, second, ..] => {
                    twins.extend(
                        all.iter()
                            .filter(|_| class == Class::Account)
                            .map(|it| (at, *it)),
                    );
                    Match::Twins(first, second)
                }
            };
        }
    }
    for (matched, identity) in matches.iter_mut().zip(desired.identities()) {
        if matches!(matched, Match::None) {
            *matched = by_name(identity, tree, ownership, &mut taken);
        }
    }
    let orphans = keyed.iter().map(|&(class, _, place)| (class, place));
    Matching {
        matches,
        orphans: orphans.filter(|it| !taken.contains(it)).collect(),
        held_back: Vec::new(),
        twins,
    }
}

fn by_name(
    identity: &Identity<'_>,
    tree: &Tree,
    ownership: &Ownership,
    taken: &mut HashSet<(Class, Place)>,
) -> Match {
    let class = identity.class;
    let &[place] = tree.with(&Tag::name(class, &identity.name)) else {
        return Match::None;
    };
    let node = &tree[place];
    let has_id = node.number(class.id_attribute()) == Some(identity.id);
    match ownership.key(node, class) {
        // The same name with the same id is the same person, as after a move to another source.
        Some(_) if has_id && taken.insert((class, place)) => Match::Own(place),
        None if dn::is_below(&node.dn, &identity.unit.dn) && taken.insert((class, place)) => {
            Match::Namesake(place)
        }
        _ => Match::None,
    }
}
