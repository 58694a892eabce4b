//! People whom `[access]` lists by name.

use foldhash::HashMap;
use sup_model::checked::fold_case;
use sup_model::directory::{Directory, UserIndex};

/// Each name as it was written, by its folded form.
#[derive(Default)]
pub struct People(HashMap<String, String>);

impl People {
    pub fn new(names: Vec<String>) -> Self {
        let pairs = names.into_iter().map(|it| (fold_case(&it).into(), it));
        Self(pairs.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(&*fold_case(name))
    }

    /// Their places, and the names that are nobody's. Both ascend.
    pub fn among(&self, directory: &Directory) -> (Vec<UserIndex>, Vec<&str>) {
        let names = self.0.iter().map(|(folded, name)| (&**folded, &**name));
        let mut unknown = HashMap::from_iter(names);
        let mut places = Vec::new();
        for (user, place) in directory.users.iter().zip(0..) {
            if unknown.is_empty() {
                break;
            }
            let name = fold_case(user.name.as_str());
            places.extend(unknown.remove(&*name).map(|_| place));
        }
        let mut unknown = Vec::from_iter(unknown.into_values());
        unknown.sort_unstable();
        (places, unknown)
    }
}
