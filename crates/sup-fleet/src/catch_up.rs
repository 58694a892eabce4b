//! From a state at hand to the one that a head names. The deltas only show the way: the result counts
//! because it has the digest that the head has signed.

use sup_engine::Digest;
use sup_model::encoding::patch;
use sup_net::runtime::OnShutdown;

use crate::body;
use crate::delta::{Delta, MOST_PATCH_BYTES};
use crate::error::{Flaw, SnapshotError};
use crate::head::Head;
use crate::keys::PublicKey;
use crate::place::Place;
use crate::transport::{Ask, Download, Transport};

/// A place, and how to ask it.
#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub transport: &'a Transport,
    /// That of the snapshot.
    pub place: &'a Place,
    pub on_shutdown: OnShutdown<'a>,
}

#[derive(Debug, thiserror::Error)]
pub enum Gap {
    #[error("no delta starts from the state at hand")]
    TooFar,
    #[error("the delta at {0} is missing")]
    Missing(String),
    #[error("the delta at {0} {1}")]
    Flawed(String, Flaw),
    #[error("the delta at {0} is not the one that the head names. Check any cache or mirror")]
    Another(String),
    #[error("the deltas do not lead from this host's copy to the state that the head names")]
    Astray,
    #[error(transparent)]
    OutOfReach(#[from] SnapshotError),
}

impl Route<'_> {
    pub fn get(&self, place: &Place, ask: Ask<'_>) -> Result<Download, SnapshotError> {
        self.transport.get(place, ask, self.on_shutdown)
    }

    /// `plain` is the encoded directory that has this `state`.
    pub fn catch_up(
        &self,
        (plain, state): (Vec<u8>, Digest),
        head: &Head,
        trusted: &[PublicKey],
    ) -> Result<Vec<u8>, Gap> {
        let (mut wanted, mut numbers) = (head.header.body_digest, head.delta_numbers());
        let (mut patches, mut room) = (Vec::new(), MOST_PATCH_BYTES);
        while wanted != state {
            let place = self.place.delta(numbers.next().ok_or(Gap::TooFar)?);
            let Download::Found { bytes, .. } = self.get(&place, Ask::Whole)? else {
                return Err(Gap::Missing(place.to_string()));
            };
            let delta = Delta::open(&bytes, trusted);
            let delta = delta.map_err(|flaw| Gap::Flawed(place.to_string(), flaw))?;
            if delta.result != wanted {
                return Err(Gap::Another(place.to_string()));
            }
            room = room.checked_sub(delta.patch.len()).ok_or(Gap::TooFar)?;
            wanted = delta.base;
            patches.insert(0, delta.patch);
        }
        let result = patch::apply(plain, &patches);
        (result.filter(|it| body::state_of(it) == head.header.body_digest)).ok_or(Gap::Astray)
    }
}
