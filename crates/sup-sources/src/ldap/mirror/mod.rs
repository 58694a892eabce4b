//! The entries of the last full read, with those that have changed since in their place.

pub mod compare;
pub mod records;
pub mod row;

use std::mem;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_engine::Digest;
use sup_net::ldap::Entry;
use sup_store::{MirrorFile, Store, StoreError, Writer};

use super::feed::{Id, Place};
use super::lists::{Kind, Lists};
use row::Row;

const MOST_WITNESSES: usize = 16;
const MOST_USER_CHANGES: usize = 100;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// Of the settings, and of the program that wrote it.
    pub settings: Digest,
    /// The run of the server, and the marker that it is up to date with.
    pub run: String,
    pub marker: String,
    /// `None` if no feed can follow these entries. They then hold only while the marker stands still.
    pub place: Option<Place>,
    /// It differs whenever the entries do.
    pub edition: String,
    /// Of the full read, in seconds since 1970. `None` if another has been asked for.
    pub read_at: Option<i64>,
    /// The entries that changed last, with the DNs that they had. A restore would take them back.
    pub witnesses: Vec<(Id, String)>,
    pub mending: Mending,
    /// The latest changes, for as long as each was within one user's entry: the edition before it, and the id.
    #[serde(default)]
    pub user_changes: Vec<(String, Id)>,
}

/// What OpenLDAP's overlays may yet change, a moment after a write and without telling the feed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Mending {
    /// DNs that groups list, and no mirrored entry has.
    pub dangling: Vec<String>,
    /// DNs of entries that have entered the mirror, which groups may list by their former ones.
    pub newcomers: Vec<String>,
    /// The second since 1970 after which those two are looked at for the last time.
    pub until: i64,
    /// `memberOf` may have been read too early.
    pub has_links: bool,
}

impl Mending {
    pub const SECONDS: i64 = 30;

    pub fn is_pending(&self) -> bool {
        self.has_links || !self.dangling.is_empty() || !self.newcomers.is_empty()
    }
}

impl Head {
    pub fn new_edition(marker: &str) -> String {
        format!("{marker}/{}", Timestamp::now().as_nanosecond())
    }

    pub fn add_witness(&mut self, id: Id, dn: &str) {
        self.witnesses.retain(|it| it.0 != id);
        self.witnesses.insert(0, (id, dn.into()));
        self.witnesses.truncate(MOST_WITNESSES);
    }
}

pub struct Mirror {
    pub head: Head,
    file: MirrorFile,
    /// The rows of each entry that has changed since. One that is gone has none.
    changed: HashMap<Id, Vec<u8>>,
    /// The head on disk.
    saved: Option<Head>,
}

/// The journal is a line of JSON with this, and then the rows of those ids.
#[derive(Serialize, Deserialize)]
struct Journal {
    head: Head,
    changed: Vec<Id>,
}

impl Journal {
    fn parse(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (line, rows) = bytes.split_at(bytes.iter().position(|&it| it == b'\n')? + 1);
        Some((serde_json::from_slice(line).ok()?, rows))
    }
}

impl Mirror {
    pub fn is_mending(store: &Store) -> bool {
        let journal = store.mirror().and_then(|it| Some(Journal::parse(&it.1)?.0));
        journal.is_some_and(|it| it.head.mending.is_pending())
    }

    pub fn new(head: Head, file: MirrorFile) -> Self {
        Self {
            head,
            file,
            changed: HashMap::default(),
            saved: None,
        }
    }

    /// Only its head may be used until it has been found sound.
    pub fn load(store: &Store, settings: Digest) -> Option<Self> {
        let (file, journal) = store.mirror()?;
        let (Journal { head, changed }, rows) = Journal::parse(&journal)?;
        if head.settings != settings {
            return None;
        }
        let mut changed = HashMap::from_iter(changed.into_iter().map(|id| (id, Vec::new())));
        for row in row::all(rows) {
            changed.get_mut(&row.id)?.extend_from_slice(row.bytes);
        }
        Some(Self {
            saved: Some(head.clone()),
            changed,
            head,
            file,
        })
    }

    pub fn is_sound(&self) -> bool {
        self.file.is_sound()
    }

    /// Each save writes all that has changed, until a full read starts afresh.
    pub fn is_overgrown(&self) -> bool {
        self.changed.values().map(Vec::len).sum::<usize>()
            > (self.file.bytes().len() / 2).max(8 << 20)
    }

    pub fn save(&mut self, writer: &Writer) -> Result<(), StoreError> {
        if self.saved.as_ref() == Some(&self.head) {
            return Ok(());
        }
        let (head, changed) = (self.head.clone(), self.changed.keys().copied().collect());
        let mut journal = serde_json::to_vec(&Journal { head, changed }).unwrap_or_default();
        journal.push(b'\n');
        self.changed
            .values()
            .for_each(|it| journal.extend_from_slice(it));
        writer.write_journal(&self.file, &journal)?;
        self.saved = Some(self.head.clone());
        Ok(())
    }

    pub fn rest(&self) {
        self.file.rest();
    }

    pub fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        let unchanged = row::all(self.file.bytes()).filter(|it| !self.changed.contains_key(&it.id));
        unchanged.chain(self.changed.values().flat_map(|it| row::all(it)))
    }

    pub fn rows_in(&self, kind: Kind) -> impl Iterator<Item = Row<'_>> {
        self.rows().filter(move |it| it.kind == kind)
    }

    /// The rows of each of these that it has.
    pub fn find(&self, ids: &HashSet<Id>) -> HashMap<Id, Vec<u8>> {
        let mut found = HashMap::<_, Vec<u8>>::default();
        let rows = self.rows().take_while(|_| !ids.is_empty());
        for row in rows.filter(|it| ids.contains(&it.id)) {
            found
                .entry(row.id)
                .or_default()
                .extend_from_slice(row.bytes);
        }
        found
    }

    pub fn replace(&mut self, id: Id, before: &[u8], rows: Vec<u8>) {
        let shape = |rows| Vec::from_iter(row::all(rows).map(|it| (it.kind, it.dn())));
        let (was, head) = (shape(before), &mut self.head);
        let edition = mem::replace(&mut head.edition, Head::new_edition(&head.marker));
        if matches!(
            was[..],
            [(Kind::Users, _)] | [(Kind::Permitted, _), (Kind::Users, _)]
        ) && was == shape(&rows)
        {
            head.user_changes.push((edition, id));
            (head.user_changes).drain(..head.user_changes.len().saturating_sub(MOST_USER_CHANGES));
        } else {
            head.user_changes.clear();
        }
        self.changed.insert(id, rows);
    }

    /// The rows of the users who have changed since that edition, if some have and nothing else.
    pub fn users_changed_since(
        &self,
        edition: &str,
    ) -> Option<impl Iterator<Item = Row<'_>> + use<'_>> {
        let changes = &self.head.user_changes;
        let since = &changes[changes.iter().position(|it| it.0 == edition)?..];
        let ids = HashSet::from_iter(since.iter().map(|it| it.1));
        let rows = ids.iter().map(|id| self.changed.get(id));
        let rows = rows.collect::<Option<Vec<_>>>()?;
        Some(rows.into_iter().flat_map(|it| row::all(it)))
    }

    /// With each member's DN, as it is written.
    pub fn each_member(&self, lists: &Lists<'_>, mut visit: impl FnMut(Row<'_>, &str)) {
        let mut entry = Entry::default();
        for row in self.rows_in(Kind::Groups) {
            row.read_into(&mut entry, lists.of(Kind::Groups));
            lists.schema.each_member_dn(&entry, |dn| visit(row, dn));
        }
    }
}
