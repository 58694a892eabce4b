//! A builder that keeps running, such as `sync --watch`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::Site;
use crate::loopback::wait_until;
use crate::process::Process;

/// Less than the pause after which `sync --watch` syncs without a reason.
const WITHOUT_HEARTBEAT: Duration = Duration::from_secs(45);

/// In the background, with both its streams in the site's file `output`. It is killed when dropped.
pub struct Running {
    child: Process,
    output: PathBuf,
}

impl Running {
    pub fn start(site: &Site, arguments: &str) -> Self {
        Self::of(site, site.builder(&Vec::from_iter(arguments.split(' '))))
    }

    pub fn of(site: &Site, mut builder: Command) -> Self {
        let output = site.path("output");
        let file = File::create(&output).unwrap();
        let builder = builder.stdout(file.try_clone().unwrap()).stderr(file);
        let child = Process(builder.spawn().unwrap());
        Self { child, output }
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap()
    }

    pub fn wait_for(&self, text: &str, times: usize) {
        wait_until(text, || self.output().matches(text).count() >= times);
    }

    /// Fails unless it happens sooner than the sync of each minute would bring it about.
    #[track_caller]
    pub fn until(&self, what: &str, mut has_happened: impl FnMut() -> bool) {
        let began = Instant::now();
        while !has_happened() {
            let is_late = began.elapsed() > WITHOUT_HEARTBEAT;
            assert!(!is_late, "gave up waiting until {what}:\n{}", self.output());
            thread::sleep(Duration::from_millis(10));
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn exit_status(mut self) -> Option<i32> {
        wait_until("it exits", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}
