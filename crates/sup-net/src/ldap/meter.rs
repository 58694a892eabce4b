//! How much one read has brought, which its quota limits.

use sup_io::quota::{Excess, Quota};

pub struct Meter {
    quota: Quota,
    bytes: usize,
    items: usize,
}

impl Meter {
    pub(super) fn new(quota: Quota) -> Self {
        let (bytes, items) = (0, 0);
        Self {
            quota,
            bytes,
            items,
        }
    }

    pub(super) fn add_bytes(&mut self, count: usize) -> Result<(), Excess> {
        self.bytes = self.bytes.saturating_add(count);
        self.quota.bytes().spend(self.bytes)
    }

    pub(super) fn add_items(&mut self, count: usize) -> Result<(), Excess> {
        self.items = self.items.saturating_add(count);
        self.quota.items().spend(self.items)
    }

    pub(super) fn add(&mut self, other: &Self) -> Result<(), Excess> {
        self.add_bytes(other.bytes)?;
        self.add_items(other.items)
    }
}
