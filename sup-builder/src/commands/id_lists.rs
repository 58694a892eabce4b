//! `ids list`.

use std::io::Write;

use sup_io::text::Printable;
use sup_policy::ledger::{Book, Holder, Subids};

use crate::context::print;
use crate::error::Error;

pub fn holders(book: &Book, wanted: Option<&str>) -> Result<(), Error> {
    let is_wanted = |holder: &Holder| {
        wanted.is_none_or(|it| holder.is_called(it) || holder.ids().any(|id| Ok(id) == it.parse()))
    };
    let holders = book.holders().filter(|(_, holder)| is_wanted(holder));
    let mut rows =
        Vec::from_iter(holders.flat_map(|(field, it)| it.ids().map(move |id| (field, id, it))));
    rows.sort_by_key(|&(field, id, holder)| (field, id, &holder.name));
    if rows.is_empty() && wanted.is_some() {
        return Err(Error::NoSuchKey);
    }
    let width = rows
        .iter()
        .map(|(.., it)| it.name.chars().count())
        .fold(4, usize::max);
    print(|out| {
        writeln!(
            out,
            "{:5}  {:>10}  {:width$}  {:8}  {:10}  STABLE ID",
            "KIND", "ID", "NAME", "STATE", "SINCE"
        )?;
        rows.iter().try_for_each(|&(field, id, holder)| {
            let state = if id == holder.id {
                holder.state.name()
            } else {
                "former"
            };
            let since = holder.day().filter(|_| id == holder.id);
            let since = since.map_or("-".into(), |day| day.to_string());
            let (kind, name) = (field.holder_noun(), &holder.name);
            let stable_id = Printable(holder.stable_id.as_deref().unwrap_or("-"));
            writeln!(
                out,
                "{kind:5}  {id:>10}  {name:width$}  {state:8}  {since:10}  {stable_id}"
            )
        })
    })
}

pub fn ranges(subids: &Subids, wanted: Option<&str>) -> Result<(), Error> {
    let mut ranges = match wanted {
        Some(wanted) => Vec::from_iter(
            subids
                .matching(wanted)
                .into_iter()
                .map(|it| &subids.held[it]),
        ),
        None => Vec::from_iter(&subids.held),
    };
    if ranges.is_empty() && wanted.is_some() {
        return Err(Error::NoSuchKey);
    }
    ranges.sort_unstable();
    let width = (ranges.iter().map(|it| it.name.chars().count())).fold(4, usize::max);
    print(|out| {
        writeln!(
            out,
            "{:width$}  {:>10}  {:8}  FROM    IDS",
            "NAME", "UID", "STATE"
        )?;
        ranges.iter().try_for_each(|range| {
            let state = if range.is_in_force {
                "given"
            } else {
                "reserved"
            };
            let (name, uid, origin) = (&range.name, range.uid, range.origin());
            writeln!(
                out,
                "{name:width$}  {uid:>10}  {state:8}  {origin}  {range}"
            )
        })
    })
}
