//! Asking systemd about a daemon's unit.

use std::path::Path;

use sup_io::subprocess::{Program, ProgramError};

/// False in a chroot, and in most containers.
pub fn has_systemd() -> bool {
    Path::new("/run/systemd/system").exists()
}

pub fn is_active(unit: &str) -> bool {
    has_systemd() && run("is-active", unit).is_ok()
}

pub fn run(verb: &str, unit: &str) -> Result<(), ProgramError> {
    let systemctl = Program::new("systemctl")?;
    systemctl.args([verb, "--quiet", unit]).output().map(drop)
}
