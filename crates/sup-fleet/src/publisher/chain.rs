//! What a publisher remembers of its last head and its deltas.

use serde::{Deserialize, Serialize};
use sup_engine::Digest;
use sup_model::stamp::Stamp;

use crate::body;
use crate::delta::MOST_PATCH_BYTES;
use crate::head::{DELTA_NAMES, Head};
use crate::header::Header;
use crate::keys::SigningKey;

const LEAST_ROOM: usize = 64 << 10;

/// The last signing. It is noted before the upload, so nodes may not have it yet.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Newest {
    pub stamp: Stamp,
    /// The serial that first had this state. Signing again does not move it.
    pub changed: u64,
    pub state: Digest,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    pub newest: Newest,
    /// Of the next delta.
    number: u8,
    /// The oldest first.
    links: Vec<Link>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Link {
    /// The serial that first had its base.
    from: u64,
    patch_bytes: usize,
}

/// For all patches together. Beyond that, a node does as well with the snapshot.
pub fn room_for_patches(plain: &[u8]) -> usize {
    (plain.len() / 8).clamp(LEAST_ROOM, MOST_PATCH_BYTES)
}

impl Chain {
    /// One without deltas. It goes on with the names of the `earlier`, of which caches may have copies.
    pub fn new(stamp: Stamp, state: Digest, earlier: Option<&Self>) -> Self {
        Self {
            newest: Newest {
                changed: stamp.serial,
                stamp,
                state,
            },
            number: earlier.map_or(0, Self::next_number),
            links: Vec::new(),
        }
    }

    pub fn next_number(&self) -> u8 {
        self.number % DELTA_NAMES
    }

    pub fn signed_again(mut self, stamp: Stamp) -> Self {
        self.newest.stamp = stamp;
        self
    }

    /// Once the delta with the next number is in place. One name stays free for the one after it.
    pub fn extended(
        mut self,
        stamp: Stamp,
        state: Digest,
        patch_bytes: usize,
        room: usize,
    ) -> Self {
        let from = self.newest.changed;
        self.links.push(Link { from, patch_bytes });
        while self.links.len() >= DELTA_NAMES.into()
            || self.links.iter().map(|it| it.patch_bytes).sum::<usize>() > room
        {
            self.links.remove(0);
        }
        Self {
            number: (self.next_number() + 1) % DELTA_NAMES,
            links: self.links,
            ..Self::new(stamp, state, None)
        }
    }

    /// `plain` is the encoded directory that has its state.
    pub fn head(&self, plain: &[u8], key: &SigningKey) -> Head {
        let Newest {
            stamp,
            changed,
            state,
        } = self.newest.clone();
        Head {
            header: Header::sign_digest(stamp, state, body::stored_len(plain), key),
            changed,
            oldest: self.links.first().map_or(changed, |it| it.from),
            newest: (self.next_number() + DELTA_NAMES - 1) % DELTA_NAMES,
            deltas: u8::try_from(self.links.len()).unwrap_or(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_bounded_in_links_and_in_bytes_and_signing_again_is_no_change() {
        let (key, _) = SigningKey::generate().unwrap();
        let stamp = |serial| Stamp {
            serial,
            ..Stamp::default()
        };
        let extend = |it: Chain, serial| it.extended(stamp(serial), Digest::default(), 10, 1000);
        let shape = |it: &Chain| {
            let head = it.head(b"plain", &key);
            (head.changed, head.oldest, head.newest, head.deltas)
        };
        let first = Chain::new(stamp(1), Digest::default(), None);
        assert_eq!(shape(&extend(first.clone(), 2)), (2, 1, 0, 1));
        let long = (2..=101).fold(first, extend).signed_again(stamp(102));
        assert_eq!(shape(&long), (101, 38, 35, 63));
        let heavy = long.extended(stamp(103), Digest::default(), 985, 1000);
        assert_eq!(shape(&heavy), (103, 100, 36, 2));
    }
}
