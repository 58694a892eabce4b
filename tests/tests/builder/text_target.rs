//! `[target.text]`: the bytes and modes of what it writes. Another suite asks libnss-cache.

use std::fs;
use std::os::unix::fs::MetadataExt;

use sup_tests::{Run, Site, ssh_key};

use crate::users;

fn site() -> Site {
    let site = Site::new();
    site.configure("target.text.dir = 'var/maps'");
    site.map(
        "passwd",
        "b:x:700001:800000::/b:/s\nzoë:x:70002:800000:Zoë:/z:/s\n",
    );
    site.map("group", "lab:x:800000:zoë,b\n")
        .map("netgroup", "nodes (n1, ,-) gpus\n");
    site
}

fn read(site: &Site, name: &str) -> String {
    fs::read_to_string(site.path(&format!("var/maps/{name}"))).unwrap()
}

#[test]
fn the_maps_follow_locks_and_grants_while_the_source_is_down() {
    let site = site();
    site.write("sup.d/access.toml", "access.login_users = ['b']");
    site.map("sshkey", format!("b:{}\n", ssh_key(1)))
        .sync()
        .succeeds();
    fs::remove_file(site.path("source/passwd")).unwrap();
    let maps =
        || ["passwd", "shadow", "sshkey", "group"].map(|it| read(&site, &format!("{it}.cache")));
    let run = |words: &[&str]| site.builder(words).run().succeeds();
    let before = maps();

    run(&["lock", "b"]);
    let [passwd, shadow, keys, group] = maps();
    assert!(passwd.contains("/b:/usr/sbin/nologin") && shadow.contains("b:*::::::1:"));
    assert!(!keys.contains("ssh-") && !group.contains(":b"));
    run(&["unlock", "b"]);
    assert_eq!(maps(), before);

    run(&["grant", "zoë", "--until", "48h"]);
    let shadow = site.getent(&["shadow", "zoë"]).succeeds().stdout;
    assert!(!shadow.ends_with("::\n") && maps()[1].contains(&shadow));
    run(&["grant", "--remove", "zoë"]);
    assert_eq!(maps(), before);
}

#[test]
fn maps_and_indexes_are_in_the_formats_of_nsscache_counted_in_bytes() {
    let site = site();
    site.sync().succeeds().says("> text: write ");
    for (name, expected) in [
        (
            "passwd.cache",
            "b:x:700001:800000::/b:/s\nzoë:x:70002:800000:Zoë:/z:/s\n",
        ),
        ("passwd.cache.ixname", "b\x000\0\0\0\0\0\nzoë\x0025\0\n"),
        ("passwd.cache.ixuid", "700001\x000\0\0\n70002\x0025\0\0\n"),
        ("group.cache", "lab:x:800000:b,zoë\n"),
        ("group.cache.ixname", "lab\x000\0\n"),
        ("group.cache.ixgid", "800000\x000\0\n"),
        ("shadow.cache", "b:*:::::::\nzoë:*:::::::\n"),
        ("shadow.cache.ixname", "b\x000\0\0\0\0\0\nzoë\x0011\0\n"),
        ("sshkey.cache", "b:\nzoë:\n"),
        ("sshkey.cache.ixname", "b\x000\0\0\0\0\nzoë\x003\0\n"),
        ("netgroup", "nodes (n1,,-) gpus\n"),
    ] {
        assert_eq!(read(&site, name), expected, "{name}");
        let mode = if name.starts_with("shadow") {
            0o640
        } else {
            0o644
        };
        assert_eq!(
            site.files()[&format!("var/maps/{name}")].mode,
            mode,
            "{name}"
        );
    }
    assert_eq!(fs::read_dir(site.path("var/maps")).unwrap().count(), 11);
}

#[test]
fn keys_are_python_lists_and_all_maps_read_back_as_the_same_cache() {
    let site = site();
    let keys = [
        format!("command=\"a\\b\" {} it's", ssh_key(1)),
        format!("{} it's", ssh_key(2)),
    ];
    site.map("sshkey", format!("b:{}\nb:{}\n", keys[0], keys[1]))
        .sync()
        .succeeds();
    let expected = format!(
        "b:['command=\"a\\\\b\" {} it\\'s', \"{}\"]\n",
        ssh_key(1),
        keys[1]
    );
    assert!(read(&site, "sshkey.cache").starts_with(&expected));

    let reader = Site::new();
    reader.configure(&format!("source.dir = {:?}", site.path("var/maps")));
    reader.sync().succeeds().has_no_complaint();
    assert_eq!(
        fs::read(reader.cache()).unwrap(),
        fs::read(site.cache()).unwrap()
    );
}

