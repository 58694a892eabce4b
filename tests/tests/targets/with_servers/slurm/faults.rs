//! slurmdbd away, a run that dies, and a sacctmgr that only says that it has worked.

use sup_tests::Site;

use super::{Cluster, PROJECTS};

#[test]
fn with_slurmdbd_hung_or_down_the_cache_is_published_and_the_next_run_catches_up() {
    let cluster = Cluster::new("timeout = '3s'");
    cluster.groups(&["cluster:amara,boris"]).synced();

    cluster.sh("kill -STOP $(cat /run/slurmdbd.pid)").succeeds();
    let hung = cluster.groups(&["cluster:boris,chiyo"]).sync().exits(4);
    hung.complains("sacctmgr did not finish within 3s. Check that slurmdbd")
        .complains("not revoked from amara");
    cluster.run("id", &["chiyo"]).succeeds();
    cluster
        .builder(&["status"])
        .exits(1)
        .complains("[target.slurm] failed");

    cluster.sh("kill -KILL $(cat /run/slurmdbd.pid)").succeeds();
    cluster
        .wait_for_slurmdbd_to_end()
        .sync()
        .exits(4)
        .complains("Check that slurmdbd");
    cluster
        .builder(&["doctor"])
        .exits(1)
        .says("PROBLEM  slurm: sacctmgr");
    cluster
        .builder(&["explain", "chiyo"])
        .succeeds()
        .says("slurm:  not checked: sacctmgr");

    cluster.start_slurmdbd();
    cluster.slurm("").synced().says("No change");
    assert_eq!(cluster.associations(), ["boris base", "chiyo base"]);
}

#[test]
fn only_the_state_is_believed_and_what_a_dead_run_made_is_still_sups() {
    let cluster = Cluster::new("bin_dir = '/run/bin'");
    let on_a_change = |script: &str| {
        let real = "/usr/bin/sacctmgr \"$@\"";
        let wrapper =
            format!("#!/bin/sh\ncase \"$2 $3\" in 'add user') {script};; *) exec {real};; esac\n");
        cluster.write("/run/bin/sacctmgr", wrapper.replace("REAL", real));
        cluster.sh("chmod 755 /run/bin/sacctmgr").succeeds();
        cluster.sync()
    };
    cluster
        .groups(&["cluster:amara,boris"])
        .sync()
        .exits(4)
        .complains("sacctmgr is not installed");
    on_a_change("true")
        .exits(4)
        .complains("cannot add amara, boris to account base");
    assert!(!on_a_change("REAL; kill -9 $PPID").status.success());
    cluster.groups(&["cluster:boris,chiyo"]);
    on_a_change("REAL; false").succeeds();
    assert_eq!(cluster.associations(), ["boris base", "chiyo base"]);

    // One name fails each list that it is in.
    cluster.groups(&["cluster:amara,boris,chiyo,dmitri", "proj-x:amara"]);
    cluster.slurm(&format!("bin_dir = '/run/bin'\n{PROJECTS}"));
    on_a_change("case \"$*\" in *amara*base) echo no >&2; false;; *) REAL;; esac")
        .exits(4)
        .complains("cannot add amara to account base: no");
    let others = ["boris base", "chiyo base", "dmitri base"];
    assert_eq!(cluster.associations(), others);

    cluster.slurm("cluster = 'c9'");
    for arguments in [&["sync", "--dry-run"][..], &["sync"]] {
        (cluster.builder(arguments).exits(4)).complains("sacctmgr add cluster c9");
    }
    cluster
        .slurm("")
        .write("/var/lib/sup/state/slurm.json", "{");
    cluster.sync().exits(4).complains("slurm.json is damaged");
}

#[test]
fn a_setting_that_sacctmgr_could_misread_is_refused() {
    for (setting, complaint) in [
        ("default_account = 'a,b'", "ASCII letters"),
        ("default_account = 'Root'", "root account"),
        ("cluster = '-x'", "ASCII letters"),
        ("accounts.p = { parent = 'a' }", "groups"),
        ("accounts.'a b'.groups = 'x'", "must be named with"),
        (
            "accounts.p = { groups = 'x', limits.MaxWall = '2days' }",
            "must be minutes",
        ),
        (
            "accounts.p = { groups = 'x', limits.MaxJob = 1 }",
            "limits.MaxJobs",
        ),
        (
            "accounts.p = { groups = 'x', limits.MaxWall = '1 where' }",
            "must be a number",
        ),
        (
            "accounts.p = { groups = 'x', qos = 'a', default_qos = 'b' }",
            "one of those in",
        ),
    ] {
        let site = Site::new();
        site.configure(&format!("[target.slurm]\n{setting}"))
            .sync()
            .exits(2)
            .complains(complaint);
    }
}

#[test]
fn whoever_keeps_what_they_have_lost_is_named_on_every_run() {
    let cluster = Cluster::new(PROJECTS);
    let everybody = "cluster:amara,boris,chiyo,dmitri";
    cluster
        .groups(&[everybody, "proj-x:boris", "wardens:chiyo"])
        .synced();
    cluster.groups(&["cluster:boris,chiyo,dmitri", "proj-x:"]);
    let real = "exec /usr/bin/sacctmgr \"$@\"";
    for (on_change, on_list) in [
        ("kill -9 $PPID", real),
        ("", "false"),
        ("true", real),
        ("false", real),
    ] {
        let wrapper = format!("#!/bin/sh\ncase $2 in list) {on_list};; *) {on_change};; esac\n");
        cluster.write("/usr/local/bin/sacctmgr", wrapper);
        let sync = cluster.sh("chmod 755 /usr/local/bin/sacctmgr; sup-builder sync");
        if !on_change.starts_with("kill") {
            (sync.exits(4))
                .complains("not revoked from amara: can still submit to account base")
                .complains("not revoked from boris: can still submit to account proj-x")
                .complains("not revoked from chiyo: still has AdminLevel Administrator")
                .never_shows("dmitri");
        }
    }
    cluster.builder(&["status"]).exits(1).complains("boris");
    cluster.sh("rm /usr/local/bin/sacctmgr").succeeds();
    cluster.synced();
    cluster.builder(&["status"]).succeeds();
}
