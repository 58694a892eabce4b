//! Debian's nscd, in front of whatever a host's nsswitch.conf names.

use std::path::PathBuf;

use sup_tests::Run;
use sup_tests::debian::Package;
use sup_tests::loopback::wait_until;

use crate::daemon::Daemon;
use crate::host::Host;

/// The size is a prime above the number of keys, as nscd.conf(5) asks.
const CACHE: &str = "\
enable-cache MAP yes
shared MAP yes
persistent MAP yes
suggested-size MAP 40009
max-db-size MAP 134217728
positive-time-to-live MAP 5400
";

const START: &str = r#"
mkdir -p /run/nscd /var/lib/cache/nscd
mount --bind /var/lib/cache /var/cache
"$1" --foreground &
"#;

fn program() -> PathBuf {
    Package::fetch("nscd").path("usr/sbin/nscd")
}

pub fn version() -> String {
    Package::fetch("nscd").version()
}

pub fn start(host: &Host) -> Daemon {
    let caches = ["passwd", "group"].map(|map| CACHE.replace("MAP", map));
    host.write("etc/nscd.conf", caches.concat());
    let daemon = Daemon::start(host, START, &program());
    wait_until("nscd answers", || {
        let mut nscd = host.command(&program());
        nscd.arg("--statistics").run().status.success()
    });
    daemon
}

/// The lookups that have reached the daemon. One that the shared mapping answers does not.
pub fn requests(host: &Host) -> u64 {
    let mut nscd = host.command(&program());
    let statistics = nscd.arg("--statistics").env("LC_ALL", "C").run().succeeds();
    let counters = statistics.stdout.lines().filter_map(|line| {
        let (count, what) = line.trim().split_once("  cache ")?;
        (what.starts_with("hits") || what.starts_with("misses")).then_some(count)
    });
    counters.map(|count| count.parse::<u64>().unwrap()).sum()
}
