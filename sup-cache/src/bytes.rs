//! Checked little-endian reads.

use crate::error::Error;

/// A little-endian `u32` as it lies in the file, at any alignment.
pub(crate) type Word = [u8; 4];

/// Splits `N` words off the front of `bytes`.
#[inline(always)]
pub(crate) fn take_words<const N: usize>(bytes: &[u8]) -> Result<([u32; N], &[u8]), Error> {
    let (head, rest) = bytes.split_at_checked(N * 4).ok_or(Error::Damaged)?;
    let words: &[Word; N] = head.as_chunks().0.first_chunk().ok_or(Error::Damaged)?;
    Ok((words.map(u32::from_le_bytes), rest))
}

/// Splits a run of `count` words off the front of `bytes`.
#[inline(always)]
pub(crate) fn take_run(bytes: &[u8], count: u32) -> Result<(&[Word], &[u8]), Error> {
    let len = (count as usize).checked_mul(4).ok_or(Error::Damaged)?;
    let (run, rest) = bytes.split_at_checked(len).ok_or(Error::Damaged)?;
    Ok((run.as_chunks().0, rest))
}

/// The bytes from `at` up to the next NUL.
pub(crate) fn string_at(text: &[u8], at: usize) -> &[u8] {
    let tail = text.get(at..).unwrap_or_default();
    tail.split(|&byte| byte == 0).next().unwrap_or_default()
}

/// Summed in single bytes, of which the processor adds many at once.
pub(crate) fn occurrences(wanted: u8, bytes: &[u8]) -> usize {
    let within =
        |run: &[u8]| (run.iter()).fold(0_u8, |sum, &it| sum.wrapping_add((it == wanted).into()));
    bytes.chunks(128).map(|it| usize::from(within(it))).sum()
}

/// Whether an id may be handed out. 0 is root's, and `setresuid` reads all ones as "stay as you
/// are", which would leave a login running as root.
#[inline(always)]
pub(crate) fn is_safe_id(id: u32) -> bool {
    id != 0 && id != u32::MAX
}
