//! This host.

use std::sync::{PoisonError, RwLock};

static NODE_NAME: RwLock<Option<String>> = RwLock::new(None);

/// As `hostname` prints it.
pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

/// What a grant's `--nodes` is to match: the configured name, or else the host's.
pub fn node_name() -> String {
    let configured = NODE_NAME.read().unwrap_or_else(PoisonError::into_inner);
    configured.clone().unwrap_or_else(name)
}

/// For the whole process, as the host's own name is.
pub fn set_node_name(name: Option<String>) {
    *NODE_NAME.write().unwrap_or_else(PoisonError::into_inner) = name;
}

pub fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

pub fn own_uid() -> u32 {
    rustix::process::getuid().as_raw()
}