#[test]
fn a_second_run_a_dry_run_and_a_refused_run_write_nothing() {
    let site = site();
    site.sync().succeeds();
    site.unchanged_by(Site::sync)
        .succeeds()
        .never_shows("write");
    site.map("passwd", users(0..1));
    site.unchanged_by(|site| site.builder(&["sync", "-n"]).run())
        .says("> text: write ");
    site.map("passwd", "").unchanged_by(Site::sync).exits(3);
}

#[test]
fn a_new_map_is_dated_after_the_old_indexes_even_within_one_second() {
    let site = site();
    let mtime = |name: &str| {
        fs::metadata(site.path(&format!("var/maps/{name}")))
            .unwrap()
            .mtime()
    };
    site.sync().succeeds();
    let old_index = mtime("passwd.cache.ixname");
    site.map("passwd", users(0..1)).sync().succeeds();
    assert!(mtime("passwd.cache") > old_index);
    assert_eq!(mtime("passwd.cache"), mtime("passwd.cache.ixname"));
}

#[test]
fn a_failed_target_is_exit_4_with_the_cache_published_and_the_next_run_catches_up() {
    let site = site();
    site.write("var/maps", "in the way");
    site.sync()
        .exits(4)
        .complains("[target.text] failed: cannot write")
        .complains("var/maps");
    site.getent(&["passwd", "b"]).succeeds();
    let report = site.builder(&["sync", "--json"]).run().exits(4).json();
    assert!(report["targets"][0]["error"].is_string());

    fs::remove_file(site.path("var/maps")).unwrap();
    site.sync().succeeds().says("No change");
    fs::remove_file(site.path("var/maps/group.cache.ixgid")).unwrap();
    site.sync()
        .succeeds()
        .says("group.cache\n")
        .never_shows("passwd.cache");
    assert!(read(&site, "group.cache.ixgid").starts_with("800000"));
}

#[test]
fn maps_can_be_chosen_and_renamed_but_never_onto_the_local_files() {
    let site = site();
    site.configure(
        "[target.text]\ndir = 'var/maps'\nmaps = ['netgroup']\nfiles.netgroup = 'ng.cache'",
    );
    site.sync().succeeds();
    assert_eq!(read(&site, "ng.cache"), "nodes (n1,,-) gpus\n");
    assert_eq!(fs::read_dir(site.path("var/maps")).unwrap().count(), 1);

    site.configure("[target.text]\ndir = '/etc'\nfiles.passwd = 'passwd'");
    site.builder(&["sync", "--dry-run"])
        .run()
        .exits(2)
        .complains("would overwrite /etc/passwd");
}

#[test]
fn a_netgroup_file_is_emptied_only_if_sup_wrote_it() {
    let site = site();
    site.write("var/maps/netgroup", "own (a,,)\n")
        .map("netgroup", "")
        .sync()
        .succeeds();
    assert_eq!(read(&site, "netgroup"), "own (a,,)\n");
    site.map("netgroup", "nodes (n1,,)\n").sync().succeeds();
    site.map("netgroup", "").sync().succeeds();
    assert_eq!(read(&site, "netgroup"), "");
}

#[test]
fn whoever_keeps_access_through_maps_that_cannot_be_replaced_is_named_until_they_are() {
    let site = site();
    site.map("sshkey", format!("b:{}\n", ssh_key(1)));
    site.sync().succeeds();
    // The maps before this one are replaced, and those after it are not.
    let index = site.path("var/maps/passwd.cache.ixname");
    fs::remove_file(&index).unwrap();
    fs::create_dir_all(index.join("in the way")).unwrap();
    site.map("group", "lab:x:800000:b\n")
        .map("sshkey", format!("b:{}\n", ssh_key(2)));
    for _ in 0..2 {
        (site.sync().exits(4))
            .complains("not revoked from zoë: is still in group lab")
            .never_shows("from b");
    }
    site.builder(&["status"]).run().exits(1).complains("zoë");
    fs::remove_dir_all(index).unwrap();
    site.sync().succeeds();
    assert_eq!(read(&site, "group.cache"), "lab:x:800000:b\n");
}
