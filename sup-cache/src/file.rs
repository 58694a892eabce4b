//! What the module and the builder agree on about the file itself.

use core::ffi::CStr;

/// The folder that holds the cache, unless [`DIR_VARIABLE`] names another.
pub const DEFAULT_DIR: &str = "/var/lib/sup";
/// The environment variable that names another folder.
pub const DIR_VARIABLE: &CStr = c"SUP_DIR";
/// The cache's name within the folder.
pub const CACHE_NAME: &str = "cache.db";
/// The name of the file of password hashes beside it.
pub const PASSWORDS_NAME: &str = "shadow.db";

/// How long, on the coarse monotonic clock, a reader trusts its mapping without a look at the
/// path. The builder waits this long after a rename.
pub const LEASE_NANOS: u64 = 10_000_000;

/// Where the kernel shows which uids this process's user namespace maps.
pub const UID_MAP: &CStr = c"/proc/self/uid_map";

/// What `stat` shows as the owner when the user namespace has no number for the real one.
const OVERFLOW_UID: u32 = 65534;

/// Why a file is not to be believed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distrust {
    /// Its group or others may write to it.
    Writable,
    /// It belongs to neither root, the caller nor a uid that is unmapped here.
    Owner,
}

/// Decides whether a file with this mode and owner may say who exists.
///
/// The closures cost system calls, so they are asked only about a file that is not root's.
/// `uid_map` gives the start of [`UID_MAP`], or nothing if that cannot be read.
pub fn check_trust<M: AsRef<[u8]>>(
    mode: u32,
    owner: u32,
    caller: impl FnOnce() -> u32,
    uid_map: impl FnOnce() -> M,
) -> Result<(), Distrust> {
    if mode & 0o022 != 0 {
        return Err(Distrust::Writable);
    }
    let is_unmapped = || owner == OVERFLOW_UID && !maps_every_uid(uid_map().as_ref());
    if owner == 0 || owner == caller() || is_unmapped() {
        Ok(())
    } else {
        Err(Distrust::Owner)
    }
}

/// Where every uid is mapped, 65534 can only be the real `nobody`.
fn maps_every_uid(uid_map: &[u8]) -> bool {
    let fields = uid_map.split(u8::is_ascii_whitespace);
    fields.filter(|field| !field.is_empty()).nth(2) == Some(b"4294967295")
}

#[cfg(test)]
mod tests {
    use super::*;

    const WHOLE: &str = "         0          0 4294967295\n";
    const CONTAINER: &str = "         0       1000          1\n";

    #[test]
    fn only_root_the_caller_and_an_unmapped_owner_are_believed() {
        for (mode, owner, uid_map, verdict) in [
            (0o644, 0, WHOLE, Ok(())),
            (0o644, 1000, WHOLE, Ok(())),
            (0o644, 65534, CONTAINER, Ok(())),
            (0o644, 65534, WHOLE, Err(Distrust::Owner)),
            (0o644, 1001, CONTAINER, Err(Distrust::Owner)),
            (0o664, 0, WHOLE, Err(Distrust::Writable)),
            (0o646, 1000, WHOLE, Err(Distrust::Writable)),
        ] {
            assert_eq!(check_trust(mode, owner, || 1000, || uid_map), verdict);
        }
    }
}
