//! How the shadow map ended in the last read. A reply without a length that is cut at the end of a
//! line looks whole. From any other map such a cut only takes away, but here it ends expiries.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};
use sup_io::text;
use sup_model::records::RawUser;

use crate::maps::from_last;

const REMEMBERED: usize = 16;

/// Hashes of the names of its last users, with the very last first.
#[derive(Default, Serialize, Deserialize)]
pub struct ShadowEnding(Vec<u64>);

impl ShadowEnding {
    pub fn of(map: &str) -> Self {
        Self(names_from_last(map).take(REMEMBERED).collect())
    }

    pub fn from_bookmark(bookmark: Option<&str>) -> Self {
        let ending = bookmark.and_then(|it| serde_json::from_str(it).ok());
        ending.unwrap_or_default()
    }

    pub fn bookmark(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    /// Whether `map` lacks the last of them who is still among `users`.
    pub fn stops_early(&self, map: &str, users: &[RawUser]) -> bool {
        let names = users.iter().map(|it| hash(&it.name));
        let remaining = HashSet::from_iter(names.filter(|it| self.0.contains(it)));
        let last = self.0.iter().find(|it| remaining.contains(it));
        last.is_some_and(|last| names_from_last(map).all(|it| it != *last))
    }
}

fn names_from_last(map: &str) -> impl Iterator<Item = u64> {
    let lines = from_last(map).flat_map(text::content_lines);
    lines
        .filter_map(|(_, line)| line.split(':').next())
        .map(hash)
}

fn hash(name: &str) -> u64 {
    FixedState::default().hash_one(name)
}

#[cfg(test)]
mod tests {
    use sup_model::origin::Origin;

    use super::*;

    fn stops_early(before: &str, after: &str, passwd: &[&str]) -> bool {
        let users = Vec::from_iter(
            passwd
                .iter()
                .map(|it| RawUser::new(Origin::Snapshot, (*it).into())),
        );
        let bookmark = ShadowEnding::of(before).bookmark();
        ShadowEnding::from_bookmark(bookmark.as_deref()).stops_early(after, &users)
    }

    #[test]
    fn every_cut_at_the_end_of_a_line_shows() {
        let lines = Vec::from_iter((0..40).map(|it| format!("u{it}:*:::::::\r\n")));
        let whole = lines.concat() + "# end\n";
        for kept in 0..40 {
            assert!(
                stops_early(&whole, &lines[..kept].concat(), &["u0", "u39"]),
                "{kept}"
            );
        }
    }

    #[test]
    fn a_new_order_a_newcomer_and_the_last_users_departure_are_no_cut() {
        let before = "a:\nb:\nc:\n";
        assert!(!stops_early(
            before,
            "c:\na:\nb:\nd:\n",
            &["a", "b", "c", "d"]
        ));
        assert!(!stops_early(before, "a:\nb:\n", &["a", "b"]));
        assert!(stops_early(before, "a:\n", &["a", "b"]));
    }
}
