//! The ledger in memory: who holds, or has held, each id.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Index;

use serde::{Deserialize, Serialize};
use sup_io::text::Text;
use sup_model::checked::{Moment, fold_case};
use sup_model::findings::IdField;
use sup_model::lineage::Lineage;

use super::holdings::Holdings;
use super::subids::Subids;

#[derive(Clone, Default)]
pub struct Book {
    pub users: Register,
    pub groups: Register,
    pub notes: Notes,
    /// The checksum of the holders that were dropped before a save.
    pub unchanged_sum: u32,
}

/// All that is not about one holder.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// The ledger was started beside an existing cache, so ids may be in use that it has not seen.
    pub awaits_import: bool,
    /// Ids in the pool's range that a refused record, a primary gid or a local account has had.
    pub spent: BTreeSet<u32>,
    /// Uids given up by `ids release`, with the name of who held them.
    pub released_uids: BTreeSet<(u32, String)>,
    pub released_gids: BTreeSet<(u32, String)>,
    /// Uids that, in the last run, a record claimed beside that of their holder.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub contested_uids: BTreeSet<u32>,
    #[serde(skip_serializing_if = "Subids::is_empty")]
    pub subids: Subids,
    /// By the name in `[sources.NAME]`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub sources: BTreeMap<String, Holdings>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// In the source at the last run, admitted or not.
    Present,
    /// Gone from the source, and parked under `on_departure = "disable"`.
    Disabled,
    /// From `ids import`, and not yet met in the source.
    Imported,
    /// Gone. The name is free, and the id is not.
    Left,
}

impl State {
    pub const ALL: [Self; 4] = [Self::Present, Self::Disabled, Self::Imported, Self::Left];

    pub fn name(self) -> &'static str {
        match self {
            Self::Present => "present",
            Self::Disabled => "disabled",
            Self::Imported => "imported",
            Self::Left => "left",
        }
    }

    /// No two holders in these states have the same name.
    pub fn holds_name(self) -> bool {
        matches!(self, Self::Present | Self::Disabled)
    }
}

/// A person or group, as last admitted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    pub id: u32,
    pub name: Text,
    pub state: State,
    /// When the state began, in seconds since 1970.
    pub since: i64,
    /// What the source calls them, where that is not `name`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_name: Option<Box<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stable_id: Option<Box<str>>,
    /// The id came from the pool or an import, so the source need not repeat it.
    #[serde(default)]
    pub is_assigned: bool,
    /// From before a renumbering. Files may still bear them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_ids: Vec<u32>,
    /// What parking needs to know of a user.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<Profile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    pub gid: u32,
    /// The gid is their uid, and the source does not say so. No group may take it.
    #[serde(default)]
    pub is_gid_derived: bool,
    pub gecos: Text,
    pub home: Text,
}

impl Holder {
    /// On which the state began, if that is known.
    pub fn day(&self) -> Option<Moment> {
        (self.since > 0).then(|| Moment::of_second(self.since).midnight())
    }

    pub fn new(id: u32, name: &str, state: State, since: i64) -> Self {
        Self {
            id,
            name: name.into(),
            state,
            since,
            source_name: None,
            stable_id: None,
            is_assigned: false,
            former_ids: Vec::new(),
            profile: None,
        }
    }

    pub fn name_in_source(&self) -> &str {
        self.source_name.as_deref().unwrap_or(&self.name)
    }

    pub fn ids(&self) -> impl Iterator<Item = u32> {
        [self.id].into_iter().chain(self.former_ids.iter().copied())
    }

    /// Here or in the source, ignoring case.
    pub fn is_called(&self, name: &str) -> bool {
        let is_same = |own: &str| own == name || fold_case(own) == fold_case(name);
        is_same(self.name_in_source()) || self.source_name.is_some() && is_same(&self.name)
    }

    pub fn enter(&mut self, state: State, now: i64) {
        if self.state != state {
            (self.state, self.since) = (state, now);
        }
    }
}

/// The holders of uids, or of gids. It notes what changes, so that only that is written.
#[derive(Clone, Default)]
pub struct Register {
    pub rows: Vec<Row>,
    pub removed: Vec<i64>,
}

#[derive(Clone)]
pub struct Row {
    /// `None` until it is saved.
    pub key: Option<i64>,
    pub is_changed: bool,
    pub holder: Holder,
}

impl Register {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Holder> + Clone {
        self.rows.iter().map(|row| &row.holder)
    }

