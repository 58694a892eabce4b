//! The live generation, with which a run compares the next one.

use sup_cache::Counts;
use sup_model::generation::View;
use sup_store::{LiveCache, Store, StoreError};

pub struct Baseline {
    pub cache: LiveCache,
    pub totals: Counts,
    passwords: Option<Vec<u8>>,
    /// Its files' modes and owners are as they should be.
    pub is_served: bool,
}

impl Baseline {
    /// Sees that the cache is as it was published. `None` if there is none yet.
    pub fn verify(store: &Store) -> Result<Option<Self>, StoreError> {
        let Some(cache) = store.live()? else {
            return Ok(None);
        };
        let totals = cache.verify_unchanged()?;
        cache.rest();
        let (passwords, are_private) = store.live_passwords().unzip();
        let is_served = cache.check_access().is_ok() && are_private != Some(false);
        Ok(Some(Self {
            cache,
            totals,
            passwords,
            is_served,
        }))
    }

    /// Without reading the cache, for one that is untouched since a run checked it.
    pub fn on_record(store: &Store, needs_passwords: bool) -> Option<Self> {
        let passwords = needs_passwords.then(|| store.live_passwords()).flatten();
        let baseline = Self {
            totals: store.record().ok()??.totals,
            cache: store.served().ok()?,
            passwords: passwords.map(|(bytes, _)| bytes),
            is_served: true,
        };
        baseline.open().is_ok().then_some(baseline)
    }

    pub fn open(&self) -> Result<View<'_>, sup_cache::Error> {
        View::open(self.cache.bytes(), self.passwords.as_deref())
    }
}
