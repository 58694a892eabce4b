//! What becomes of one user, group or netgroup.

use serde::{Serialize, Serializer};
use serde_json::json;
use sup_io::text::{Packed, Text, lossy};
use sup_model::checked::SshKey;

use super::merge::Difference;

/// How many names a summary lists before it only counts them.
const MOST_NAMES: usize = 10;
/// From this many changes of one kind, the log is sparing with room.
pub const BULK: usize = 1000;

/// Of the keys that somebody gains, and of those that they lose.
pub type Fingerprints = (Vec<Text>, Vec<Text>);

pub(super) fn fingerprints(keys: &Difference<'_>) -> Option<Box<Fingerprints>> {
    let of = |lines: &[&[u8]]| {
        let prints = lines
            .iter()
            .filter_map(|it| SshKey::fingerprint(&lossy(it)));
        prints.map(Text::from).collect()
    };
    (keys.new.len() + keys.gone.len() > 0).then(|| (of(&keys.new), of(&keys.gone)).into())
}

#[derive(Default, Serialize)]
pub struct Changes {
    pub added: Vec<Change>,
    pub changed: Vec<Change>,
    pub removed: Vec<Change>,
}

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
    pub keys: Option<Box<Fingerprints>>,
    /// A key has gone, or the shell no longer lets the user in.
    pub closes_a_way_in: bool,
}

impl Change {
    pub fn keys_gained(&self) -> &[Text] {
        self.keys.as_ref().map_or(&[], |it| &it.0)
    }

    pub fn keys_lost(&self) -> &[Text] {
        self.keys.as_ref().map_or(&[], |it| &it.1)
    }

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
