//! Telling autofs to read its master map and direct maps again.

use std::fs;
use std::path::Path;

use rustix::process::Signal;
use sup_io::atomic_file::remove_if_there;

use crate::error::{NodeError, failed};
use crate::process::Process;
use crate::systemctl;

/// There from before a change until the reload. A reboot clears it, and autofs then reads anew.
const OWED: &str = "/run/sup-autofs-reload";
const PID_FILES: [&str; 2] = ["/run/autofs-running", "/run/autofs.pid"];
const UNIT: &str = "autofs.service";

pub fn is_owed_a_reload() -> bool {
    Path::new(OWED).exists()
}

pub fn owe_reload() -> Result<(), NodeError> {
    fs::write(OWED, "").map_err(failed("write", OWED))
}

pub fn is_running() -> bool {
    systemctl::is_active(UNIT) || process().is_some()
}

/// Says whether there was a daemon to tell. One that starts later reads the files by itself.
pub fn reload() -> Result<bool, NodeError> {
    let told = match systemctl::is_active(UNIT) {
        true => Some(systemctl::run("reload", UNIT).map_err(NodeError::from)),
        false => process().map(|it| it.send(Signal::HUP).map_err(failed("signal", "automount"))),
    };
    let told = told
        .transpose()
        .map_err(|error| NodeError::NoReload(error.into()))?;
    remove_if_there(Path::new(OWED)).map_err(failed("remove", OWED))?;
    Ok(told.is_some())
}

/// A file may be stale, and the pid another's.
fn process() -> Option<Process> {
    let pids = PID_FILES.into_iter().flat_map(fs::read_to_string);
    let mut processes = pids.filter_map(|it| Process::open(it.trim().parse().ok()?));
    processes.find(|it| it.uid == 0 && it.is_named("automount"))
}
