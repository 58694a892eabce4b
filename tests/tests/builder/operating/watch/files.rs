use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;

use sup_tests::Site;

use super::{has, published, put, run, users, watch};

fn rename(site: &Site, from: &str, to: &str) {
    fs::rename(site.path(from), site.path(to)).unwrap();
}

fn point(site: &Site, link: &str, target: &str) {
    symlink(target, site.path("link")).unwrap();
    rename(site, "link", link);
}

#[test]
fn it_follows_every_way_of_replacing_a_map() {
    let site = published(0..1);
    let watcher = watch(&site, "");
    let mut count = 1;
    let mut after = |how: &str, change: &dyn Fn(String)| {
        count += 1;
        change(users(0..count));
        watcher.until(how, || has(&site, &format!("u{}", count - 1)));
    };
    after("a write in place", &|it| _ = site.map("passwd", it));
    after("a rename", &|it| {
        rename(site.write("next", it), "next", "source/passwd");
    });
    after("a swapped folder", &|it| {
        rename(site.write("new/passwd", it), "source", "old");
        rename(&site, "new", "source");
    });
    after("a write in the new folder", &|it| {
        _ = site.map("passwd", it)
    });
    after("a write under another name", &|it| {
        fs::hard_link(site.path("source/passwd"), site.path("twin")).unwrap();
        fs::write(site.path("twin"), it).unwrap();
    });
    after("a ConfigMap", &|it| {
        point(site.map("..1/passwd", it), "source/..data", "..1");
        point(&site, "source/passwd", "..data/passwd");
    });
    after("its update", &|it| {
        point(site.map("..2/passwd", it), "source/..data", "..2");
        fs::remove_dir_all(site.path("source/..1")).unwrap();
    });
    after("a folder that is made again, as a link", &|it| {
        fs::remove_dir_all(site.path("source")).unwrap();
        point(site.write("releases/1/passwd", it), "source", "releases/1");
    });
    after("a swap further up", &|it| {
        rename(site.write("staged/1/passwd", it), "releases", "retired");
        rename(&site, "staged", "releases");
    });
    site.map("group", "optics:x:800000:u0\n");
    watcher.until("a new map", || {
        site.getent(&["group", "optics"]).status.success()
    });
}

#[test]
fn a_writer_that_is_halfway_takes_nobody_away() {
    let site = Site::new();
    let group = "optics:x:800000:u0\n";
    site.map("passwd", users(0..6)).map("group", group);
    let watcher = watch(&site, "");

    let mut file = File::create(site.path("source/passwd")).unwrap();
    file.write_all(users(0..4).as_bytes()).unwrap();
    site.map("group", group);
    run(&site, "status").succeeds();
    file.write_all(users(4..7).as_bytes()).unwrap();
    drop(file);
    watcher.until("it is closed", || has(&site, "u6"));

    fs::remove_file(site.path("source/group")).unwrap();
    site.getent(&["group", "optics"]).succeeds();
    site.map("group", group);
    put(&site, 0..8);
    watcher.until("it is back", || has(&site, "u7"));
    run(&site, "log").never_shows("removed");

    fs::remove_file(site.path("source/group")).unwrap();
    let is_gone = || !site.getent(&["group", "optics"]).status.success();
    watcher.until("it stays away", is_gone);
}

#[test]
fn it_polls_for_what_inotify_does_not_tell() {
    let site = published(0..3);
    site.configure("[source]\npoll = '50ms'");
    let watcher = watch(&site, "");
    // truncate(2) neither opens nor closes.
    let mut perl = site.command("perl");
    perl.args(["-e", "truncate $ARGV[0], $ARGV[1] or die"]);
    perl.arg(site.path("source/passwd"));
    assert!(
        perl.arg(users(0..2).len().to_string())
            .status()
            .unwrap()
            .success()
    );
    watcher.until("it looks", || !has(&site, "u2"));
}
