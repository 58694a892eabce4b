//! What a node takes from a snapshot whether or not it applies the directory.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sup_model::encoding::{Bulletin, Contents};
use sup_model::overrides::{Effect, Override, Overrides};
use sup_store::Store;

use super::kept::Kept;
use crate::losses::revocations;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Heard {
    pub bulletin: Bulletin,
    /// Those that the publisher has lifted or that will run out, and that stay until its directory is
    /// applied here. With the node's older one, the lift would bring back a disabled account or a stolen key.
    pub outstaying: Overrides,
}

impl Heard {
    pub fn of(contents: &Contents, store: &Store) -> Self {
        let (standing, parked) = (store.overrides(), contents.bulletin.parked_uids());
        let lifted = standing.iter().flat_map(Overrides::iter);
        let lifted = lifted.filter(|it| it.is_inherited && !it.effect.is_grant());
        let timed = contents.bulletin.overrides.iter();
        let timed = timed.filter(|it| it.effect.is_lock() && it.until.is_some());
        let lifted = Vec::from_iter(lifted.filter(|it| !parked.contains(&it.uid)).chain(timed));
        let losers = match lifted.is_empty() {
            true => BTreeSet::new(),
            false => losers(contents, store).unwrap_or_default(),
        };
        let outstaying = (lifted.into_iter()).filter(|it| it.uids().any(|it| losers.contains(&it)));
        let outstaying = outstaying.map(|it| Override {
            effect: match it.effect {
                Effect::Disabled => Effect::Disabled,
                _ => Effect::Lock { ends_work: false },
            },
            until: None,
            ..it.clone()
        });
        Self {
            bulletin: contents.bulletin.clone(),
            outstaying: outstaying.collect(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.bulletin.is_empty() && self.outstaying.is_empty()
    }

    /// Once its directory is applied.
    pub fn settled(&self) -> Self {
        Self {
            bulletin: self.bulletin.clone(),
            outstaying: Overrides::default(),
        }
    }
}

/// The uids that have more in the live generation's directory than in `next`.
fn losers(next: &Contents, store: &Store) -> Option<BTreeSet<u32>> {
    let own = Kept::contents_in(&store.accepted_folder())?.directory;
    let names = revocations(&own, &next.directory, sup_engine::now()).into_keys();
    Some(BTreeSet::from_iter(
        names.filter_map(|it| Some(own.user(it)?.uid.get())),
    ))
}
