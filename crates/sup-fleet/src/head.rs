//! The small file that nodes poll. It names the newest state, and says which deltas lead there.

use crate::error::Flaw;
use crate::header::{Header, SIGNATURE_BYTES, take, take_start};
use crate::keys::SigningKey;

const MAGIC: &[u8; 8] = b"SUPHEAD\0";
const VERSION: u32 = 1;

/// The names of deltas are used in turn, so no old one has to be found and removed.
pub const DELTA_NAMES: u8 = 64;

#[derive(Clone)]
pub struct Head {
    /// That of the snapshot with its body stored. So a node that has applied deltas has a snapshot
    /// like any other, and the body's digest is the state.
    pub header: Header,
    /// The serial that first had this state.
    pub changed: u64,
    /// No delta starts from the state of an earlier serial.
    pub oldest: u64,
    /// The number of the last delta.
    pub newest: u8,
    pub deltas: u8,
}

impl Head {
    /// No head is longer.
    pub const MOST_BYTES: usize = 1024;

    pub fn sign(&self, key: &SigningKey) -> Vec<u8> {
        let mut bytes = [
            &MAGIC[..],
            &VERSION.to_le_bytes(),
            &self.changed.to_le_bytes(),
            &self.oldest.to_le_bytes(),
            &[self.newest, self.deltas],
            &self.header.with_body(&[]),
        ]
        .concat();
        bytes.extend(key.sign(&bytes));
        bytes
    }

    /// Only one that is as the key in its header signed it, whoever holds that.
    pub fn open(bytes: &[u8]) -> Result<Self, Flaw> {
        take_start(&mut { bytes }, MAGIC, VERSION)?;
        let (signed, signature) = (bytes.split_last_chunk::<SIGNATURE_BYTES>()).ok_or(Flaw::Cut)?;
        let head = Self::parse(signed)?;
        let is_intact = head.header.key.has_signed(signed, signature) && head.header.is_intact();
        is_intact.then_some(head).ok_or(Flaw::BadSignature)
    }

    /// Nothing in it is to be believed.
    pub fn parse(mut bytes: &[u8]) -> Result<Self, Flaw> {
        let bytes = &mut bytes;
        take_start(bytes, MAGIC, VERSION)?;
        let (changed, oldest, [newest, deltas]) = (take(bytes)?, take(bytes)?, take(bytes)?);
        if newest.max(deltas) >= DELTA_NAMES {
            return Err(Flaw::BadSignature);
        }
        Ok(Self {
            header: Header::parse(bytes)?,
            changed: u64::from_le_bytes(changed),
            oldest: u64::from_le_bytes(oldest),
            newest,
            deltas,
        })
    }

    /// Of its deltas, from the last one back.
    pub fn delta_numbers(&self) -> impl Iterator<Item = u8> {
        (0..self.deltas).map(|back| (self.newest + DELTA_NAMES - back) % DELTA_NAMES)
    }
}
