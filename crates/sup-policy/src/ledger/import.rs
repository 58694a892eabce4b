//! The ledger as a JSON file, and taking in such a file or a passwd, group or subuid file.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use sup_cache::{Cache, Record};
use sup_io::text::{self, Printable, Text, lossy};
use sup_model::checked::{GroupName, Uid, UserName, fold_case};
use sup_model::findings::IdField;
use sup_model::tables::subids::Span;

use super::book::{Book, Holder, Notes, Register, State};
use super::import_subids::{self, RangeError};

/// Only one with subordinate ids has version 2, since a reader of version 1 would drop them.
const VERSION: u32 = 2;
/// A line of eight bytes takes twenty times that in memory.
const MOST_LINES: usize = 2_000_000;

#[derive(Default, Serialize, Deserialize)]
pub struct Export {
    sup_ledger: u32,
    users: Vec<Holder>,
    groups: Vec<Holder>,
    #[serde(default)]
    notes: Notes,
    #[serde(skip)]
    subuid_lines: Vec<(String, Span)>,
}

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("it is not the output of `ids export`: {0}")]
    NotAnExport(serde_json::Error),
    #[error("it was exported by a later release of SUP. Upgrade sup-builder")]
    Later,
    #[error(
        "line {0} is neither a passwd line nor a group line with an id. Correct it or remove it"
    )]
    BadLine(usize),
    #[error("it has more than {MOST_LINES} records. Import it in parts")]
    TooLong,
    #[error("\"{}\" is not a valid name, or has a reserved id. Remove it", Printable(.0))]
    BadHolder(String),
    #[error("it holds no user or group")]
    Empty,
    #[error(transparent)]
    Range(#[from] RangeError),
    #[error(
        "it gives {field} {id} to \"{name}\", but \"{other}\" has {field} {other_id} already. \
         Correct the file, or run `sup-builder ids release {other_id}` first"
    )]
    Conflict {
        field: IdField,
        id: u32,
        name: String,
        other: String,
        other_id: u32,
    },
}

impl Export {
    pub fn of(book: &Book) -> Self {
        let sorted = |register: &Register| {
            let mut holders = Vec::from_iter(register.iter().cloned());
            holders.sort_by(|a, b| (a.id, &a.name).cmp(&(b.id, &b.name)));
            holders
        };
        Self {
            sup_ledger: if book.notes.subids.is_empty() {
                1
            } else {
                VERSION
            },
            users: sorted(&book.users),
            groups: sorted(&book.groups),
            notes: book.notes.clone(),
            subuid_lines: Vec::new(),
        }
    }

    /// The very book that it was made of.
    pub fn to_book(&self) -> Book {
        let mut book = Book::default();
        (self.users.iter()).for_each(|it| book.users.add(it.clone()));
        (self.groups.iter()).for_each(|it| book.groups.add(it.clone()));
        book.notes = self.notes.clone();
        book
    }

    pub fn parse(text: &str, now: i64) -> Result<Self, ImportError> {
        let export = if text.trim_start().starts_with('{') {
            serde_json::from_str(text).map_err(ImportError::NotAnExport)?
        } else {
            Self::of_lines(text, now)?
        };
        if export.sup_ledger > VERSION {
            return Err(ImportError::Later);
        }
        let users = export
            .users
            .iter()
            .map(|it| (it, UserName::new(&it.name, true).is_ok()));
        let groups = export
            .groups
            .iter()
            .map(|it| (it, GroupName::new(&it.name, true).is_ok()));
        let mut all = users.chain(groups).peekable();
        if all.peek().is_none() && export.subuid_lines.is_empty() {
            return Err(ImportError::Empty);
        }
        if let Some((bad, _)) =
            all.find(|(it, has_name)| !has_name || it.ids().any(|id| Uid::new(id).is_none()))
        {
            return Err(ImportError::BadHolder(bad.name.as_str().into()));
        }
        Ok(export)
    }

    /// root and nobody are passed over, so that a host's whole passwd file will do.
    fn of_lines(text: &str, now: i64) -> Result<Self, ImportError> {
        if text::content_lines(text).nth(MOST_LINES).is_some() {
            return Err(ImportError::TooLong);
        }
        let mut export = Self::default();
        for (number, line) in text::content_lines(text) {
            if let Some(range) = import_subids::subuid_line(line, number)? {
                export.subuid_lines.push(range);
                continue;
            }
            let (list, name, id) = match line.splitn(8, ':').collect::<Vec<_>>()[..] {
                [name, _, uid, _, _, _, _] => (&mut export.users, name, uid),
                [name, _, gid] | [name, _, gid, _] => (&mut export.groups, name, gid),
                _ => return Err(ImportError::BadLine(number)),
            };
            let id = id
                .trim()
                .parse()
                .map_err(|_| ImportError::BadLine(number))?;
            list.extend(Uid::new(id).map(|_| imported(id, name, now)));
        }
        Ok(export)
    }
}

fn imported(id: u32, name: &str, now: i64) -> Holder {
    Holder {
        is_assigned: true,
        ..Holder::new(id, name, State::Imported, now)
    }
}

impl Book {
    /// Adds those whom the ledger lacks, and says how many users and groups that was. After an
    /// error the book must be dropped. With `rematch`, those in `export` who have not left lose
    /// their stable ids.
    pub fn import(&mut self, export: Export, rematch: bool) -> Result<[usize; 2], ImportError> {
        let notes = export.notes;
        self.notes.awaits_import = false;
        self.notes.spent.extend(notes.spent);
        for (name, holdings) in notes.sources {
            let own = self.notes.sources.entry(name).or_default();
            own.uids.extend(holdings.uids);
            own.gids.extend(holdings.gids);
            own.names.extend(holdings.names);
            own.behind.extend(holdings.behind);
        }
        self.notes.contested_uids.extend(notes.contested_uids);
        self.notes.released_uids.extend(notes.released_uids);
        self.notes.released_gids.extend(notes.released_gids);
        let added = [
            merge(&mut self.users, export.users, IdField::Uid, rematch)?,
            merge(&mut self.groups, export.groups, IdField::Gid, rematch)?,
        ];
        self.import_subids(notes.subids, export.subuid_lines)?;
        Ok(added)
    }

