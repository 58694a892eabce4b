//! The addition by which a restored publisher learns whose the latest ids are. No node needs it.

use bincode::error::EncodeError;

use super::additions::{find, push};
use crate::findings::IdField;
use crate::lineage::RecentId;

const NAME: &str = "recent-ids";
/// 1 for a gid or 0, the id, and the fingerprint. Numbers have their lowest byte first.
/// The fingerprint is the FNV-1a hash of the holder's stable id, or else of their name in the source
/// where that differs, or else 0.
const ROW_BYTES: usize = 1 + 4 + 8;

pub fn append(recent: &[RecentId], plain: &mut Vec<u8>) -> Result<(), EncodeError> {
    let mut rows = Vec::with_capacity(recent.len() * ROW_BYTES);
    for it in recent {
        rows.push((it.field == IdField::Gid).into());
        rows.extend(it.id.to_le_bytes());
        rows.extend(it.fingerprint.unwrap_or(0).to_le_bytes());
    }
    if !rows.is_empty() {
        push(NAME, &rows, plain)?;
    }
    Ok(())
}

pub fn among(additions: &[u8]) -> Vec<RecentId> {
    let (rows, _) = (find(additions, NAME).unwrap_or_default()).as_chunks::<ROW_BYTES>();
    let read = |&[is_gid, a, b, c, d, fingerprint @ ..]: &[u8; ROW_BYTES]| RecentId {
        field: match is_gid {
            0 => IdField::Uid,
            _ => IdField::Gid,
        },
        id: u32::from_le_bytes([a, b, c, d]),
        fingerprint: Some(u64::from_le_bytes(fingerprint)).filter(|&it| it != 0),
    };
    rows.iter().take(RecentId::MOST).map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_are_as_documented() {
        let recent = [RecentId {
            field: IdField::Gid,
            id: 5000,
            fingerprint: Some(7),
        }];
        let mut plain = Vec::new();
        append(&recent, &mut plain).unwrap();
        assert_eq!(
            plain,
            b"\x0arecent-ids\x0d\x01\x88\x13\0\0\x07\0\0\0\0\0\0\0"
        );
        assert_eq!(among(&plain), recent);
        assert_eq!(among(b""), []);
    }
}
