//! `[source] max_records`: how much one read of a source may bring. It stops a source that has no
//! end, or that packs a great deal into a few bytes.

use std::cell::Cell;

const ITEMS_PER_RECORD: u64 = 10;
const BYTES_PER_RECORD: u64 = 4096;
/// A server that filters after paging may send empty pages, but not this many in a row.
pub const MOST_EMPTY_PAGES: usize = 1000;

#[derive(Clone, Copy)]
pub struct Quota {
    records: u64,
}

/// Completes "it has …".
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("more than {most} {what}. If that is to be expected, raise [source] max_records")]
pub struct Excess {
    most: u64,
    what: &'static str,
}

/// A running total that has a limit.
pub struct Allowance {
    spent: Cell<u64>,
    limit: Excess,
}

impl Quota {
    /// For what this host has made itself, or has accepted before.
    pub const AMPLE: Self = Self {
        records: u32::MAX as u64,
    };

    pub fn new(records: u32) -> Self {
        let records = records.into();
        Self { records }
    }

    /// For the whole of one list or map.
    pub fn check_records(self, count: usize) -> Result<(), Excess> {
        Allowance::new(self.records, "records").spend(count)
    }

    /// For what records list, over a whole read.
    pub fn items(self) -> Allowance {
        Allowance::new(self.records * ITEMS_PER_RECORD, "members and keys in all")
    }

    /// For what a whole read brings, once unpacked.
    pub fn bytes(self) -> Allowance {
        Allowance::new(self.records * BYTES_PER_RECORD, "bytes in all")
    }
}

impl Allowance {
    fn new(most: u64, what: &'static str) -> Self {
        let (spent, limit) = (Cell::new(0), Excess { most, what });
        Self { spent, limit }
    }

    pub fn spend(&self, count: usize) -> Result<(), Excess> {
        self.spent
            .set(self.spent.get().saturating_add(count as u64));
        if self.spent.get() > self.limit.most {
            return Err(self.limit);
        }
        Ok(())
    }
}
