//! How each map ended in the last read. A reply without a length that is cut at the end of a line
//! looks whole, but it lacks the record that came last.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};
use sup_io::text;
use sup_model::map_format::Map;

const REMEMBERED: usize = 16;

/// For each map, hashes of the names of its last records, with the very last first.
#[derive(Default, Serialize, Deserialize)]
pub struct Endings(BTreeMap<String, Vec<u64>>);

impl Endings {
    pub fn from_bookmark(bookmark: Option<&str>) -> Self {
        let endings = bookmark.and_then(|it| serde_json::from_str(it).ok());
        endings.unwrap_or_default()
    }

    pub fn bookmark(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    pub fn note(&mut self, map: Map, text: &str) {
        let ending = names_from_last(text).take(REMEMBERED).collect();
        self.0.insert(map.name().into(), ending);
    }

    /// Whether `text` could be the beginning of the map as it was noted.
    pub fn stops_early(&self, map: Map, text: &str) -> bool {
        let Some(ending @ [former_last, ..]) = self.0.get(map.name()).map(Vec::as_slice) else {
            return false;
        };
        let present = HashSet::from_iter(names_from_last(text).filter(|it| ending.contains(it)));
        let Some(last) = names_from_last(text).next() else {
            return true;
        };
        let may_stop_before_them = present.is_empty() && ending.len() == REMEMBERED;
        !present.contains(former_last) && (present.contains(&last) || may_stop_before_them)
    }
}

fn names_from_last(text: &str) -> impl Iterator<Item = u64> {
    let lines = text.rsplit(['\n', '\r']).flat_map(text::content_lines);
    let names = lines.filter_map(|(_, line)| line.split([':', ' ', '\t']).next());
    names.map(|name| FixedState::default().hash_one(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stops_early(before: &str, after: &str) -> bool {
        let mut endings = Endings::default();
        endings.note(Map::Group, before);
        Endings::from_bookmark(endings.bookmark().as_deref()).stops_early(Map::Group, after)
    }

    #[test]
    fn every_cut_at_the_end_of_a_line_shows() {
        let lines = Vec::from_iter((0..40).map(|it| format!("g{it}:x:{it}:\r\n")));
        let whole = lines.concat() + "# end\n";
        for kept in 0..40 {
            assert!(stops_early(&whole, &lines[..kept].concat()), "{kept}");
        }
    }

    #[test]
    fn other_changes_are_no_cut() {
        for after in [
            "b:\nc:new\n",
            "c:\na:\nb:\n",
            "a:\nb:\nc:\nd:\n",
            "a:\nb:\nd:\n",
            "z:\n",
        ] {
            assert!(!stops_early("a:\nb:\nc:\n", after), "{after}");
        }
    }
}
