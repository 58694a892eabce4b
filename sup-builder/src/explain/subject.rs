//! Who is asked about.

use std::collections::BTreeSet;

use sup_model::checked::fold_case;
use sup_model::findings::IdField;
use sup_policy::accounts::Accounts;
use sup_policy::ledger::Book;

/// A user or a group, with the names that it goes by here and in the source.
pub struct Subject {
    pub field: IdField,
    pub name: String,
    pub aliases: BTreeSet<String>,
}

impl Subject {
    pub fn new(field: IdField, name: &str, books: [&Book; 2], rules: Option<&Accounts>) -> Self {
        let published = rules.map(|it| match field {
            IdField::Uid => it.spelling.published(name),
            IdField::Gid => it.group_name(name),
        });
        let holders = books
            .into_iter()
            .flat_map(|book| book.register(field).iter());
        let holders = holders.filter(|it| it.state.holds_name() && it.is_called(name));
        let names = holders
            .flat_map(|it| [&it.name, it.name_in_source()])
            .chain([name])
            .chain(published.as_deref());
        Self {
            field,
            name: name.into(),
            aliases: names.map(|it| fold_case(it).into()).collect(),
        }
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.aliases.contains(&*fold_case(name))
    }
}
