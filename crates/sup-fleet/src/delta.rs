//! A signed patch from one state to the next.

use std::io;

use sup_engine::Digest;
use sup_io::quota::Quota;

use crate::body;
use crate::error::Flaw;
use crate::header::{SIGNATURE_BYTES, take, take_start};
use crate::keys::{PublicKey, SigningKey};

const MAGIC: &[u8; 8] = b"SUPDELTA";
const VERSION: u32 = 1;

/// Of the patches of one chain together, unpacked.
pub const MOST_PATCH_BYTES: usize = 8 << 20;

pub struct Delta {
    pub base: Digest,
    pub result: Digest,
    pub patch: Vec<u8>,
}

impl Delta {
    pub fn sign(&self, key: &SigningKey) -> io::Result<Vec<u8>> {
        let mut bytes = [
            &MAGIC[..],
            &VERSION.to_le_bytes(),
            &self.base.0,
            &self.result.0,
            &key.public().0,
            &body::pack(&self.patch)?,
        ]
        .concat();
        bytes.extend(key.sign(&bytes));
        Ok(bytes)
    }

    pub fn open(bytes: &[u8], trusted: &[PublicKey]) -> Result<Self, Flaw> {
        take_start(&mut { bytes }, MAGIC, VERSION)?;
        let (signed, signature) = (bytes.split_last_chunk::<SIGNATURE_BYTES>()).ok_or(Flaw::Cut)?;
        Self::parse(signed, |key| match key.has_signed(signed, signature) {
            false => Err(Flaw::BadSignature),
            true if !trusted.contains(&key) => Err(Flaw::UnknownKey(key)),
            true => Ok(()),
        })
    }

    /// Of all but the signature. Nothing is unpacked before `check` has passed the key.
    pub fn parse(
        mut bytes: &[u8],
        check: impl FnOnce(PublicKey) -> Result<(), Flaw>,
    ) -> Result<Self, Flaw> {
        let bytes = &mut bytes;
        take_start(bytes, MAGIC, VERSION)?;
        let (base, result) = (Digest(take(bytes)?), Digest(take(bytes)?));
        check(PublicKey(take(bytes)?))?;
        if body::size_of_frame(bytes).is_none_or(|it| it > MOST_PATCH_BYTES) {
            return Err(Flaw::Malformed("does not unpack to at most 8 MiB".into()));
        }
        Ok(Self {
            base,
            result,
            patch: body::decompress(bytes, Quota::AMPLE)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use sup_model::stamp::Stamp;

    use super::*;
    use crate::head::Head;
    use crate::header::Header;

    fn assert_only_the_whole_opens(whole: &[u8], opens: impl Fn(&[u8]) -> bool) {
        assert!(opens(whole) && !opens(&[whole, b"\0"].concat()));
        let mut rng = fastrand::Rng::with_seed(3);
        for at in 0..whole.len() {
            let mut changed = whole.to_vec();
            changed[at] ^= rng.u8(1..);
            assert!(!opens(&changed) && !opens(&whole[..at]), "{at}");
        }
    }

    #[test]
    fn no_byte_of_a_delta_or_a_head_can_be_changed_and_no_end_cut_off_or_added() {
        let [key, other] = [(); 2].map(|()| SigningKey::generate().unwrap().0);
        let mut delta = Delta {
            base: Digest::of(b"base"),
            result: Digest::of(b"result"),
            patch: b"patch".into(),
        };
        let opens = |bytes: &[u8]| Delta::open(bytes, &[key.public()]).is_ok();
        assert_only_the_whole_opens(&delta.sign(&key).unwrap(), opens);
        assert!(!opens(&delta.sign(&other).unwrap()));
        delta.patch = vec![0; MOST_PATCH_BYTES + 1];
        assert!(!opens(&delta.sign(&key).unwrap()));

        let stamp = Stamp {
            cluster: "c".repeat(255),
            ..Stamp::default()
        };
        let head = Head {
            header: Header::sign(stamp, b"body", &key),
            changed: 7,
            oldest: 5,
            newest: 1,
            deltas: 3,
        };
        assert!(head.sign(&key).len() <= Head::MOST_BYTES);
        assert_only_the_whole_opens(&head.sign(&key), |it| Head::open(it).is_ok());
        assert!(Head::open(&head.sign(&other)).is_err());
        assert_eq!(Vec::from_iter(head.delta_numbers()), [1, 0, 63]);
    }
}
