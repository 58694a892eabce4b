//! Commands that meet a run which is waiting for a slow source or target.

use std::collections::HashMap;
use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rustix::process::Signal;
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::loopback::wait_until;
use sup_tests::{Gate, Publisher, Running, Site};

use super::every::http_source;
use super::metrics::{SETTING, assert_has};
use super::{break_source, problems, run, users};

const BUSY: &str = "[target.snapshot] is busy";

/// A publisher with text maps, whose uploads can be held up or refused.
struct Slow {
    site: Publisher,
    node: Site,
    uploads: Gate,
    refuses: Arc<AtomicBool>,
    _bucket: ScriptedHttp,
}

impl Slow {
    fn new(site: Site) -> Self {
        let (uploads, refuses) = (Gate::default(), Arc::<AtomicBool>::default());
        let (gate, refusal) = (uploads.clone(), refuses.clone());
        let objects = Mutex::new(HashMap::<String, Vec<u8>>::new());
        let bucket = ScriptedHttp::start(move |request| {
            if request.method != "PUT" {
                let object = objects.lock().unwrap().get(&request.path).cloned();
                return object.map_or(Reply::status(404), Reply::ok);
            }
            gate.pass();
            if refusal.load(Ordering::SeqCst) {
                return Reply::status(403);
            }
            (objects.lock().unwrap()).insert(request.path.clone(), request.body.clone());
            Reply::status(200)
        });
        let (site, url) = (Publisher::new(site), bucket.url());
        let settings = format!(
            "endpoint = '{url}'\naccess_key_id = 'id'\nsecret_access_key_file = 'secret'\n\
             retries = 0\ntimeout = '1h'\n[target.text]\ndir = 'maps'\n{SETTING}"
        );
        site.write("secret", "hunter2");
        site.publish_to("s3://people/snapshot", &settings);
        Self {
            node: site.node_at(&format!("{url}/people/snapshot"), ""),
            site,
            uploads,
            refuses,
            _bucket: bucket,
        }
    }

    fn published() -> Self {
        let it = Self::new(Site::new());
        it.site.map("passwd", users(0..4)).sync().succeeds();
        it
    }

    /// The command is left in its upload of a fifth user, with its other target done.
    fn held_up(&self, command: &str) -> Running {
        self.site.map("passwd", users(0..5));
        let running = self.uploads.catch(|| Running::start(&self.site, command));
        wait_until("the maps have followed", || {
            let record = self.site.read("var/state/last-run.json");
            serde_json::from_str::<serde_json::Value>(&record).unwrap()["work"]["text"].is_null()
        });
        assert!(self.site.read("maps/passwd.cache").contains("u4:"));
        running
    }

    fn on_node(&self) -> String {
        run(&self.node, "sync --force").succeeds();
        active(&self.node)
    }
}

fn active(site: &Site) -> String {
    let passwd = site.getent(&["passwd"]).stdout;
    let lines = passwd.lines().filter(|it| !it.ends_with("nologin"));
    Vec::from_iter(lines.filter_map(|it| it.split(':').next())).join(" ")
}

#[test]
fn each_command_publishes_at_once_and_the_busy_target_catches_up() {
    let it = Slow::published();
    let holder = it.held_up("sync");
    let site = &it.site;
    for (command, expected) in [
        ("lock u0", "u1 u2 u3 u4"),
        ("lock u1", "u2 u3 u4"),
        ("unlock u0", "u0 u2 u3 u4"),
        ("grant u2 --until 1h --sudo", "u0 u2 u3 u4"),
    ] {
        run(site, command).succeeds().complains(BUSY);
        assert_eq!(active(site), expected);
    }
    let outcome = run(site.map("passwd", users(0..6)), "sync --json").succeeds();
    let targets = outcome.json()["targets"].take();
    let busy = (targets.as_array().unwrap().iter()).filter(|it| it["busy"] == true);
    assert_eq!(Vec::from_iter(busy.map(|it| &it["name"])), ["snapshot"]);
    assert!(site.read("maps/passwd.cache").contains("u5:"));
    assert_eq!(it.uploads.waiting(), 1);
    assert!(problems(site, "").is_empty());

    it.uploads.open();
    assert_eq!(holder.exit_status(), Some(0));
    assert_eq!(it.on_node(), "u0 u2 u3 u4 u5");
    site.sync().succeeds().never_shows("> snapshot");
    assert!(!site.path("var/state/behind-snapshot").exists());
}

#[test]
fn a_rollback_reaches_the_busy_target() {
    let it = Slow::published();
    let holder = it.held_up("sync");
    run(&it.site, "rollback").succeeds().complains(BUSY);
    assert_eq!(active(&it.site), "u0 u1 u2 u3");
    it.uploads.open();
    assert_eq!(holder.exit_status(), Some(0));
    assert_eq!(it.on_node(), "u0 u1 u2 u3");
}

#[test]
fn the_busy_target_takes_the_settings_of_the_later_run() {
    let it = Slow::published();
    let holder = it.held_up("sync");
    it.site.map("group", "few:x:30001:u0,u1,u2,u4\n");
    let site = it.site.configure("[access]\nlogin = ['few']");
    run(site, "sync --force").succeeds().complains(BUSY);
    it.uploads.open();
    assert_eq!(holder.exit_status(), Some(0));
    assert_eq!(it.on_node(), "u0 u1 u2 u4");
}

