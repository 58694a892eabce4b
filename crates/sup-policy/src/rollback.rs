//! What the ledger allows a rollback, and what a rollback does to the ledger.

use sup_cache::Record;
use sup_io::text::lossy;
use sup_model::findings::IdField;
use sup_model::generation::View;

use crate::ledger::Book;

/// An id that has been released and given out again, so that it cannot go back to its old holder.
#[derive(Debug, thiserror::Error)]
#[error(
    "the previous generation gives {0} to \"{1}\", but it has since been released and belongs to somebody else. Mend the source and sync instead"
)]
pub struct ReassignedId(String, String);

pub fn reassigned_id(
    wanted: &View<'_>,
    book: &Book,
) -> Result<Option<ReassignedId>, sup_cache::Error> {
    let cache = &wanted.cache;
    for (field, id, name) in book.reassigned() {
        let holder = match field {
            IdField::Uid => cache.user_by_uid(id)?.map(|user| user.name()),
            IdField::Gid => cache.group_by_gid(id)?.map(|group| group.name()),
        };
        if holder.is_some_and(|holder| lossy(holder) == name) {
            return Ok(Some(ReassignedId(format!("{field} {id}"), name.into())));
        }
    }
    let ranges = wanted.tables().rows().unwrap_or_default();
    let range = book.notes.subids.reassigned(&ranges);
    Ok(range.map(|it| ReassignedId(format!("the subid range {it}"), it.name.clone())))
}

pub fn undo_renames(wanted: &View<'_>, book: &mut Book) {
    let cache = &wanted.cache;
    book.users.undo_renames(|holder| {
        let user = cache.user_by_uid(holder.id).ok()??;
        Some(lossy(user.name()).into())
    });
    book.groups.undo_renames(|holder| {
        let is_there = cache
            .groups()
            .by_name(holder.name.as_bytes())
            .ok()?
            .is_some();
        let group = cache.group_by_gid(holder.id).ok()?.filter(|_| !is_there)?;
        Some(lossy(group.name()).into())
    });
}