    /// Adds those in the cache whose ids the ledger lacks: they came after the export was made.
    pub fn import_cache(&mut self, cache: &Cache<'_>, now: i64) -> usize {
        let users = cache
            .users()
            .iter()
            .flatten()
            .map(|it| (IdField::Uid, it.uid(), it.name()));
        let groups = cache
            .groups()
            .iter()
            .flatten()
            .map(|it| (IdField::Gid, it.gid(), it.name()));
        let (uids, gids) = (self.users.by_id(), self.groups.by_id());
        let index = |field| if field == IdField::Uid { &uids } else { &gids };
        let unknown = users
            .chain(groups)
            .filter(|&(field, id, _)| index(field).get(id).next().is_none());
        let added = unknown.map(|(field, id, name)| {
            self.register_mut(field)
                .add(imported(id, &lossy(name), now))
        });
        let added = added.count();
        self.users.mark_present(|it| matches!(cache.users().by_name(it.name.as_bytes()), Ok(Some(user)) if user.uid() == it.id), now);
        self.groups.mark_present(|it| matches!(cache.groups().by_name(it.name.as_bytes()), Ok(Some(group)) if group.gid() == it.id), now);
        added
    }
}

impl Register {
    /// One who is published was in the source, so the next sync can see that they have left.
    /// Otherwise their id would wait for any namesake.
    fn mark_present(&mut self, is_published: impl Fn(&Holder) -> bool, now: i64) {
        let named = self.iter().filter(|it| it.state.holds_name());
        let names: HashSet<String> = named.map(|it| fold_case(&it.name).into()).collect();
        for place in 0..self.rows.len() {
            let holder = &self[place];
            if holder.state == State::Imported
                && is_published(holder)
                && !names.contains(&*fold_case(&holder.name))
            {
                self.edit(place).enter(State::Present, now);
            }
        }
    }
}

/// The places of the holders that an incoming one could be, or clash with.
#[derive(Default)]
struct Known {
    by_id: HashMap<u32, Vec<usize>>,
    /// Any number of groups may share a gid.
    by_id_and_name: HashMap<(u32, Text), usize>,
    by_name: HashMap<String, usize>,
    by_stable_id: HashMap<Box<str>, usize>,
}

impl Known {
    fn note(&mut self, place: usize, holder: &Holder) {
        for id in holder.ids() {
            self.by_id.entry(id).or_default().push(place);
            for name in [holder.name_in_source(), &holder.name] {
                let key = (id, fold_case(name).into());
                self.by_id_and_name.entry(key).or_insert(place);
            }
        }
        self.by_stable_id
            .extend(holder.stable_id.clone().map(|id| (id, place)));
        if holder.state != State::Left {
            self.by_name.insert(fold_case(&holder.name).into(), place);
        }
    }
}

fn merge(
    register: &mut Register,
    incoming: Vec<Holder>,
    field: IdField,
    rematch: bool,
) -> Result<usize, ImportError> {
    let mut known = Known::default();
    register
        .iter()
        .enumerate()
        .for_each(|(place, holder)| known.note(place, holder));
    let before = register.iter().len();
    for mut holder in incoming {
        let same = (holder
            .stable_id
            .as_ref()
            .and_then(|id| known.by_stable_id.get(id)))
        .or_else(|| {
            let called = |id| {
                known
                    .by_id_and_name
                    .get(&(id, fold_case(&holder.name).into()))
            };
            holder.ids().find_map(called)
        })
        .copied();
        let namesake = known.by_name.get(&*fold_case(&holder.name)).copied();
        // Groups may share a gid. An export's namesakes are simply from another time.
        let uids = holder.ids().filter(|_| field == IdField::Uid);
        let uid_rival = (uids
            .filter_map(|id| known.by_id.get(&id))
            .flatten()
            .copied())
        .find(|&place| Some(place) != same);
        let name_rival = namesake.filter(|_| {
            same.is_none() && holder.state == State::Imported && holder.profile.is_none()
        });
        if let Some(other) = uid_rival.or(name_rival).map(|place| &register[place]) {
            return Err(ImportError::Conflict {
                field,
                id: holder.id,
                name: holder.name.into(),
                other: other.name.as_str().into(),
                other_id: other.id,
            });
        }
        // A leaver who was matched by name would hand their id to the next namesake.
        let rematch = rematch && matches!(holder.state, State::Present | State::Imported);
        let Some(place) = same else {
            holder.stable_id.take_if(|_| rematch);
            if namesake.is_some() && holder.state.holds_name() {
                holder.state = State::Left;
            }
            known.note(register.iter().len(), &holder);
            register.add(holder);
            continue;
        };
        let lacking = Vec::from_iter(
            holder
                .ids()
                .filter(|&id| register[place].ids().all(|own| own != id)),
        );
        if rematch || !lacking.is_empty() || holder.is_assigned && !register[place].is_assigned {
            let own = register.edit(place);
            own.former_ids.extend(lacking);
            own.is_assigned |= holder.is_assigned;
            if rematch {
                own.stable_id = None;
                own.state = if own.state == State::Present {
                    own.state
                } else {
                    State::Imported
                };
            }
            known.note(place, own);
        }
    }
    Ok(register.iter().len() - before)
}
