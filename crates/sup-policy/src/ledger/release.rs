//! Giving an id up, which only an admin can do.

use sup_io::text::Printable;
use sup_model::findings::IdField;

use super::book::{Book, State};

#[derive(Debug, thiserror::Error)]
pub enum ReleaseError {
    #[error("nobody in the ledger holds \"{}\". See `sup-builder ids list`", Printable(.0))]
    Unknown(String),
    #[error(
        "{field} {id} belongs to \"{name}\", who is still in the source. Remove them there and sync; \
         or, to have them numbered afresh, add --force"
    )]
    InUse {
        field: IdField,
        id: u32,
        name: String,
    },
    #[error(
        "uid {1} belongs to \"{0}\", who is locked, and the lock goes by it. Run `sup-builder unlock` first"
    )]
    Locked(String, u32),
    #[error("nobody holds subordinate ids as \"{}\". See `sup-builder ids list --subids`", Printable(.0))]
    UnknownRange(String),
    #[error(
        "the subordinate ids {0} are given to \"{1}\". To take them away, with the use of the files \
         that bear them, add --force"
    )]
    RangeInUse(String, String),
}

pub struct Released {
    pub field: IdField,
    pub id: u32,
    pub name: String,
}

impl Book {
    /// Frees the id `wanted`, or all ids of those who had that name. One that is in use is left
    /// alone, unless nothing else is meant and `force` is given.
    pub fn release(
        &mut self,
        wanted: &str,
        fields: &[IdField],
        force: bool,
    ) -> Result<Vec<Released>, ReleaseError> {
        let number = wanted.parse::<u32>().ok();
        let mut matches = Vec::new();
        for &field in fields {
            for (place, holder) in self.register(field).iter().enumerate() {
                let ids = holder
                    .ids()
                    .filter(|&id| number.map_or(holder.name == wanted, |it| it == id));
                let is_in_use = |id| holder.state == State::Present && holder.id == id;
                matches.extend(ids.map(|id| (field, place, id, is_in_use(id))));
            }
        }
        let sources = self.notes.sources.values_mut();
        let had_name = sources
            .map(|it| it.forget_name(wanted, fields))
            .sum::<usize>()
            > 0;
        if had_name && matches.is_empty() {
            return Ok(Vec::new());
        }
        let Some(&(field, place, id, _)) = matches.first() else {
            return Err(ReleaseError::Unknown(wanted.into()));
        };
        if matches.iter().any(|&(.., is_in_use)| !is_in_use) {
            matches.retain(|&(.., is_in_use)| !is_in_use);
        } else if !force {
            let name = self.register(field)[place].name.clone();
            return Err(ReleaseError::InUse {
                field,
                id,
                name: name.into(),
            });
        }
        // From the back, so that places stay right, and former ids go before their holder.
        let released = matches
            .into_iter()
            .rev()
            .map(|(field, place, id, _)| self.give_up(field, place, id));
        let mut released: Vec<Released> = released.collect();
        released.reverse();
        Ok(released)
    }

    /// Likewise for ranges of subordinate ids. One of those also goes with its owner's uid.
    pub fn release_subids(&mut self, wanted: &str, force: bool) -> Result<(), ReleaseError> {
        let subids = &mut self.notes.subids;
        let mut places = subids.matching(wanted);
        let first = places.first().map(|&it| &subids.held[it]);
        let first = first.ok_or_else(|| ReleaseError::UnknownRange(wanted.into()))?;
        let is_idle = |place: &usize| !subids.held[*place].is_in_force;
        if places.iter().any(is_idle) {
            places.retain(is_idle);
        } else if !force {
            return Err(ReleaseError::RangeInUse(
                first.to_string(),
                first.name.clone(),
            ));
        }
        subids.release(&places);
        Ok(())
    }

    fn give_up(&mut self, field: IdField, place: usize, id: u32) -> Released {
        let register = self.register_mut(field);
        let holder = register.edit(place);
        let name = holder.name.clone();
        let kept = Some(holder.id).filter(|&it| it != id);
        if kept.is_some() {
            holder.former_ids.retain(|&former| former != id);
        } else if let Some(former) = holder.former_ids.pop() {
            // The others stay reserved, but nothing may lead to this holder any more.
            (holder.id, holder.state, holder.stable_id) = (former, State::Left, None);
            holder.source_name = Some("".into());
        } else {
            register.remove(place);
        }
        self.notes.spent.remove(&id);
        (self.notes.sources.values_mut()).for_each(|it| _ = it.ids_mut(field).remove(&id));
        let notes = &mut self.notes;
        let released = if field == IdField::Uid {
            notes.subids.follow_release(id, kept);
            &mut notes.released_uids
        } else {
            &mut notes.released_gids
        };
        released.insert((id, name.as_str().into()));
        Released {
            field,
            id,
            name: name.into(),
        }
    }
}