    pub fn add(&mut self, holder: Holder) {
        self.rows.push(Row {
            key: None,
            is_changed: true,
            holder,
        });
    }

    /// For a change that is sure to be one.
    pub fn edit(&mut self, place: usize) -> &mut Holder {
        let row = &mut self.rows[place];
        row.is_changed = true;
        &mut row.holder
    }

    /// Without a stable id a rename is only a guess, so one that is rolled back is forgotten.
    /// `earlier_name` gives what a holder was called in the generation that comes back.
    pub fn undo_renames(&mut self, earlier_name: impl Fn(&Holder) -> Option<String>) {
        let named = self.iter().filter(|it| it.state.holds_name());
        let mut names: HashSet<String> = named.map(|it| fold_case(&it.name).into()).collect();
        for place in 0..self.rows.len() {
            let holder = &self[place];
            if (holder.state, &holder.stable_id, &holder.source_name)
                == (State::Present, &None, &None)
                && let Some(name) = earlier_name(holder)
                && names.insert(fold_case(&name).into())
            {
                self.edit(place).name = name.into();
            }
        }
    }

    /// The places of later holders shift.
    pub fn remove(&mut self, place: usize) -> Holder {
        let row = self.rows.remove(place);
        self.removed.extend(row.key);
        row.holder
    }

    pub fn is_changed(&self) -> bool {
        !self.removed.is_empty() || self.rows.iter().any(|row| row.is_changed)
    }

    /// An index of the ids as they are now, former ones included.
    pub fn by_id(&self) -> IdIndex {
        let places = self.iter().enumerate();
        IdIndex::from_iter(places.flat_map(|(place, it)| it.ids().map(move |id| (id, place))))
    }
}

impl Index<usize> for Register {
    type Output = Holder;

    fn index(&self, place: usize) -> &Holder {
        &self.rows[place].holder
    }
}

/// The places of those who hold or held an id. Only groups can be several.
pub type IdIndex = sup_model::index::Index<u32, usize>;

impl Book {
    pub fn register(&self, field: IdField) -> &Register {
        if field == IdField::Uid {
            &self.users
        } else {
            &self.groups
        }
    }

    pub fn register_mut(&mut self, field: IdField) -> &mut Register {
        if field == IdField::Uid {
            &mut self.users
        } else {
            &mut self.groups
        }
    }

    /// Whether it has only gained holders since it was read, and no uid is in dispute.
    pub fn has_only_grown(&self) -> bool {
        let has_only_grown = |it: &Register| {
            it.removed.is_empty() && (it.rows.iter()).all(|it| it.key.is_none() || !it.is_changed)
        };
        has_only_grown(&self.users)
            && has_only_grown(&self.groups)
            && self.notes.contested_uids.is_empty()
    }

    pub fn lineage(&self) -> Lineage {
        let moves = self.users.iter().flat_map(|it| {
            it.former_ids
                .iter()
                .map(|&old| (old.min(it.id), old.max(it.id)))
        });
        let released = self.notes.released_uids.iter();
        Lineage {
            renumbered: moves.collect(),
            released: released
                .map(|(uid, name)| (*uid, name.clone().into()))
                .collect(),
            recent: Vec::new(),
        }
    }

    /// Users first.
    pub fn holders(&self) -> impl Iterator<Item = (IdField, &Holder)> {
        let of = |field| {
            self.register(field)
                .iter()
                .map(move |holder| (field, holder))
        };
        of(IdField::Uid).chain(of(IdField::Gid))
    }

    /// Every uid and gid that is held, primary gids included.
    pub(crate) fn real_ids(&self) -> impl Iterator<Item = u32> {
        (self.holders()).flat_map(|(_, it)| it.ids().chain(it.profile.as_ref().map(|it| it.gid)))
    }

    /// The released ids that somebody else has now, each with the name of who had it before.
    pub fn reassigned(&self) -> impl Iterator<Item = (IdField, u32, &str)> {
        let released = [
            (IdField::Uid, &self.notes.released_uids),
            (IdField::Gid, &self.notes.released_gids),
        ];
        released.into_iter().flat_map(move |(field, released)| {
            let (register, by_id) = (self.register(field), self.register(field).by_id());
            let has_passed = move |(id, name): &&(u32, String)| {
                by_id.get(*id).any(|it| register[it].name != *name)
            };
            released
                .iter()
                .filter(has_passed)
                .map(move |(id, name)| (field, *id, name.as_str()))
        })
    }
}
