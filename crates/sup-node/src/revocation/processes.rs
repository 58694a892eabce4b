//! Ending a user's processes.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::systemd::Place;
use crate::error::NodeError;
use crate::process::{Process, all};

const POLL: Duration = Duration::from_millis(20);
/// For the last of them to be found and to go, once KILL is sent.
const PATIENCE: Duration = Duration::from_secs(5);
/// One scan can miss a process that forks and exits while it is under way.
const CLEAN_SCANS: usize = 3;

/// By uid, why some processes still run.
pub type Faults = BTreeMap<u32, String>;

impl Process {
    pub fn place(&self) -> Option<Place> {
        Place::of(&self.control_groups()?)
    }
}

fn among(is_meant: impl Fn(u32) -> bool) -> Result<impl Iterator<Item = Process>, NodeError> {
    Ok(all()?.filter(move |it| it.uid != 0 && is_meant(it.uid)))
}

/// TERM, and KILL for what is left after `grace`.
pub fn end(is_meant: impl Fn(u32) -> bool, grace: Duration) -> Result<Faults, NodeError> {
    let meant = || among(&is_meant);
    let mut is_heard = false;
    for process in meant()? {
        // A stopped process acts on TERM only once it runs.
        is_heard |= (process.send(Signal::TERM).and(process.send(Signal::CONT))).is_ok();
    }
    let started = Instant::now();
    while is_heard && started.elapsed() < grace && meant()?.next().is_some() {
        thread::sleep(POLL);
    }
    kill(&is_meant)
}

pub fn kill(is_meant: impl Fn(u32) -> bool) -> Result<Faults, NodeError> {
    let (started, mut clean_scans, mut faults) = (Instant::now(), 0, Faults::new());
    while clean_scans < CLEAN_SCANS {
        let (mut is_clean, mut survivors) = (true, Vec::new());
        for process in among(&is_meant)? {
            if let Err(cause) = process.send(Signal::KILL) {
                let why = format!(
                    "cannot signal process {process}: {cause}. That takes root, with CAP_KILL"
                );
                faults.insert(process.uid, why);
                continue;
            }
            is_clean = false;
            survivors.extend((!process.is_doomed).then_some(process.uid));
        }
        clean_scans = if is_clean { clean_scans + 1 } else { 0 };
        if started.elapsed() > PATIENCE {
            let why = "they keep starting new processes. Find what starts them, and stop it";
            faults.extend(survivors.into_iter().map(|uid| (uid, why.into())));
            break;
        }
        if survivors.is_empty() {
            thread::sleep(POLL);
        }
    }
    Ok(faults)
}
