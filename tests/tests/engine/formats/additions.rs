//! What came after release 0.1.0 without a new version, since that release skips it.

use std::fs;
use std::path::PathBuf;

use sup_tests::{Site, artifacts};

use super::{Format, opening, run};

const ADAS_END: &str = "until 2999-01-01T15:00:00Z";

fn sample(name: &str) -> PathBuf {
    (artifacts::checkout().join("tests/tests/formats/samples/additions-1")).join(name)
}

fn with_files(site: Site, paths: &[&str]) -> Site {
    for path in paths {
        site.write(
            path,
            fs::read(sample(path.rsplit('/').next().unwrap())).unwrap(),
        );
    }
    site
}

#[test]
fn the_time_of_day_at_which_an_account_ends_is_kept_by_a_cache_and_by_a_snapshot() {
    let host = with_files(Site::new(), &["var/cache.db"]);
    run(&host, "verify");
    run(host.map("passwd", ""), "explain ada").says(ADAS_END);

    let node = with_files(Site::new(), &["www/sup.snapshot", "public-key"]);
    opening::snapshot(&node);
    run(&node, "explain ada").says(ADAS_END);
}

/// It has the snapshot in this folder, and has not synced yet.
fn node_of(folder: &str) -> Site {
    let node = Site::new();
    for (name, path) in [
        ("sup.snapshot", "www/sup.snapshot"),
        ("public-key", "public-key"),
    ] {
        node.write(path, fs::read(sample(folder).join(name)).unwrap());
    }
    node
}

/// `hpc` lists `R&D` and the refused `a:b`. `deep` is three links below it, and the depth is 2.
#[test]
fn a_snapshot_keeps_names_of_any_kind_refused_groups_and_the_depth() {
    let node = node_of("groups");
    opening::snapshot(&node);
    node.getent(&["group"]).prints(
        "R&D:x:71001:ada,bo,dee\nTeam (Optics):x:71002:bo,dee\ndeep:x:71004:dee\n\
         hpc:x:71000:ada,bo,cy\n",
    );
}

#[test]
fn a_snapshot_keeps_the_denials_and_the_grants_by_name() {
    let node = node_of("access");
    let answers = opening::snapshot(&node);
    assert!(answers.contains("deny_users = [\"bo\"]"), "{answers}");
    assert!(
        answers.contains("login_users = [\"ada\", \"bo\"]"),
        "{answers}"
    );
    node.getent(&["passwd"])
        .prints("ada:x:70001:70000::/home/ada:/bin/sh\n");
}

#[test]
fn a_cache_keeps_its_members_hidden_and_a_snapshot_its_primary_gid() {
    let read = |name: &str| fs::read(sample("overrides").join(name)).unwrap();
    let host = Site::new();
    run(host.write("var/cache.db", read("cache.db")), "verify");
    host.getent(&["group", "lab"]).prints("lab:x:70500:\n");
    host.getent(&["initgroups", "ada"]).says("70500");

    let node = Site::new();
    node.write("www/sup.snapshot", read("sup.snapshot"))
        .write("public-key", read("public-key"));
    opening::snapshot(&node);
    node.getent(&["passwd", "ada"]).says(":70001:70900:");
}

#[test]
fn a_snapshots_age_still_outranks_the_spare_expiry() {
    let node = with_files(Site::new(), &["var/cache.db", "var/snapshot-age"]);
    run(node.write("var/keys-expire", "1\n"), "keys ada").has_no_complaint();
}

#[test]
fn a_line_of_the_log_gives_each_user_that_it_is_about() {
    let site = with_files(Site::new(), &["var/state/log"]);
    assert_eq!(run(&site, "log").stdout.lines().count(), 200);
    run(&site, "log u100").says("added user u100 (uid 70100)");
}

#[test]
fn the_count_of_acknowledged_pushes_tells_its_database_from_an_older_one() {
    let paths = ["var/state/pushed.db", "var/state/pushes-acknowledged"];
    run(&with_files(Site::for_pushes(), &paths), "sync").says("+ user ada");

    let site = with_files(Site::for_pushes(), &paths[1..]);
    let older = fs::read(Format::Pushed.folder(1).join("pushed.db")).unwrap();
    site.write(paths[0], older)
        .sync()
        .exits(1)
        .complains("acknowledged");
}

/// There is no source, so all that `unlock` gives back is from the sample.
#[test]
fn a_lock_is_kept_by_the_list_and_by_the_cache_and_the_kept_directory_lifts_it() {
    for paths in [
        &["cache.db", "state/directory"][..],
        &["cache.db", "state/directory", "state/overrides"],
    ] {
        let host = Site::new();
        for path in paths {
            let name = format!("../locks-1/{}", path.trim_start_matches("state/"));
            host.write(&format!("var/{path}"), fs::read(sample(&name)).unwrap());
        }
        let listed = run(&host, "lock --list").says("ada (uid 70001): locked");
        assert_eq!(listed.stdout.contains("reason: stolen"), paths.len() == 3);
        run(&host, "keys ada").prints("");

        run(&host, "unlock ada");
        run(&host, "keys ada").says("ssh-ed25519");
        host.getent(&["group", "hpc"])
            .prints("hpc:x:71000:ada,bo\n");
        host.getent(&["shadow", "ada"]).says("$6$sample$");
    }
}
