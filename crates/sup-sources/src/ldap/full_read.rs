//! Reads every list, page by page, and writes the next mirror as it goes.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use sup_engine::Progress;
use sup_net::ldap::{Connection, Entry, Fault, Uri, dn};
use sup_store::MirrorDraft;

use super::collector::Collector;
use super::feed::{Id, Place};
use super::lists::Lists;
use super::marker::{Coverage, Marker};
use super::mirror::compare::Balance;
use super::mirror::row;

pub struct FullRead<'a> {
    pub collector: Collector<'a>,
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

pub async fn read<'a>(
    connection: &mut Connection,
    (uri, progress): (&Uri, &Progress),
    lists: &Lists<'a>,
    marker: Option<&Marker>,
    mut copies: Option<&mut Copies>,
) -> Result<FullRead<'a>, Fault> {
    let mut read = FullRead {
        collector: Collector::new(lists.schema, lists.has_access_filter),
        coverage: Coverage::Whole,
        can_be_followed: !lists.read_links(),
        warnings: Vec::new(),
    };
    let (feed, mut row) = (marker.and_then(|it| it.place.as_ref()), Vec::new());
    let further = [
        marker.and_then(Marker::attribute),
        feed.map(Place::id_attribute),
    ];
    for list in lists.all.iter().filter(|it| !it.search.bases.is_empty()) {
        progress.begin(format!("reading {} from {uri}", list.noun));
        let mut parent = String::new();
        let visit = |entry: &Entry| {
            read.collector.add(list.kind, entry);
            progress.advance(1);
            if let Some(marker) = marker {
                read.coverage = read.coverage.max(marker.coverage(entry));
            }
            let Some(Copies { draft, balance }) = &mut copies else {
                return;
            };
            let id = feed.and_then(|it| it.id_of(entry));
            read.can_be_followed &= id.is_some() && !list.is_dynamic(entry);
            // A base may be spelled in a way that only the server can match with a DN.
            if parent != dn::parent(&entry.dn) {
                dn::parent(&entry.dn).clone_into(&mut parent);
                read.can_be_followed &= list.search.bases.iter().any(|it| it.covers(&entry.dn));
            }
            let id = id.unwrap_or_else(|| Id::from(FixedState::default().hash_one(&entry.dn)));
            row.clear();
            row::push(&mut row, list, id, entry);
            draft.write(&row);
            balance.iter_mut().for_each(|it| it.note(id, &row));
        };
        let attributes = list.attributes_and(further.into_iter().flatten());
        let missing = connection.search(&list.search, &attributes, visit).await?;
        read.warnings
            .extend(missing.iter().filter(|_| list.is_optional).map(|base| {
                let noun = list.noun;
                format!(
                    "{base} does not exist, so no {noun} are read from it. Correct it, or remove it"
                )
            }));
    }
    Ok(read)
}
