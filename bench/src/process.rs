//! What a running process has used, with its children.

use std::fs;

/// Linux reports CPU time in these, whatever its own tick.
const TICKS_PER_SECOND: f64 = 100.0;

/// Children count whether they have ended or not.
pub fn cpu_seconds(pid: u32) -> f64 {
    let own = |pid| {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // `utime`, `stime`, `cutime` and `cstime`.
        let ticks = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(4);
        Some(ticks.map(|it| it.parse::<f64>().unwrap()).sum::<f64>())
    };
    family(pid).into_iter().filter_map(own).sum::<f64>() / TICKS_PER_SECOND
}

/// `field` is a line of /proc/PID/status, such as `RssAnon:`.
pub fn mebibytes(pid: u32, field: &str) -> f64 {
    let own = |pid| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let kibibytes = status.split_once(field)?.1.split_whitespace().next()?;
        kibibytes.parse::<f64>().ok()
    };
    family(pid).into_iter().filter_map(own).sum::<f64>() / 1024.0
}

fn family(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task"));
    let mut pids = vec![pid];
    for thread in threads.into_iter().flatten().flatten() {
        let children = fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        let children = children.split_whitespace().map(|it| it.parse().unwrap());
        pids.extend(children.flat_map(family));
    }
    pids
}
