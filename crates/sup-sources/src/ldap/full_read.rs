//! Reads every list, page by page, and writes the next mirror as it goes.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use sup_engine::Progress;
use sup_net::ldap::{Connection, Entry, Fault, dn};
use sup_store::MirrorDraft;

use super::approach::Approach;
use super::beside::Pace;
use super::collector::Collector;
use super::feed::{Id, Place};
use super::lists::{Kind, List, Lists};
use super::marker::{Coverage, Marker};
use super::mirror::compare::Balance;
use super::mirror::row;
use super::subschema::Subschema;

pub struct FullRead<'a> {
    pub collector: Collector<'a>,
    pub remarks: Remarks,
}

/// What the entries show besides their records.
pub struct Remarks {
    pub coverage: Coverage,
    /// Whether a feed would tell of every change to these entries.
    pub can_be_followed: bool,
    pub warnings: Vec<String>,
}

/// Where the entries go besides.
pub struct Copies {
    pub draft: MirrorDraft,
    pub balance: Option<Balance>,
}

impl Remarks {
    fn new(can_be_followed: bool) -> Self {
        Self {
            coverage: Coverage::Whole,
            can_be_followed,
            warnings: Vec::new(),
        }
    }

    fn append(&mut self, later: Self) {
        self.coverage = self.coverage.max(later.coverage);
        self.can_be_followed &= later.can_be_followed;
        self.warnings.extend(later.warnings);
    }
}

impl Copies {
    fn add(&mut self, id: Id, row: &[u8]) {
        self.draft.write(row);
        self.balance.iter_mut().for_each(|it| it.note(id, row));
    }
}

pub async fn read<'a>(
    connection: &mut Connection,
    (approach, progress): (&Approach<'_>, &Progress),
    lists: &Lists<'a>,
    marker: Option<&Marker>,
    (collector, copies): (Collector<'a>, Option<&mut Copies>),
) -> Result<FullRead<'a>, Fault> {
    let subschema = Subschema::read(connection, approach.server).await?;
    let (searcher, pace) = (Searcher { marker, subschema }, Pace::default());
    let mut reader = Reader {
        searcher: &searcher,
        pace: &pace,
        at: (approach, progress),
        copies,
        collector,
        remarks: Remarks::new(!lists.read_links()),
    };
    let groups = lists.of(Kind::Groups);
    let (before, mut after) = lists.all.split_at(Kind::Groups.place().into());

    let of_groups = async |connection: &mut Connection| {
        let mut rows = Vec::new();
        let keep = |id, entry: &Entry| row::push(&mut rows, groups, id, entry);
        let remarks = searcher.search(connection, groups, keep).await?;
        Ok((rows, remarks))
    };
    let beside = async {
        let marker = marker.filter(|_| !groups.search.bases.is_empty())?;
        (pace.on_second_connection(approach, (lists, marker), of_groups)).await
    };
    let users = reader.read(connection, before);
    if let Some(((rows, remarks), meter)) = pace.side_by_side(users, beside).await? {
        connection.charge(&meter)?;
        reader.add_rows(groups, &rows, remarks);
        after = &after[1..];
    }
    reader.read(connection, after).await?;
    Ok(FullRead {
        collector: reader.collector,
        remarks: reader.remarks,
    })
}

/// Takes the lists in their order.
struct Reader<'a, 'r> {
    searcher: &'r Searcher<'r>,
    pace: &'r Pace,
    at: (&'r Approach<'r>, &'r Progress),
    copies: Option<&'r mut Copies>,
    collector: Collector<'a>,
    remarks: Remarks,
}

impl Reader<'_, '_> {
    async fn read(&mut self, connection: &mut Connection, lists: &[List<'_>]) -> Result<(), Fault> {
        let ((approach, progress), mut row) = (self.at, Vec::new());
        for list in lists.iter().filter(|it| !it.search.bases.is_empty()) {
            progress.begin(format!("reading {} from {}", list.noun, approach.uri));
            let visit = |id, entry: &Entry| {
                self.collector.add(list.kind, entry);
                progress.advance(1);
                if list.kind == Kind::Users {
                    self.pace.note_user();
                }
                if let Some(copies) = &mut self.copies {
                    row.clear();
                    row::push(&mut row, list, id, entry);
                    copies.add(id, &row);
                }
            };
            let remarks = self.searcher.search(connection, list, visit).await?;
            self.remarks.append(remarks);
        }
        Ok(())
    }

    /// For a list that has been read ahead of its turn.
    fn add_rows(&mut self, list: &List<'_>, rows: &[u8], remarks: Remarks) {
        let mut entry = Entry::default();
        for row in row::all(rows) {
            row.read_into(&mut entry, list);
            self.collector.add(list.kind, &entry);
            (self.copies.iter_mut()).for_each(|it| it.add(row.id, row.bytes));
        }
        self.remarks.append(remarks);
    }
}

struct Searcher<'a> {
    marker: Option<&'a Marker>,
    subschema: Subschema,
}

impl Searcher<'_> {
    /// `visit` gets each entry, with its id in the mirror.
    async fn search(
        &self,
        connection: &mut Connection,
        list: &List<'_>,
        mut visit: impl FnMut(Id, &Entry),
    ) -> Result<Remarks, Fault> {
        let feed = self.marker.and_then(|it| it.place.as_ref());
        let (mut remarks, mut parent) = (Remarks::new(true), String::new());
        let note = |entry: &Entry| {
            if let Some(marker) = self.marker {
                remarks.coverage = remarks.coverage.max(marker.coverage(entry));
            }
            let id = feed.and_then(|it| it.id_of(entry));
            remarks.can_be_followed &= id.is_some() && !list.is_dynamic(entry);
            // A base may be spelled in a way that only the server can match with a DN.
            if remarks.can_be_followed && parent != dn::parent(&entry.dn) {
                dn::parent(&entry.dn).clone_into(&mut parent);
                remarks.can_be_followed = list.search.bases.iter().any(|it| it.covers(&entry.dn));
            }
            let of_dn = || Id::from(FixedState::default().hash_one(&entry.dn));
            visit(id.unwrap_or_else(of_dn), entry);
        };
        let further = [
            self.marker.and_then(Marker::attribute),
            feed.map(Place::id_attribute),
        ];
        let mut attributes = list.attributes_and(further.into_iter().flatten());
        self.subschema.trim(&mut attributes);
        let missing = connection.search(&list.search, &attributes, note).await?;
        let warnings = missing.iter().filter(|_| list.is_optional).map(|base| {
            let noun = list.noun;
            format!(
                "{base} does not exist, so no {noun} are read from it. Correct it, or remove it"
            )
        });
        remarks.warnings.extend(warnings);
        Ok(remarks)
    }
}
