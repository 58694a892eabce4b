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

    fn give_up(&mut self, field: IdField, place: usize, id: u32) -> Released {
        let register = self.register_mut(field);
        let holder = register.edit(place);
        let name = holder.name.clone();
        if holder.id != id {
            holder.former_ids.retain(|&former| former != id);
        } else if let Some(former) = holder.former_ids.pop() {
            // The others stay reserved, but nothing may lead to this holder any more.
            (holder.id, holder.state, holder.stable_id) = (former, State::Left, None);
            holder.source_name = Some("".into());
        } else {
            register.remove(place);
        }
        self.notes.spent.remove(&id);
        let notes = &mut self.notes;
        let released = if field == IdField::Uid {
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
