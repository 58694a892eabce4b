//! Digests of records.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;

/// SipHash, since people choose some of their record, and must not be able to hide a change in the
/// rest. They could make two digests alike, so each is only compared with an earlier one of its own
/// record. Another release may give other digests, which costs one whole admission.
pub(super) fn digest(value: impl Hash) -> u64 {
    let mut hasher = Gathering {
        inner: DefaultHasher::new(),
        bytes: [0; ROOM],
        length: 0,
    };
    value.hash(&mut hasher);
    hasher.finish()
}

const ROOM: usize = 256;

/// A record is many small fields, and SipHash takes longer over each write than over its bytes.
struct Gathering {
    inner: DefaultHasher,
    bytes: [u8; ROOM],
    length: usize,
}

impl Gathering {
    #[cold]
    fn pass_on(&mut self, more: &[u8]) {
        self.inner.write(&self.bytes[..mem::take(&mut self.length)]);
        self.inner.write(more);
    }
}

impl Hasher for Gathering {
    #[inline(always)]
    fn write(&mut self, more: &[u8]) {
        match self.bytes.get_mut(self.length..self.length + more.len()) {
            Some(room) => {
                room.copy_from_slice(more);
                self.length += more.len();
            }
            None => self.pass_on(more),
        }
    }

    fn finish(&self) -> u64 {
        let mut inner = self.inner.clone();
        inner.write(&self.bytes[..self.length]);
        inner.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gathering_loses_no_byte_at_any_length() {
        for length in 0..3 * ROOM {
            let value = (7_u8, "a".repeat(length), "b".repeat(length / 2), 9_u64);
            let mut plain = DefaultHasher::new();
            value.hash(&mut plain);
            assert_eq!(digest(&value), plain.finish());
        }
    }
}
