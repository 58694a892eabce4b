//! `max_records`, which every source has.

use sup_io::quota::Quota;

use crate::error::ConfigError;
use crate::lazy::Lazy;

keys! {
    pub struct QuotaKeys {
        /// The most records in one list or map. Other [limits](limits.md) follow from this one.
        max_records: Lazy<u32> = 2_000_000,
    }
}

impl QuotaKeys {
    pub fn get(&self) -> Result<Quota, ConfigError> {
        match self.max_records.get()? {
            0 => Err(self.max_records.invalid("must be above zero")),
            records => Ok(Quota::new(records)),
        }
    }
}
