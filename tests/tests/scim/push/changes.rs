//! A sync does only the work that the pushes since the last one call for, with the same result.

use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixDatagram;
use std::time::Duration;

use serde_json::json;
use sup_tests::loopback::wait_until;
use sup_tests::{Run, Running, Site};

use super::{PARKED, await_entry, await_user};

/// A sync that reads the records removes this file, and writes it again.
fn checkpoint(site: &Site) -> (i64, i64) {
    let file = site.path("var/state/checkpoint-directory").metadata();
    file.map(|it| (it.ctime(), it.ctime_nsec())).unwrap()
}

#[test]
fn serve_publishes_what_a_whole_read_by_another_process_would() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let (mut provider, mut rng) = (receiver.connect(), fastrand::Rng::with_seed(1));
    let mut users = Vec::from_iter((0..6).map(|it| provider.add_user(&format!("u{it}"))));
    let group = provider.create("/Groups", json!({"displayName": "lab"}));
    for step in 0..8 {
        let [user, member] = [(); 2].map(|()| rng.choice(&users).unwrap().clone());
        let replace = |value| json!([{"op": "replace", "value": value}]);
        let members = json!({"members": [{"value": member}, {"value": users[0]}]});
        provider.patch(&format!("/Groups/{group}"), replace(members), 204);
        let path = format!("/Users/{user}");
        match step % 4 {
            0 => _ = provider.patch(&path, replace(json!({"active": false})), 200),
            1 => _ = provider.patch(&path, replace(json!({"userName": format!("r{step}")})), 200),
            2 => {
                provider.send(&format!("DELETE {path}"), "", 204);
                users.retain(|it| *it != user);
            }
            _ => _ = site.configure(["source.attributes.gecos = 'id'", ""][step / 4]),
        }
        users.push(provider.add_user(&format!("new{step}")));
        await_user(&site, &format!("new{step}"));
        wait_until("a whole read finds nothing left to change", || {
            let plan = site.builder(&["sync", "--dry-run"]).run().succeeds();
            plan.stdout.matches("0 added, 0 changed, 0 removed").count() == 2
        });
    }
}

#[test]
fn the_timers_sync_reads_no_record_until_something_is_pushed_or_a_start_comes() {
    let site = Site::for_pushes();
    site.configure("source.attributes.valid_from = 'title'");
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    let (ann, bo) = (provider.add_user("ann"), provider.add_user("bo"));
    let members = json!([{"value": ann}, {"value": bo}]);
    provider.create("/Groups", json!({"displayName": "lab", "members": members}));
    await_entry(&site, "group", "lab", "ann,bo");
    provider.send(&format!("DELETE /Users/{ann}"), "", 204);
    await_entry(&site, "group", "lab", ":bo");
    // It waits for the end of the run, and a killed server would leave that unfinished.
    receiver.terminate();
    let of_serve = checkpoint(&site);
    site.sync().says("No change");
    assert_eq!(checkpoint(&site), of_serve);

    let receiver = site.serve(&[]);
    let start = site.command("date").args(["-uIs", "-d2 seconds"]).run();
    let cy = json!({"userName": "cy", "title": start.stdout.trim()});
    receiver.connect().create("/Users", cy);
    wait_until("a sync lets cy in", || {
        site.sync().succeeds();
        let entry = site.getent(&["passwd", "cy"]).succeeds();
        !entry.stdout.contains(PARKED)
    });
}

/// Returns once it has told systemd that it is ready.
fn start_service(site: &Site, arguments: &[&str]) -> Running {
    let socket = UnixDatagram::bind(site.path("notify")).unwrap();
    (socket.set_read_timeout(Some(Duration::from_secs(120)))).unwrap();
    let mut builder = site.builder(arguments);
    builder.env("NOTIFY_SOCKET", site.path("notify"));
    let (service, mut message) = (Running::of(site, builder), [0_u8; 64]);
    let length = socket.recv(&mut message).unwrap();
    assert_eq!(message[..length].trim_ascii(), b"READY=1");
    service
}

#[test]
fn serve_is_ready_once_it_listens() {
    let site = Site::for_pushes();
    let _service = start_service(&site, &["serve"]);
    assert!(site.path("var/state/pushed.db").exists());
}

#[test]
fn a_watch_beside_serve_hears_of_a_push() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut provider = receiver.connect();
    provider.add_user("ann");
    await_user(&site, "ann");
    let watcher = start_service(&site, &["sync", "--watch"]);
    // The watch keeps its configuration, and `serve` does not. So only the watch can publish now.
    site.configure("accounts.shel = '/bin/sh'");
    provider.add_user("bo");
    watcher.until("bo resolves", || {
        site.getent(&["passwd", "bo"]).status.success()
    });
}
