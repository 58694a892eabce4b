//! What became of a former name. Only the log remembers that.

use sup_model::checked::fold_case;
use sup_model::findings::IdField;
use sup_policy::audit::Entry;
use sup_store::Store;

pub struct Renamed {
    /// Their latest name.
    pub to: String,
    /// When they gave up the one that is asked about.
    pub time: String,
}

/// The renames in the log, oldest first.
pub struct Renames(Vec<Entry>);

impl Renames {
    pub fn read(store: &Store) -> Self {
        let lines = store
            .log_lines()
            .into_iter()
            .flatten()
            .map_while(Result::ok);
        let renames =
            lines.filter(|it| str::from_utf8(it).is_ok_and(|it| it.contains("\"former_name\"")));
        Self(
            renames
                .filter_map(|it| serde_json::from_slice(&it).ok())
                .collect(),
        )
    }

    /// Of the last who gave that name up, unless they have it again.
    pub fn of(&self, field: IdField, name: &str) -> Option<Renamed> {
        let all = self
            .0
            .iter()
            .filter_map(|it| it.rename(field.holder_noun()));
        let mut newest_first = all.rev();
        let mut again = newest_first.clone();
        let given_up = newest_first.find(|it| fold_case(it.from) == fold_case(name))?;
        let latest = again.find(|it| it.id == given_up.id)?;
        (latest.to != name).then(|| Renamed {
            to: latest.to.into(),
            time: given_up.time.into(),
        })
    }
}
