//! A snapshot's body: the encoded `Directory` in a zstd frame. It is *packed* to travel, and *stored*
//! where time counts for more than size. The digest of the stored form names a state.

use std::io;

use aws_lc_rs::digest::{Context, SHA256};
use sup_engine::Digest;
use sup_io::quota::Quota;
use sup_model::encoding::MOST_BYTES;

use crate::error::Flaw;

/// The next change waits for the packing, and keys hardly pack at any level.
const LEVEL: i32 = 1;
/// zstd's magic number, the flag for a size of eight bytes, and a window of one block.
const STORED: &[u8; 6] = b"\x28\xb5\x2f\xfd\xc0\x38";
const STORED_START: usize = STORED.len() + size_of::<u64>();
const BLOCK: usize = 128 << 10;
const BLOCK_START: usize = 3;

pub fn pack(plain: &[u8]) -> io::Result<Vec<u8>> {
    zstd::bulk::compress(plain, LEVEL)
}

/// The stored form, piece by piece. RFC 8878 calls its blocks raw.
fn each_stored_piece(plain: &[u8], mut each: impl FnMut(&[u8])) {
    each(STORED);
    each(&(plain.len() as u64).to_le_bytes());
    let count = plain.len().div_ceil(BLOCK);
    for (block, number) in plain.chunks(BLOCK).zip(1..) {
        let start = block.len() << 3 | usize::from(number == count);
        each(&start.to_le_bytes()[..BLOCK_START]);
        each(block);
    }
}

pub fn stored_len(plain: &[u8]) -> usize {
    STORED_START + plain.len().div_ceil(BLOCK) * BLOCK_START + plain.len()
}

/// Appends the stored form to `start`.
pub fn store(plain: &[u8], mut start: Vec<u8>) -> Vec<u8> {
    start.reserve_exact(stored_len(plain));
    each_stored_piece(plain, |piece| start.extend_from_slice(piece));
    start
}

pub fn state_of(plain: &[u8]) -> Digest {
    let mut context = Context::new(&SHA256);
    each_stored_piece(plain, |piece| context.update(piece));
    Digest(context.finish().as_ref().try_into().unwrap_or_default())
}

/// The start of the body is enough.
pub fn is_stored(body: &[u8]) -> bool {
    body.starts_with(STORED)
}

/// Of this host's own file, whose body begins at `start`. It checks no digest.
pub fn plain_of_own(mut file: Vec<u8>, start: usize) -> Option<Vec<u8>> {
    let body = file.get(start..)?;
    if !is_stored(body) {
        return decompress(body, Quota::AMPLE).ok();
    }
    // In place, since fresh memory costs more than the copying.
    let mut length = 0;
    for from in (start + STORED_START + BLOCK_START..file.len()).step_by(BLOCK + BLOCK_START) {
        let block = from..file.len().min(from + BLOCK);
        file.copy_within(block.clone(), length);
        length += block.len();
    }
    file.truncate(length);
    Some(file)
}

/// Only for a frame whose signature has been checked.
pub fn decompress(packed: &[u8], quota: Quota) -> Result<Vec<u8>, Flaw> {
    let size = size_of_frame(packed).filter(|size| *size <= MOST_BYTES);
    let size = size.ok_or_else(|| Flaw::Malformed("does not unpack to at most 1 GiB".into()))?;
    quota.bytes().spend(size)?;
    decompress_within(packed, size)
        .map_err(|cause| Flaw::Malformed(format!("cannot be unpacked: {cause}")))
}

/// Unpacked, as it claims.
pub fn size_of_frame(packed: &[u8]) -> Option<usize> {
    let size = zstd::zstd_safe::get_frame_content_size(packed).ok()??;
    size.try_into().ok()
}

/// A size that is only claimed must not abort a process whose memory is capped.
fn decompress_within(packed: &[u8], size: usize) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    plain.try_reserve_exact(size)?;
    zstd::bulk::Decompressor::new()?.decompress_to_buffer(packed, &mut plain)?;
    Ok(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_form_is_a_frame_that_zstd_reads_and_its_digest_is_the_state() {
        for length in [1, BLOCK - 1, BLOCK, BLOCK + 1, 2 * BLOCK] {
            let mut plain = vec![0; length];
            fastrand::Rng::with_seed(1).fill(&mut plain);
            let (stored, packed) = (store(&plain, Vec::new()), pack(&plain).unwrap());
            assert!(decompress(&stored, Quota::AMPLE).unwrap() == plain);
            assert!(Digest::of(&stored) == state_of(&plain) && !is_stored(&packed));
            assert_eq!(stored.len(), stored_len(&plain));
            for body in [stored, packed] {
                assert!(plain_of_own([b"header", &*body].concat(), 6).unwrap() == plain);
            }
        }
    }
}
