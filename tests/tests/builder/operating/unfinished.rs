//! Syncs that leave no record of their own: killed, stuck or locked out.

use std::fs::{self, File};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::process::Signal;
use serde_json::{Value, json};
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::loopback::wait_until;
use sup_tests::{Running, Site};

use super::every::http_source;
use super::metrics::{SETTING, assert_has};
use super::{problems, published, run, users};

/// A healthy site whose source can be made to hang.
struct Hanging {
    site: Site,
    server: ScriptedHttp,
    hangs: Arc<AtomicBool>,
}

impl Hanging {
    fn new(stuck_after: &str) -> Self {
        let hangs = Arc::<AtomicBool>::default();
        let flag = hangs.clone();
        let server = ScriptedHttp::start(move |_| match flag.load(Ordering::SeqCst) {
            true => Reply::silence(),
            false => Reply::ok(users(0..2)),
        });
        let site = Site::new();
        site.write(
            "sup.toml",
            http_source(&server) + "timeout = '1h'\ndeadline = '1h'\n",
        );
        site.configure(&format!("{SETTING}stuck_after = '{stuck_after}'\n"));
        site.sync().succeeds();
        Self {
            site,
            server,
            hangs,
        }
    }

    fn start(&self, arguments: &str) -> Running {
        self.hangs.store(true, Ordering::SeqCst);
        self.server.take_requests();
        let sync = Running::start(&self.site, arguments);
        wait_until("it asks", || !self.server.take_requests().is_empty());
        sync
    }

    fn wait_for_metric(&self, sample: &str) {
        let metrics = || fs::read_to_string(self.site.path("sup.prom")).unwrap();
        wait_until(sample, || metrics().lines().any(|line| line == sample));
    }

    fn assert_recovers(&self) {
        self.hangs.store(false, Ordering::SeqCst);
        self.site.sync().succeeds();
        assert!(problems(&self.site, "").is_empty());
        assert_has(
            &self.site,
            &["sup_last_run_success 1", "sup_consecutive_failures 0"],
        );
    }
}

#[test]
fn a_run_that_is_under_way_is_healthy_and_one_that_dies_is_not() {
    let it = Hanging::new("1h");
    for (signal, failures) in [(Signal::KILL, 1), (Signal::ABORT, 2), (Signal::TERM, 3)] {
        let sync = it.start("sync");
        // An earlier death stands while the next run is under way.
        assert_eq!(problems(&it.site, "").len(), usize::from(failures > 1));
        it.site.sync().exits(1).complains("already running");
        sync.signal(signal);
        assert_eq!(sync.exit_status(), None);
        assert_eq!(problems(&it.site, ""), ["last-run"]);
        assert_eq!(
            run(&it.site, "status --json").json()["consecutive_failures"],
            failures
        );
        it.wait_for_metric(&format!("sup_consecutive_failures {failures}"));
        assert_has(&it.site, &["sup_last_run_success 0"]);
    }
    it.hangs.store(false, Ordering::SeqCst);
    run(&it.site, "doctor")
        .exits(1)
        .says("ended without a record");
    it.assert_recovers();
}

#[test]
fn a_service_that_is_asked_to_stop_has_not_failed() {
    let it = Hanging::new("1h");
    let service = it.start("sync --every 1h");
    service.signal(Signal::TERM);
    assert_eq!(service.exit_status(), Some(0));
    assert!(problems(&it.site, "").is_empty());
    assert_has(&it.site, &["sup_last_run_success 1"]);
}

#[test]
fn a_stuck_run_is_unhealthy_even_if_it_is_frozen_and_after_a_restart() {
    let it = Hanging::new("1s");
    let service = it.start("sync --every 1h");
    service.signal(Signal::STOP);
    it.wait_for_metric("sup_last_run_success 0");
    assert_eq!(problems(&it.site, ""), ["stuck"]);
    service.signal(Signal::CONT);
    service.signal(Signal::TERM);
    assert_eq!(service.exit_status(), Some(0));
    assert_eq!(problems(&it.site, ""), ["last-run"]);
    it.assert_recovers();
}

#[test]
fn a_lock_that_another_program_keeps_for_long_is_unhealthy() {
    let site = published(0..2);
    site.configure(SETTING).sync().succeeds();
    let lock = File::open(site.path("var/state/lock")).unwrap();
    lock.lock().unwrap();
    site.untouched_by(Site::sync).exits(1);

    let record = "var/state/last-run.json";
    let mut long_ago: Value =
        serde_json::from_slice(&fs::read(site.path(record)).unwrap()).unwrap();
    long_ago["last_run"]["ended"] = json!(1_000_000_000);
    site.write(record, long_ago.to_string()).sync().exits(1);
    assert_eq!(problems(&site, ""), ["last-run"]);
    assert_has(&site, &["sup_last_run_success 0"]);
    lock.unlock().unwrap();
    site.sync().succeeds();
    assert!(problems(&site, "").is_empty());
}
