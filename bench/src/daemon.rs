//! A peer's daemon, which sees that peer's host.

use std::path::Path;
use std::process::{Child, Stdio};

use crate::host::Host;

/// A process namespace. It lasts until its input closes, so nothing outlives the benchmark.
pub struct Daemon(Child);

impl Daemon {
    /// `script` is to leave the daemon in the background. It gets `argument` as `$1`.
    pub fn start(host: &Host, script: &str, argument: &Path) -> Self {
        let mut unshare = host.command(Path::new("unshare"));
        unshare.args(["--pid", "--kill-child", "--mount-proc", "sh", "-ec"]);
        unshare.args([&format!("{script}\ncat >/dev/null"), "sh"]);
        Self(unshare.arg(argument).stdin(Stdio::piped()).spawn().unwrap())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.0.wait();
    }
}
