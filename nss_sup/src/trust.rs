//! Whether to believe a file, and for which callers that verdict holds.

use sup_cache::file::{Distrust, UID_MAP, check_trust};

use crate::status::Failure;
use crate::sys::{self, File, Metadata};

pub(crate) struct Verdict {
    pub(crate) is_trusted: bool,
    pub(crate) scope: Scope,
}

/// The callers for whom a verdict holds. Whatever is kept from one call to the next keeps its
/// scope too, since the process may change its euid in between.
#[derive(Clone, Copy)]
pub(crate) enum Scope {
    Anyone,
    Euid(u32),
}

impl Scope {
    /// Costs a system call, unless the scope is `Anyone`.
    #[inline(always)]
    pub(crate) fn covers_caller(self) -> bool {
        match self {
            Self::Anyone => true,
            Self::Euid(euid) => euid == sys::effective_uid(),
        }
    }

    pub(crate) fn to_bytes(self) -> [u8; 8] {
        match self {
            Self::Anyone => u64::MAX.to_ne_bytes(),
            Self::Euid(euid) => u64::from(euid).to_ne_bytes(),
        }
    }

    pub(crate) fn from_bytes(bytes: [u8; 8]) -> Self {
        u32::try_from(u64::from_ne_bytes(bytes)).map_or(Self::Anyone, Self::Euid)
    }
}

/// An error here, such as a lack of descriptors, says nothing about the file.
pub(crate) fn judge(&Metadata { mode, owner, .. }: &Metadata) -> Result<Verdict, Failure> {
    let mut access = Ok(Access::SameForAnyone);
    let uid_map = || {
        let mut line = [b' '; 40];
        access = read_uid_map(&mut line);
        line
    };
    let not_the_owner = || !owner;
    let for_others = check_trust(mode, owner, not_the_owner, uid_map);
    let is_trusted = for_others.is_ok();
    if for_others != Err(Distrust::Owner) && matches!(access, Ok(Access::SameForAnyone)) {
        let scope = Scope::Anyone;
        return Ok(Verdict { is_trusted, scope });
    }
    let caller = sys::effective_uid();
    Ok(Verdict {
        is_trusted: caller == owner || access.map(|_| is_trusted)?,
        scope: Scope::Euid(caller),
    })
}

/// To the uid map.
enum Access {
    SameForAnyone,
    DeniedToCaller,
}

/// Leaves `line` as it is where a sandbox hides /proc. Any other failure must not pass for that,
/// since whoever starts a setuid program can make it run out of descriptors.
fn read_uid_map(line: &mut [u8]) -> Result<Access, Failure> {
    match File::open(UID_MAP) {
        Ok(file) => file.read(line).map(|_| Access::SameForAnyone),
        Err(Failure::NotFound) => Ok(Access::SameForAnyone),
        Err(Failure::System(libc::EACCES)) => Ok(Access::DeniedToCaller),
        Err(failure) => Err(failure),
    }
}
