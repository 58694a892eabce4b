//! The addition for the publisher's `[accounts] primary_gid`. A node that skips it gives each user
//! the source's gid, and the same grants.

use bincode::error::EncodeError;

use super::additions::{find, push};
use super::error::DecodeError;
use crate::checked::Gid;

/// It holds the gid as four bytes, the lowest first.
const NAME: &str = "primary-gid";

pub fn append(gid: Option<Gid>, plain: &mut Vec<u8>) -> Result<(), EncodeError> {
    if let Some(gid) = gid {
        push(NAME, &gid.get().to_le_bytes(), plain)?;
    }
    Ok(())
}

pub fn among(additions: &[u8]) -> Result<Option<Gid>, DecodeError> {
    let read = |content: &[u8]| {
        let gid = content.try_into().ok().map(u32::from_le_bytes);
        gid.and_then(Gid::new)
            .ok_or_else(|| DecodeError::Malformed("its primary gid is out of range".into()))
    };
    find(additions, NAME).map(read).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gid_comes_back_and_is_never_roots() {
        let mut plain = Vec::new();
        append(Gid::new(5000), &mut plain).unwrap();
        assert_eq!(plain, b"\x0bprimary-gid\x04\x88\x13\0\0");
        assert_eq!(among(&plain).unwrap(), Gid::new(5000));
        assert_eq!(among(b"").unwrap(), None);
        assert!(among(b"\x0bprimary-gid\x04\0\0\0\0").is_err());
    }
}
