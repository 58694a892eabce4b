//! What a backup holds. It is read out of the state value by value, so nothing comes along unseen.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sup_io::text::counted;
use sup_model::overrides::Overrides;
use sup_policy::ledger::Export;
use sup_scim::server::Dump;
use sup_store::Key;
use sup_targets::command;

/// The others are about one machine's files and processes, or the next sync makes them again.
pub const ENTRIES: [Key; 8] = [
    Key::GuardWindow,
    Key::MarkerDistrust,
    Key::NodeKeys,
    Key::Publisher,
    Key::SerialFloor,
    Key::Slurm,
    Key::TextNetgroup,
    Key::Waldur,
];

/// Times are seconds since 1970.
#[derive(Default, Serialize, Deserialize)]
pub struct Backup {
    pub taken_at: i64,
    pub host: String,
    pub generation: u64,
    pub ledger: Option<Export>,
    /// This host's own. A node gets its publisher's with the next sync.
    pub overrides: Overrides,
    pub entries: BTreeMap<String, Value>,
    pub pushed: Option<Dump>,
    /// Oldest first.
    pub log: Vec<String>,
    pub hold: Option<Hold>,
    /// For the guard to compare with. Password hashes are in another file, which is left out.
    pub cache: Option<Bytes>,
    /// The guard's list of those whose return it does not weigh.
    pub excused: Option<Value>,
    /// Whom `[target.command]` knows, and the events that wait for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<command::Record>,
}

#[derive(Serialize, Deserialize)]
pub struct Hold {
    pub since: i64,
    /// The one that the rollback restored.
    pub cache: Option<Bytes>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Bytes(pub Vec<u8>);

impl From<Bytes> for String {
    fn from(bytes: Bytes) -> Self {
        BASE64_STANDARD.encode(bytes.0)
    }
}

impl TryFrom<String> for Bytes {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

impl Backup {
    pub fn entry(&self, key: Key) -> Option<&Value> {
        self.entries.get(key.name())
    }

    /// In words. It is empty for a host on which nothing has happened.
    pub fn parts(&self) -> Vec<String> {
        let named = [
            (self.ledger.is_some(), "the ledger"),
            (self.pushed.is_some(), "the pushed records"),
            (self.entry(Key::Slurm).is_some(), "what is SUP's in Slurm"),
            (
                self.entry(Key::Publisher).is_some(),
                "the publisher's serial",
            ),
            (self.entry(Key::NodeKeys).is_some(), "the nodes' keys"),
            (self.entry(Key::SerialFloor).is_some(), "the node's serial"),
            (self.command.is_some(), "the events of [target.command]"),
            (self.hold.is_some(), "the hold of a rollback"),
            (!self.log.is_empty(), "the log"),
        ];
        let overrides = ["lock", "grant"].into_iter().filter_map(|noun| {
            let alike = self.overrides.iter().filter(|it| it.effect.noun() == noun);
            let count = alike.count();
            (count > 0).then(|| counted(count, noun))
        });
        let named = named.into_iter().filter(|it| it.0).map(|it| it.1.into());
        named.chain(overrides).collect()
    }
}
