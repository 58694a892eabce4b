//! What a publisher remembers of each node that it has believed.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sup_io::failure::Failure;
use sup_model::checked::HostList;
use sup_store::{Key, Store, Writer};

use super::node_name::NodeName;

pub type NodeKeys = BTreeMap<NodeName, Known>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Known {
    /// Its fingerprint.
    pub key: String,
    /// Of its latest receipt, so that an earlier one cannot be put back.
    pub time_ms: i64,
    /// Then any key is taken, and what this one has signed so far is passed over.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_forgotten: bool,
}

pub fn load(store: &Store) -> Result<NodeKeys, Failure> {
    (store.get(Key::NodeKeys)).map_err(|error| match error.is_damaged_entry() {
        true => Failure::fatal(format!(
            "{error}, so no node's key is known. Restore the last backup or, to take every key on \
             trust anew, {}",
            error.how_to_reset(Key::NodeKeys)
        )),
        false => error.into(),
    })
}

/// In one write. What another command has changed since `before` stands.
pub fn save(before: &NodeKeys, after: &NodeKeys, store: &Store) -> Result<(), Failure> {
    let writer = store.writer()?;
    let _lock = writer.lock_briefly()?;
    let mut stored = load(store)?;
    for (node, known) in after {
        if stored.get(node) == before.get(node) {
            stored.insert(node.clone(), known.clone());
        }
    }
    Ok(writer.set(Key::NodeKeys, &stored)?)
}

/// Gives those of `nodes` that were known.
pub fn forget(nodes: &HostList, store: &Store, writer: &Writer) -> Result<Vec<NodeName>, Failure> {
    let _lock = writer.lock_briefly()?;
    let (mut stored, mut forgotten) = (load(store)?, Vec::new());
    for (node, known) in &mut stored {
        if !known.is_forgotten && nodes.has(node.as_str()) {
            known.is_forgotten = true;
            known.time_ms = known.time_ms.max(Timestamp::now().as_millisecond());
            forgotten.push(node.clone());
        }
    }
    writer.set(Key::NodeKeys, &stored)?;
    Ok(forgotten)
}
