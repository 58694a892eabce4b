//! A snapshot's body: the encoded `Directory`, packed with zstd.

use std::io;

use sup_io::quota::Quota;
use sup_model::encoding::{Contents, MOST_BYTES, decode};

use crate::error::Flaw;

const ZSTD_LEVEL: i32 = 7;

pub fn pack(plain: &[u8]) -> io::Result<Vec<u8>> {
    zstd::bulk::compress(plain, ZSTD_LEVEL)
}

/// Only for a body whose signature has been checked.
pub fn unpack(packed: &[u8], quota: Quota) -> Result<Contents, Flaw> {
    let size = zstd::zstd_safe::get_frame_content_size(packed)
        .ok()
        .flatten();
    let size = size
        .and_then(|size| usize::try_from(size).ok())
        .filter(|size| *size <= MOST_BYTES);
    let size = size.ok_or_else(|| Flaw::Malformed("does not unpack to at most 1 GiB".into()))?;
    quota.bytes().spend(size)?;
    let plain = decompress(packed, size);
    Ok(decode(
        &plain.map_err(|cause| Flaw::Malformed(format!("cannot be unpacked: {cause}")))?,
        quota,
    )?)
}

/// A size that is only claimed must not abort a process whose memory is capped.
fn decompress(packed: &[u8], size: usize) -> io::Result<Vec<u8>> {
    let mut plain = Vec::new();
    plain.try_reserve_exact(size)?;
    zstd::bulk::Decompressor::new()?.decompress_to_buffer(packed, &mut plain)?;
    Ok(plain)
}
