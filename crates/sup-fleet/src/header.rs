//! The start of a snapshot. It is signed, and vouches for the body by its digest.

use serde::{Deserialize, Serialize};
use sup_engine::Digest;
use sup_model::stamp::Stamp;

use crate::error::Flaw;
use crate::keys::{PublicKey, SigningKey};

const MAGIC: &[u8; 8] = b"SUPSNAP\0";
const VERSION: u32 = 1;
pub const SIGNATURE_BYTES: usize = 64;

/// It tells one snapshot from every other.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature(Vec<u8>);

/// Nothing in it is to be believed before `verify`.
#[derive(Clone)]
pub struct Header {
    pub stamp: Stamp,
    pub key: PublicKey,
    pub body_digest: Digest,
    body_len: u64,
    pub signature: Signature,
}

impl Header {
    /// No header is longer.
    pub const MOST_BYTES: usize = 512;

    pub fn sign(stamp: Stamp, body: &[u8], key: &SigningKey) -> Self {
        Self::sign_digest(stamp, Digest::of(body), body.len(), key)
    }

    pub(crate) fn sign_digest(
        stamp: Stamp,
        body_digest: Digest,
        body_len: usize,
        key: &SigningKey,
    ) -> Self {
        let mut header = Self {
            stamp,
            key: key.public(),
            body_digest,
            body_len: body_len as u64,
            signature: Signature::default(),
        };
        header.signature = Signature(key.sign(&header.signed_bytes()));
        header
    }

    fn signed_bytes(&self) -> Vec<u8> {
        let Stamp {
            cluster,
            serial,
            signed_at,
        } = &self.stamp;
        [
            &MAGIC[..],
            &VERSION.to_le_bytes(),
            &serial.to_le_bytes(),
            &signed_at.to_le_bytes(),
            &self.body_len.to_le_bytes(),
            &self.body_digest.0,
            &self.key.0,
            &[u8::try_from(cluster.len()).unwrap_or(u8::MAX)],
            cluster.as_bytes(),
        ]
        .concat()
    }

    /// The whole snapshot.
    pub fn with_body(&self, body: &[u8]) -> Vec<u8> {
        [&self.signed_bytes(), &self.signature.0, body].concat()
    }

    pub(crate) fn body_start(&self) -> usize {
        self.signed_bytes().len() + SIGNATURE_BYTES
    }

    pub fn snapshot_len(&self) -> u64 {
        (self.body_start() as u64).saturating_add(self.body_len)
    }

    /// The body need not be there.
    pub fn parse(mut bytes: &[u8]) -> Result<Self, Flaw> {
        let bytes = &mut bytes;
        take_start(bytes, MAGIC, VERSION)?;
        let (serial, signed_at) = (
            u64::from_le_bytes(take(bytes)?),
            i64::from_le_bytes(take(bytes)?),
        );
        let (body_len, body_digest) = (u64::from_le_bytes(take(bytes)?), Digest(take(bytes)?));
        let (key, [cluster_len]) = (PublicKey(take(bytes)?), take(bytes)?);
        let cluster = bytes
            .split_off(..usize::from(cluster_len))
            .ok_or(Flaw::Cut)?;
        let cluster = str::from_utf8(cluster)
            .map_err(|_| Flaw::BadSignature)?
            .into();
        Ok(Self {
            stamp: Stamp {
                cluster,
                serial,
                signed_at,
            },
            key,
            body_digest,
            body_len,
            signature: Signature(take::<SIGNATURE_BYTES>(bytes)?.into()),
        })
    }

    /// Whether it is as its own key signed it, whoever holds that.
    pub(crate) fn is_intact(&self) -> bool {
        self.key.has_signed(&self.signed_bytes(), &self.signature.0)
    }

    pub fn verify(&self, trusted: &[PublicKey]) -> Result<(), Flaw> {
        if !self.is_intact() {
            Err(Flaw::BadSignature)
        } else if !trusted.contains(&self.key) {
            Err(Flaw::UnknownKey(self.key))
        } else {
            Ok(())
        }
    }

    /// Of the whole `snapshot` that this header starts, if it is the one that was signed.
    pub fn body<'a>(&self, snapshot: &'a [u8]) -> Result<&'a [u8], Flaw> {
        match self.unchecked_body(snapshot) {
            body if (body.len() as u64) < self.body_len => Err(Flaw::Cut),
            body if Digest::of(body) != self.body_digest => Err(Flaw::Altered),
            body => Ok(body),
        }
    }

    /// For a snapshot that has passed `body` before.
    pub fn unchecked_body<'a>(&self, snapshot: &'a [u8]) -> &'a [u8] {
        snapshot.get(self.body_start()..).unwrap_or_default()
    }
}

pub fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Flaw> {
    let (taken, rest) = bytes.split_first_chunk().ok_or(Flaw::Cut)?;
    *bytes = rest;
    Ok(*taken)
}

/// What each signed file starts with.
pub fn take_start(bytes: &mut &[u8], magic: &[u8; 8], version: u32) -> Result<(), Flaw> {
    if take(bytes).ok().as_ref() != Some(magic) {
        return Err(Flaw::NotASnapshot);
    }
    match u32::from_le_bytes(take(bytes)?) {
        found if found == version => Ok(()),
        later => Err(Flaw::Later(later)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_bit_can_be_flipped_and_no_end_cut_off_or_added() {
        let (key, _) = SigningKey::generate().unwrap();
        let stamp = Stamp {
            cluster: "c".repeat(255),
            serial: 7,
            signed_at: 9,
        };
        let whole = Header::sign(stamp, b"body", &key).with_body(b"body");
        let open = |bytes: &[u8]| {
            let header = Header::parse(bytes)?;
            header.verify(&[key.public()])?;
            header.body(bytes).map(Vec::from)
        };
        assert_eq!(open(&whole).unwrap(), b"body");
        assert!(whole.len() <= Header::MOST_BYTES);
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1 << (at % 8);
            assert!(
                open(&flipped).is_err() && open(&whole[..at]).is_err(),
                "{at}"
            );
        }
        assert!(open(&[&whole[..], b"\0"].concat()).is_err());
    }
}
