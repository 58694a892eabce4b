//! How far an OpenLDAP server has come. A replica that lags would give back what was taken away.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct Position {
    pub peer: String,
    /// The values of `contextCSN`, by the `entryUUID` of their suffix, which replicas share.
    pub suffixes: BTreeMap<String, BTreeSet<String>>,
}

impl Position {
    pub fn of(peer: &str) -> Self {
        let peer = peer.into();
        Self {
            peer,
            ..Self::default()
        }
    }

    pub fn from_bookmark(bookmark: &str) -> Option<Self> {
        serde_json::from_str(bookmark).ok()
    }

    pub fn bookmark(&self) -> Option<String> {
        serde_json::to_string(self)
            .ok()
            .filter(|_| !self.suffixes.is_empty())
    }

    /// A server is never behind itself: it goes back after a crash or a restore, and is still right.
    pub fn is_behind(&self, earlier: &Self) -> bool {
        let lacks_some = |(suffix, seen): (&String, &BTreeSet<String>)| {
            let Some(own) = self.suffixes.get(suffix) else {
                return false;
            };
            let has = |seen: &String| {
                own.iter()
                    .any(|it| writer(it) == writer(seen) && it >= seen)
            };
            !seen.iter().all(has)
        };
        self.peer != earlier.peer && earlier.suffixes.iter().any(lacks_some)
    }
}

/// A CSN is `time#count#server#modification`, so those of one server sort as text.
pub fn writer(csn: &str) -> Option<&str> {
    csn.split('#').nth(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(peer: &str, suffix: &str, times: &[u32]) -> Position {
        let numbers = times
            .iter()
            .zip(1..)
            .map(|(time, id)| format!("{time}Z#0#{id}#0"));
        Position {
            peer: peer.into(),
            suffixes: [(suffix.into(), numbers.collect())].into(),
        }
    }

    #[test]
    fn a_replica_is_behind_if_it_lacks_a_write_of_any_server() {
        let is_behind = |it: Position| it.is_behind(&at("a", "s", &[5, 3]));
        assert!(is_behind(at("b", "s", &[4, 9])) && is_behind(at("b", "s", &[9])));
        assert!(!is_behind(at("b", "s", &[5, 3])) && !is_behind(at("b", "s", &[6, 3, 1])));
        assert!(!is_behind(at("a", "s", &[1, 1])) && !is_behind(at("b", "other", &[1, 1])));
    }
}
