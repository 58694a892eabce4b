//! What turns one encoded directory into another: the second's `keyed` form, as new bytes and
//! copies from the first's. It works on bytes, so all that a body can hold travels in it.
//!
//! A patch is the result's length and then any number of steps, in bincode. A step is a list of new
//! bytes, and a copy from the base: a signed jump from the end of the last copy, and a length.

use std::hash::BuildHasher;
use std::mem;

use foldhash::fast::FixedState;
use sup_io::parallel::side_by_side;

use super::keyed;
use super::wire::{Cursor, put_number};

/// The base is indexed in blocks of so many bytes.
const BLOCK: usize = 32;
/// Rows are much alike, so a match is taken only if it is near the last one, or long.
const NEAR: usize = 16 << 10;
const LONG: usize = 4 << 10;
/// What the patches of one chain may add to twice the size of their base.
const MOST_GROWTH: usize = 64 << 20;

/// `None` if it would take more than `most` bytes, or if either is no encoded directory.
pub fn between(base: &[u8], result: &[u8], most: usize) -> Option<Vec<u8>> {
    let (base, result) = side_by_side(|| keyed::of(base).map(Indexed::new), || keyed::of(result));
    base?.patch_to(&result?, most)
}

/// Any bytes may come of a patch for another base, so the caller must check their digest.
pub fn apply(mut plain: Vec<u8>, patches: &[Vec<u8>]) -> Option<Vec<u8>> {
    if patches.is_empty() {
        return Some(plain);
    }
    // The two take turns, since fresh memory costs more than filling it.
    let mut keyed = keyed::of(&plain)?;
    let most = keyed.len().saturating_mul(2).saturating_add(MOST_GROWTH);
    for patch in patches {
        plain.clear();
        apply_one(&keyed, patch, most, &mut plain)?;
        mem::swap(&mut keyed, &mut plain);
    }
    plain.clear();
    keyed::write_body(&keyed, &mut plain).map(|()| plain)
}

fn apply_one(base: &[u8], patch: &[u8], most: usize, result: &mut Vec<u8>) -> Option<()> {
    let mut patch = Cursor::new(patch);
    let size = patch.length().filter(|it| *it <= most)?;
    result.try_reserve_exact(size).ok()?;
    let mut resume = 0_usize;
    while !patch.is_at_end() {
        let (new, jump, length) = (patch.bytes()?, patch.length()?, patch.length()?);
        let start = match jump % 2 {
            0 => resume.checked_add(jump / 2)?,
            _ => resume.checked_sub(jump.div_ceil(2))?,
        };
        resume = start.checked_add(length)?;
        for bytes in [new, base.get(start..resume)?] {
            (bytes.len() <= size - result.len()).then(|| result.extend_from_slice(bytes))?;
        }
    }
    (result.len() == size).then_some(())
}

struct Indexed {
    bytes: Vec<u8>,
    /// By hash, the number of the first block that has it.
    blocks: Vec<u32>,
}

impl Indexed {
    fn new(bytes: Vec<u8>) -> Self {
        let (all, _) = bytes.as_chunks::<BLOCK>();
        let mut blocks = vec![0; all.len().next_power_of_two()];
        let numbers = 0..u32::try_from(all.len()).unwrap_or(u32::MAX);
        for (block, number) in all.iter().zip(numbers).rev() {
            let slot = slot_of(block, blocks.len());
            blocks[slot] = number;
        }
        Self { bytes, blocks }
    }

    fn patch_to(&self, result: &[u8], most: usize) -> Option<Vec<u8>> {
        let mut patch = Vec::new();
        put_number(result.len() as u64, &mut patch);
        let (mut rest, mut resume) = (result, 0);
        while !rest.is_empty() {
            let room = most.checked_sub(patch.len())?;
            let (new, start, length) = match self.next_match(rest, resume, room) {
                Some(found) => found,
                None if rest.len() > room => return None,
                None => (rest.len(), resume, 0),
            };
            put_number(new as u64, &mut patch);
            patch.extend_from_slice(&rest[..new]);
            let jump = 2 * start.abs_diff(resume) - usize::from(start < resume);
            put_number(jump as u64, &mut patch);
            put_number(length as u64, &mut patch);
            (rest, resume) = (&rest[new + length..], start + length);
        }
        (patch.len() <= most).then_some(patch)
    }

    /// Where in `wanted` it starts, where in the base, and its length.
    fn next_match(
        &self,
        wanted: &[u8],
        resume: usize,
        room: usize,
    ) -> Option<(usize, usize, usize)> {
        let mut windows = wanted.windows(BLOCK).take(room).enumerate();
        windows.find_map(|(at, window)| {
            let start = self.blocks[slot_of(window, self.blocks.len())] as usize * BLOCK;
            let (before, after) = self.bytes.split_at(start);
            after.starts_with(window).then_some(())?;
            let length = common_start(after, &wanted[at..]);
            (length >= LONG || start.abs_diff(resume) <= NEAR).then_some(())?;
            let earlier = before.iter().rev().zip(wanted[..at].iter().rev());
            let back = earlier.take_while(|(old, new)| old == new).count();
            Some((at - back, start - back, length + back))
        })
    }
}

#[expect(
    clippy::cast_possible_truncation,
    reason = "any bits of a hash will do"
)]
fn slot_of(block: &[u8], slots: usize) -> usize {
    FixedState::default().hash_one(block) as usize & (slots - 1)
}

fn common_start(one: &[u8], other: &[u8]) -> usize {
    const STRIDE: usize = 128;
    let strides = one.as_chunks::<STRIDE>().0.iter().zip(other.as_chunks().0);
    let sure = strides.take_while(|(one, other)| one == other).count() * STRIDE;
    let bytes = one[sure..].iter().zip(&other[sure..]);
    sure + bytes.take_while(|(one, other)| one == other).count()
}
