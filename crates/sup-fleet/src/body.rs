//! A snapshot's body: the encoded `Directory`, packed with zstd.

use std::io;

use sup_io::quota::Quota;
use sup_model::encoding::{Contents, MOST_BYTES, decode};

use crate::error::Flaw;

#[derive(Clone, Copy)]
pub enum Effort {
    Usual = 7,
    /// For a lock, which somebody is waiting for.
    Quick = 1,
}

pub fn pack(plain: &[u8], effort: Effort) -> io::Result<Vec<u8>> {
    zstd::bulk::compress(plain, effort as i32)
}

/// Only for a body whose signature has been checked.
pub fn unpack(packed: &[u8], quota: Quota) -> Result<Contents, Flaw> {
    Ok(decode(&decompress(packed, quota)?, quota)?)
}

/// Likewise.
pub fn decompress(packed: &[u8], quota: Quota) -> Result<Vec<u8>, Flaw> {
    let size = zstd::zstd_safe::get_frame_content_size(packed)
        .ok()
        .flatten();
    let size = size
        .and_then(|size| usize::try_from(size).ok())
        .filter(|size| *size <= MOST_BYTES);
    let size = size.ok_or_else(|| Flaw::Malformed("does not unpack to at most 1 GiB".into()))?;
    quota.bytes().spend(size)?;
    decompress_within(packed, size)
        .map_err(|cause| Flaw::Malformed(format!("cannot be unpacked: {cause}")))
}

/// A size that is only claimed must not abort a process whose memory is capped.
fn decompress_within(packed: &[u8], size: usize) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    plain.try_reserve_exact(size)?;
    zstd::bulk::Decompressor::new()?.decompress_to_buffer(packed, &mut plain)?;
    Ok(plain)
}
