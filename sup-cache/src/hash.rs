//! The hashes that place keys in an index. They are part of the format.
//!
//! Neither is keyed, since the same input must give the same file. Chosen collisions only turn
//! a lookup into a binary search.

use core::hint::select_unpredictable;

/// The fractional bits of the square roots of 2, 3 and 5.
const START: u64 = 0x6a09_e667_f3bc_c908;
const SALT: u64 = 0xbb67_ae85_84ca_a73b;
const SPREAD: u64 = 0x3c6e_f372_fe94_f82b;

/// Odd, so no two ids collide, and near 2³²/φ, so a run of ids spreads evenly.
const GOLDEN: u32 = 0x9e37_79b1;

#[inline(always)]
pub(crate) fn of_id(id: u32) -> u32 {
    id.wrapping_mul(GOLDEN)
}

#[inline(always)]
pub(crate) fn of_name(name: &[u8]) -> u32 {
    let mut state = START ^ name.len() as u64;
    let mut rest = name;
    while let Some((block, tail @ [_, ..])) = rest.split_first_chunk::<16>() {
        state = absorb(state, block);
        rest = tail;
    }
    (absorb(state, rest).wrapping_mul(SPREAD) >> 32) as u32
}

#[inline(always)]
#[expect(clippy::cast_possible_truncation, reason = "folds the two halves")]
fn absorb(state: u64, block: &[u8]) -> u64 {
    let (first, last) = ends(block);
    let product = u128::from(first ^ state) * u128::from(last ^ SALT);
    product as u64 ^ (product >> 64) as u64
}

/// Two overlapping reads that cover a block of up to 16 bytes, with no loop over its length.
#[inline(always)]
fn ends(block: &[u8]) -> (u64, u64) {
    if let Some(last_word) = block.len().checked_sub(4) {
        // Eight bytes from each end if there are that many, else four. Names fall on both sides
        // of that length, so a branch here would be mispredicted half of the time.
        let step = select_unpredictable(block.len() >= 8, 4, 0);
        let word = |at: usize| {
            let bytes = block.get(at..).and_then(<[u8]>::first_chunk);
            bytes.map_or(0, |&bytes| u64::from(u32::from_le_bytes(bytes)))
        };
        let read = |at| word(at) | word(at + step) << (8 * step);
        return (read(0), read(last_word - step));
    }
    if let (Some(&first), Some(&last)) = (block.first_chunk(), block.last_chunk()) {
        let (first, last) = (u16::from_le_bytes(first), u16::from_le_bytes(last));
        return (first.into(), last.into());
    }
    let only = block.first().copied().unwrap_or_default().into();
    (only, only)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A running process keeps its old module, which must find names where a new builder puts them.
    #[test]
    fn the_hashes_of_format_1_never_change() {
        let text = b"abcdefghijklmnopqrstuvwxyz0123456789";
        let prefixes = (0..=text.len()).filter_map(|len| text.get(..len));
        let digest = prefixes.fold(0, |digest, name| of_id(digest ^ of_name(name)));
        assert_eq!(digest, 0xec1a_3576);
    }
}
