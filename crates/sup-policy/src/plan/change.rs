//! What becomes of one user, group or netgroup.

use serde::{Serialize, Serializer};
use serde_json::json;
use sup_io::text::{Packed, Text};

/// How many names a summary lists before it only counts them.
const MOST_NAMES: usize = 10;

#[derive(Default)]
pub struct Change {
    pub name: Text,
    /// The uid or gid. A netgroup has none.
    pub id: Option<u32>,
    /// The name before a rename, under which the log finds the change too.
    pub former_name: Option<Box<str>>,
    /// For people. A group's members are not among them.
    pub details: Vec<String>,
    pub members_gained: Packed,
    pub members_lost: Packed,
    /// A user's grant, if it is higher than before.
    pub raised_to: Option<&'static str>,
    pub keys_gained: usize,
    /// A key has gone, or the shell no longer lets the user in.
    pub closes_a_way_in: bool,
}

impl Change {
    /// The details and the members, short enough for one line.
    pub fn summary(&self) -> Vec<String> {
        let mut summary = self.details.clone();
        summary.extend(name_list("gains", &self.members_gained));
        summary.extend(name_list("loses", &self.members_lost));
        summary
    }
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({ "name": self.name, "id": self.id, "details": self.summary() }).serialize(serializer)
    }
}

fn name_list(verb: &str, names: &Packed) -> Option<String> {
    match names.iter().count() {
        0 => None,
        1..=MOST_NAMES => Some(format!("{verb} {}", Vec::from_iter(names.iter()).join(" "))),
        many => Some(format!("{verb} {many} members")),
    }
}
