//! What became of a former name. Only the log remembers who had it.

use sup_model::findings::IdField;
use sup_policy::audit::{Entry, Rename};
use sup_store::Store;

use super::subject::is_same;

pub struct Renamed {
    /// Their latest name.
    pub to: String,
    /// When they gave up the one that is asked about.
    pub time: String,
}

/// The renames and removals in the log, oldest first. A rename that costs somebody their access
/// shows there as a removal.
pub struct Renames(Vec<Entry>);

impl Renames {
    pub fn read(store: &Store) -> Self {
        let lines = store
            .log_lines()
            .into_iter()
            .flatten()
            .map_while(Result::ok);
        let is_of_use =
            |line: &str| line.contains("\"former_name\"") || line.contains("\"removed\"");
        let lines = lines.filter(|it| str::from_utf8(it).is_ok_and(is_of_use));
        let entries = lines.filter_map(|it| serde_json::from_slice(&it).ok());
        Self(entries.flat_map(Entry::unfold).collect())
    }

    fn newest_first(&self, field: IdField) -> impl Iterator<Item = Rename<'_>> {
        (self.0.iter().rev()).filter_map(move |it| it.rename(field.holder_noun()))
    }

    /// Of the last who gave that name up, unless they have it again. `name_of` tells what the holder
    /// of an id is called now, if that is known.
    pub fn of(
        &self,
        field: IdField,
        name: &str,
        name_of: impl Fn(u32) -> Option<String>,
    ) -> Option<Renamed> {
        let given_up = (self.newest_first(field)).find(|it| is_same(it.from, name))?;
        let latest = self.newest_first(field).find(|it| it.id == given_up.id)?;
        let to = given_up.id.and_then(name_of);
        let to = to.or_else(|| given_up.to.map(|_| latest.to.unwrap_or(latest.from).into()))?;
        (to != name && to != given_up.from).then(|| Renamed {
            to,
            time: given_up.time.into(),
        })
    }

    pub fn former_names(&self, uid: u32) -> impl Iterator<Item = &str> {
        let theirs = (self.newest_first(IdField::Uid)).filter(move |it| it.id == Some(uid));
        theirs.map(|it| it.from)
    }
}
