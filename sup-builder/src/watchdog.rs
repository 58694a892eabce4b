//! A process that fails the metrics for a sync that cannot: one that is stuck, or is killed.
//!
//! `status` sees such a sync in the state folder, but node_exporter reads only what was written.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use jiff::Timestamp;
use signal_hook::consts::SIGTERM;
use signal_hook::iterator::Signals;
use sup_engine::Settings;
use sup_store::{LastRun, Store};

use crate::{health, metrics};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// Watches this process until it is dropped.
pub struct Watchdog(Child);

#[derive(clap::Args)]
pub struct Arguments {
    metrics_file: PathBuf,
    stuck_after_seconds: u64,
}

impl Watchdog {
    /// `None` without metrics. A sync goes on without one that cannot be started.
    pub fn start(settings: &Settings) -> Option<Self> {
        // It must not go by the name nsscache, and the file may have been replaced by an upgrade.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("sup-builder").arg("watchdog");
        command.arg(settings.metrics_file.as_ref()?);
        command.arg(settings.stuck_after.as_secs().to_string());
        // It is not among what a sudoer has left running as root.
        command.env_remove("SUDO_UID");
        // Ctrl-C and timeout(1) end a whole process group.
        command.process_group(0).stdin(Stdio::piped());
        command.stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().ok().map(Self)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        // After a panic it has work to do, and finds its input closed.
        if !thread::panicking() {
            let _ = self.0.kill();
        }
        let _ = self.0.wait();
    }
}

/// Ends when its input does, which is when the sync has died.
pub fn run(arguments: &Arguments, store: &Store) {
    let _ = rustix::thread::set_name(c"sup-watchdog");
    // systemd sends it to all processes of a service at once.
    let _ignored = Signals::new([SIGTERM]);
    let (alive, has_died) = mpsc::channel::<()>();
    thread::spawn(move || {
        let _alive = alive;
        io::copy(&mut io::stdin(), &mut io::sink())
    });
    let mut has_reported = false;
    while has_died.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
        has_reported = has_reported || report_failure(arguments, store);
    }
    report_failure(arguments, store);
}

/// Gives whether there was one.
fn report_failure(arguments: &Arguments, store: &Store) -> bool {
    let unrecorded = store.unrecorded().unwrap_or_default();
    let mut record = store.record().ok().flatten().unwrap_or_default();
    record.metrics_file = Some(arguments.metrics_file.clone());
    record.stuck_after = Some(Duration::from_secs(arguments.stuck_after_seconds));
    let is_stuck = health::is_stuck(&record, unrecorded);
    if !is_stuck && (unrecorded.failures == 0 || unrecorded.running_since.is_some()) {
        return false;
    }
    let failures = unrecorded.failures + u64::from(is_stuck);
    record.failures_in_a_row = record.failures_in_a_row.saturating_add(failures);
    record.last_run = Some(LastRun {
        ended: Timestamp::now().as_second(),
        seconds: 0.0,
        result: "failed".into(),
        error: Some("it did not end".into()),
    });
    metrics::export(&record, store);
    true
}