#[test]
fn what_a_killed_holder_leaves_is_done_by_a_sync_that_fails() {
    let it = Slow::published();
    let holder = it.held_up("sync");
    run(&it.site, "lock u0").succeeds().complains(BUSY);
    holder.signal(Signal::KILL);
    assert_eq!(holder.exit_status(), None);
    assert_eq!(problems(&it.site, ""), ["last-run"]);
    it.uploads.open();
    break_source(&it.site);
    it.site.sync().exits(1);
    assert_eq!(it.on_node(), "u1 u2 u3 u4");
    assert_has(&it.site, &["sup_consecutive_failures 2"]);
}

#[test]
fn a_failure_stands_while_the_target_is_left_to_another_run() {
    let it = Slow::published();
    it.refuses.store(true, Ordering::SeqCst);
    run(&it.site, "lock u0").exits(4);
    let holder = it.held_up("sync");
    it.site.sync().succeeds();
    assert_eq!(problems(&it.site, ""), ["target"]);
    let status = run(&it.site, "status --json").json();
    assert_eq!(status["unrevoked"][0]["user"], "u0");
    assert_has(&it.site, &["sup_last_run_success 0"]);

    // The holder ends last, but its read is the older one.
    break_source(&it.site);
    it.site.sync().exits(1);
    it.refuses.store(false, Ordering::SeqCst);
    it.uploads.open();
    assert_eq!(holder.exit_status(), Some(0));
    assert_eq!(problems(&it.site, ""), ["last-run"]);
    run(&it.site, "lock u1").succeeds();
    assert_eq!(problems(&it.site, ""), ["last-run"]);
}

#[test]
fn a_target_that_hangs_fails_status_and_the_later_runs() {
    let it = Slow::published();
    it.site.configure("status.stuck_after = '1s'");
    let holder = it.held_up("sync");
    let is_stuck = || problems(&it.site, "") == ["stuck"];
    wait_until("it is stuck", is_stuck);
    it.site.sync().exits(4).complains("for over 1s");
    assert_has(&it.site, &["sup_last_run_success 0"]);
    it.uploads.open();
    assert_eq!(holder.exit_status(), Some(0));
    assert!(problems(&it.site, "").is_empty());
}

#[test]
fn one_process_goes_on_publishing_and_lets_its_target_finish() {
    for (command, signal) in [
        ("sync --every 20ms", Some(Signal::TERM)),
        ("sync --while-busy 20ms", None),
    ] {
        let it = Slow::published();
        let service = it.held_up(command);
        it.site.write("next", users(1..5));
        fs::rename(it.site.path("next"), it.site.path("source/passwd")).unwrap();
        wait_until("u0 has left", || active(&it.site) == "u1 u2 u3 u4");
        service.wait_for(BUSY, 1);
        signal.into_iter().for_each(|it| service.signal(it));
        it.uploads.open();
        assert_eq!(service.exit_status(), Some(0));
        assert_eq!(it.on_node(), "u1 u2 u3 u4");
        assert!(problems(&it.site, "").is_empty());
    }
}

#[test]
fn serve_publishes_a_departure_during_an_upload() {
    let it = Slow::new(Site::for_pushes());
    let receiver = it.site.serve(&[]);
    let mut provider = receiver.connect();
    let leaver = it.uploads.catch(|| provider.add_user("leaver"));
    provider.add_user("stayer");
    provider.send(&format!("DELETE /Users/{leaver}"), "", 204);
    wait_until("they have left", || active(&it.site) == "stayer");
    it.uploads.open();
    assert!(receiver.terminate().success());
    assert_eq!(it.on_node(), "stayer");
}

/// A sync that hears `news` only after a lock must not publish over that.
fn lock_during_a_read(site: &Site, reads: &Gate, news: impl FnOnce(), expected: &str) {
    news();
    let sync = reads.catch(|| Running::start(site, "sync"));
    run(site, "lock u0").succeeds().never_shows("waiting");
    assert!(!active(site).contains("u0"));
    site.sync().exits(1).complains("already running");
    reads.open();
    assert_eq!(sync.exit_status(), Some(0));
    assert_eq!(active(site), expected);
    assert!(problems(site, "").is_empty());
    run(site, "unlock u0").succeeds();
    assert_eq!(active(site), format!("u0 {expected}"));
    site.sync().succeeds();
}

#[test]
fn a_lock_does_not_wait_for_a_source() {
    let (reads, passwd) = (Gate::default(), Arc::new(Mutex::new(users(0..2))));
    let (gate, served) = (reads.clone(), passwd.clone());
    let server = ScriptedHttp::start(move |_| {
        gate.pass();
        Reply::ok(served.lock().unwrap().clone())
    });
    let site = Site::new();
    site.write("sup.toml", http_source(&server))
        .sync()
        .succeeds();
    lock_during_a_read(&site, &reads, || {}, "u1");
    let news = || *passwd.lock().unwrap() = users(0..3);
    lock_during_a_read(&site, &reads, news, "u1 u2");
}

#[test]
fn a_lock_on_a_node_does_not_wait_for_the_snapshot() {
    let (publisher, reads) = (Publisher::new(Site::new()), Gate::default());
    publisher.map("passwd", users(0..2)).sync().succeeds();
    let (gate, file) = (reads.clone(), publisher.file());
    let server = ScriptedHttp::start(move |_| {
        gate.pass();
        Reply::ok(fs::read(&file).unwrap())
    });
    let node = publisher.node_at(&format!("{}/", server.url()), "");
    node.sync().succeeds();
    lock_during_a_read(&node, &reads, || {}, "u1");
    let news = || _ = publisher.map("passwd", users(0..3)).sync().succeeds();
    lock_during_a_read(&node, &reads, news, "u1 u2");
}
