//! What a node remembers of the last snapshot that it applied.

use serde::{Deserialize, Serialize};
use sup_engine::Digest;
use sup_model::checked::Moment;
use sup_model::findings::Finding;
use sup_model::stamp::Stamp;
use sup_store::{Key, Store, StoreError, Writer};

use super::delivery::Delivery;
use super::kept::Kept;
use super::seen::Seen;
use crate::header::Signature;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Applied {
    pub stamp: Stamp,
    pub signature: Signature,
    pub place: String,
    pub state: Option<Digest>,
    #[serde(default)]
    pub seen: Seen,
    /// The cluster's `[access]` and `[node]`, as TOML.
    pub defaults: String,
    pub basis: Basis,
}

/// What the cache was made from besides the snapshot, and what came of it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    day: i32,
    #[serde(default)]
    second_of_day: u32,
    /// While it stays the same, the cache would come out the same.
    pub fingerprint: Digest,
    /// Kept as text, so that this outlives a release with other findings.
    findings: Option<String>,
}

impl Basis {
    pub fn new(made_at: Moment, fingerprint: Digest, findings: &[Finding]) -> Self {
        let findings = Vec::from_iter(findings.iter().map(|it| (it.kind, &it.name, &it.problem)));
        Self {
            day: made_at.day(),
            second_of_day: made_at.second_of_day(),
            fingerprint,
            findings: serde_json::to_string(&findings).ok(),
        }
    }

    pub fn made_at(&self) -> Option<Moment> {
        Moment::of_day(self.day.into())?.with_second_of_day(self.second_of_day)
    }

    pub fn findings(&self) -> Option<Vec<Finding>> {
        let findings: Vec<(_, String, _)> = serde_json::from_str(self.findings.as_ref()?).ok()?;
        Some(
            findings
                .into_iter()
                .map(|(kind, name, problem)| Finding::new(kind, &name, problem))
                .collect(),
        )
    }
}

/// Of the snapshot that the cache was made from. The digest is the publisher's for that serial, and is
/// unknown only if an earlier release has applied it.
pub fn applied_state(store: &Store) -> Option<(Stamp, Option<Digest>)> {
    Applied::load(store).map(|it| (it.stamp, it.state))
}

impl Applied {
    /// Whether that has the same directory, as one has that was only signed again.
    pub fn is_like(&self, delivery: &Delivery) -> bool {
        self.signature == delivery.header.signature
            || self.state.is_some() && self.state == delivery.state
    }

    pub fn load(store: &Store) -> Option<Self> {
        store.get(Key::AppliedSnapshot).ok()?
    }

    /// The copy first, so that the entry never vouches for one that is not there.
    pub fn keep(
        delivery: &Delivery,
        defaults: &str,
        basis: Basis,
        writer: &Writer,
    ) -> Result<(), StoreError> {
        let applied = Some(Self {
            stamp: delivery.header.stamp.clone(),
            signature: delivery.header.signature.clone(),
            place: delivery.place.clone(),
            state: delivery.state,
            seen: delivery.seen.clone(),
            defaults: defaults.into(),
            basis,
        });
        (delivery.arrival.iter()).try_for_each(|it| Kept::write(&delivery.header, it, writer))?;
        writer.set(Key::AppliedSnapshot, &applied)
    }
}
