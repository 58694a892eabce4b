//! The renames that are begun and not finished.

use std::collections::{HashMap, HashSet};

use super::tree::{Class, Place, Tag};

/// An entry, and the name that it gives up.
pub type OldName = (Place, String);

#[derive(Default)]
pub struct PendingRenames {
    by_old_name: HashMap<Tag, Place>,
    places: HashSet<Place>,
}

impl PendingRenames {
    pub fn former_holder(&self, class: Class, name: &str) -> Option<Place> {
        let place = self.by_old_name.get(&Tag::name(class, name)).copied();
        place.filter(|it| self.has(*it))
    }

    pub fn has(&self, place: Place) -> bool {
        self.places.contains(&place)
    }

    pub fn insert(&mut self, class: Class, (place, old): &OldName) {
        self.by_old_name.insert(Tag::name(class, old), *place);
        self.places.insert(*place);
    }

    pub fn remove(&mut self, class: Class, (place, old): &OldName) {
        self.by_old_name.remove(&Tag::name(class, old));
        self.places.remove(place);
    }
}
