//! This host.

/// As `hostname` prints it.
pub fn name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}
