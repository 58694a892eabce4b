//! Taking in the ranges of an export, or of a subuid file.

use std::collections::HashMap;

use sup_io::text::Printable;
use sup_model::tables::Row;
use sup_model::tables::subids::{Owners, Span, SubidRange};

use super::book::{Book, State};
use super::subids::{Among, Subids};
use crate::local_subids::LocalRange;

#[derive(Debug, thiserror::Error)]
pub enum RangeError {
    #[error(
        "the range in line {0} is unclear or empty, or holds a reserved id. Correct it or remove it"
    )]
    BadLine(usize),
    #[error("its subid ranges {0}. Correct it")]
    Unsound(String),
    #[error(
        "it gives subordinate ids to \"{}\", whom the ledger lacks. Remove that line, or sync or \
         import their passwd line first",
        Printable(.0)
    )]
    UnknownOwner(String),
    #[error(
        "the subordinate ids {} of \"{}\" would overlap an id of \"{}\". Correct the file, or release \
         one of the two first",
        .0, .0.name, .1
    )]
    Conflict(Box<SubidRange>, String),
}

/// `None` for a line of another kind: a group's has no number for its password.
pub fn subuid_line(line: &str, number: usize) -> Result<Option<(String, Span)>, RangeError> {
    let [owner, first, _] = line.splitn(4, ':').collect::<Vec<_>>()[..] else {
        return Ok(None);
    };
    if first.trim().parse::<u64>().is_err() {
        return Ok(None);
    }
    let span = match &LocalRange::in_line(line)[..] {
        [LocalRange { ids, .. }] => {
            Span::new(*ids.start(), (ids.end() - ids.start()).saturating_add(1))
        }
        _ => None,
    };
    Ok(Some((
        owner.trim().into(),
        span.ok_or(RangeError::BadLine(number))?,
    )))
}

impl Book {
    /// `lines` have an owner's name or uid, and one span for both uids and gids.
    pub(super) fn import_subids(
        &mut self,
        mut incoming: Subids,
        lines: Vec<(String, Span)>,
    ) -> Result<(), RangeError> {
        incoming.held.extend(self.ranges_of(lines)?);
        let own = &mut self.notes.subids;
        let known = own.known();
        incoming.released.retain(|it| !known.has(it));
        let held = Among::new(&own.held);
        incoming.held.retain(|it| !held.has(it));
        SubidRange::check_together(&incoming.held).map_err(RangeError::Unsound)?;
        let owners = Owners::of(&own.held);
        for range in &incoming.held {
            if let Some(rival) = owners.rivals(range).next() {
                let rival = own.held[rival].name.clone();
                return Err(RangeError::Conflict(range.clone().into(), rival));
            }
        }
        own.released.append(&mut incoming.released);
        own.overrule(incoming.held);
        self.keep_ids_out_of_ranges()
    }

    fn ranges_of(&self, mut lines: Vec<(String, Span)>) -> Result<Vec<SubidRange>, RangeError> {
        lines.sort_unstable();
        lines.dedup();
        let mut holders = Vec::from_iter(self.users.iter().take_while(|_| !lines.is_empty()));
        // Of namesakes, the one who has not left is meant.
        holders.sort_by_key(|it| it.state != State::Left);
        let named = holders
            .into_iter()
            .flat_map(|it| [(it.name.to_string(), it), (it.id.to_string(), it)]);
        let by_owner = HashMap::<_, _>::from_iter(named);
        let ranges = lines.into_iter().map(|(owner, span)| {
            let holder = by_owner
                .get(&owner)
                .ok_or(RangeError::UnknownOwner(owner))?;
            Ok(SubidRange {
                uids: span,
                gids: span,
                uid: holder.id,
                name: holder.name.to_string(),
                is_from_source: false,
                is_in_force: true,
            })
        });
        ranges.collect()
    }

    fn keep_ids_out_of_ranges(&self) -> Result<(), RangeError> {
        let held = &self.notes.subids.held;
        let owners = Owners::of(held);
        let conflict = self.holders().find_map(|(_, holder)| {
            let gid = holder.profile.as_ref().map(|it| it.gid);
            let place = holder.ids().chain(gid).find_map(|id| owners.of_id(id))?;
            Some(RangeError::Conflict(
                held[place].clone().into(),
                holder.name.to_string(),
            ))
        });
        conflict.map_or(Ok(()), Err)
    }
}
