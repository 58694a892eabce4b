//! Values that can only be made by passing their check, so later stages need not check again.

mod field;
mod host_list;
mod id;
mod moment;
mod name;
mod netgroup;
mod password;
mod raw_keys;
mod shell;
mod ssh_key;
mod stated_reason;
mod text;

pub use field::{AbsolutePath, Gecos, HomeTemplate, PathFault};
pub use host_list::{HostList, HostListFault};
pub use id::{Gid, RESERVED_IDS, Uid};
pub use moment::Moment;
pub use name::{GroupName, NameFault, NetgroupName, UserName, fold_case, is_privileged_group};
pub use netgroup::Triple;
pub use password::Password;
pub use raw_keys::RawKeys;
pub use shell::bars_login;
pub use ssh_key::{KeyFault, MOST_KEYS, SshKey};
pub use stated_reason::{ReasonFault, StatedReason};
