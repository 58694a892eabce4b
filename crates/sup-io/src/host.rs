//! This host.

/// As `hostname` prints it.
pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

pub fn own_uid() -> u32 {
    rustix::process::getuid().as_raw()
}
