//! What a snapshot tells of the ledger, so that a restored one can find the people who came since.
//! A name is not enough for that: SUP may have made it up, and it may have changed.

use std::cmp::Reverse;

use sup_model::lineage::RecentId;

use super::book::{Book, Holder};

/// Begins a stable id that is only a fingerprint, until a record is found by it. No source spells one so.
const PREFIX: &str = "snapshot#";

/// Of a stable id or, without one, of a name in the source. It is FNV-1a, which no release may change.
pub fn fingerprint(identity: &str) -> u64 {
    (identity.bytes()).fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

impl Holder {
    /// `None` where their name is all there is to know them by.
    pub(super) fn fingerprint(&self) -> Option<u64> {
        let identity = self.stable_id.as_deref().or(self.source_name.as_deref());
        self.awaited_fingerprint().or(identity.map(fingerprint))
    }

    /// Of one who was learnt from a snapshot, and has not been met in the source since.
    pub fn awaited_fingerprint(&self) -> Option<u64> {
        u64::from_str_radix(self.stable_id.as_deref()?.strip_prefix(PREFIX)?, 16).ok()
    }

    pub(super) fn await_fingerprint(&mut self, fingerprint: u64) {
        self.stable_id = Some(format!("{PREFIX}{fingerprint:016x}").into());
    }
}

impl Book {
    /// Of the holders whose id or name is SUP's work, those who last came or went.
    pub fn recent_ids(&self) -> Vec<RecentId> {
        let own = (self.holders()).filter(|(_, it)| it.is_assigned || it.source_name.is_some());
        let mut own = Vec::from_iter(own);
        if own.len() > RecentId::MOST {
            own.select_nth_unstable_by_key(RecentId::MOST, |(field, it)| {
                Reverse((it.since, it.id, *field))
            });
            own.truncate(RecentId::MOST);
        }
        let mut recent = Vec::from_iter(own.into_iter().map(|(field, holder)| RecentId {
            field,
            id: holder.id,
            fingerprint: holder.fingerprint(),
        }));
        recent.sort_unstable();
        recent
    }
}

#[cfg(test)]
mod tests {
    use super::super::book::State;
    use super::*;

    #[test]
    fn a_fingerprint_is_fnv_1a() {
        assert_eq!(fingerprint("foobar"), 0x8594_4171_f739_67e8);
    }

    #[test]
    fn the_latest_to_come_or_go_are_listed() {
        let mut book = Book::default();
        for id in (1..).take(RecentId::MOST + 2) {
            book.users.add(Holder {
                is_assigned: true,
                ..Holder::new(id, "name", State::Left, (id == 1).into())
            });
        }
        let recent = book.recent_ids();
        assert_eq!(recent.len(), RecentId::MOST);
        assert_eq!([recent[0].id, recent[1].id], [1, 4]);
    }
}
