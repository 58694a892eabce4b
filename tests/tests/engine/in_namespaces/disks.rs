//! Publishing onto a file system that is full or read-only.

use std::fs;

use sup_tests::{Outcome, PrivateEtc, Run, Site, artifacts};

const ALICE: &str = "alice:x:20001:30000::/home/alice:/bin/sh\n";

/// Publishes Alice onto a tmpfs of 256 KB, and runs `script` once the source has 5,000 more users.
fn on_small_disk(script: &str) -> Outcome {
    let site = Site::new();
    let user = |n| format!("user{n}:x:{n}:30000::/home/user{n}:/bin/sh\n");
    let crowd = String::from_iter((100_000..105_000).map(user));
    site.map("passwd", ALICE).write("crowd", crowd);
    fs::create_dir(site.path("var")).unwrap();
    let prelude = r#"
        run_sync() { "$BUILDER" -q -c sup.toml sync && echo 'exit 0' || echo "exit $?"; }
        mount -t tmpfs -o size=256k,mode=755 tmpfs var
        "$BUILDER" -q -c sup.toml sync
        cat crowd >>source/passwd
    "#;
    let mut shell = PrivateEtc::new(&site).command("sh");
    shell.args(["-ec", &format!("{prelude}{script}")]);
    shell.env("BUILDER", artifacts::builder());
    shell.current_dir(site.path("")).run().succeeds()
}

#[test]
fn a_full_disk_is_a_clear_error_that_keeps_the_old_cache_and_leaves_no_draft() {
    on_small_disk("run_sync; getent -s sup passwd; find var -type f | sort")
        .prints(&format!(
            "exit 1\n{ALICE}var/cache.db\nvar/runs.json\nvar/state/directory\nvar/state/directory-access\nvar/state/last-run.json\nvar/state/ledger.db\nvar/state/lock\nvar/state/log\nvar/state/turns\nvar/sync-mark\n"
        ))
        .complains("No space left on device")
        .complains("The cache is unchanged");
}

#[test]
fn the_run_after_space_is_freed_publishes() {
    on_small_disk(
        "run_sync
         mount -t tmpfs -o size=16m,mode=755 --options-mode=ignore -o remount tmpfs var
         run_sync; getent -s sup passwd | wc -l",
    )
    .prints("exit 1\nexit 0\n5001\n");
}

#[test]
fn a_read_only_folder_is_a_clear_error_and_is_still_served() {
    on_small_disk("mount -o remount,bind,ro var; run_sync; getent -s sup passwd")
        .prints(&format!("exit 1\n{ALICE}"))
        .complains("Read-only file system")
        .never_shows("Run as root");
}

/// Runs `fault` and a sync that would remove Alice, and then prints how the host's health looks.
fn health_after(fault: &str, metrics_file: &str) -> Outcome {
    on_small_disk(&format!(
        r#"mkdir sup.d; echo "status.metrics_file = '{metrics_file}'" >sup.d/metrics.toml
        head -1 crowd >source/passwd; echo '{}' >>source/passwd; run_sync
        head -1 crowd >source/passwd; {fault}; run_sync
        grep ^sup_last_run_success {metrics_file}
        "$BUILDER" -q status || echo "status $?"
        "$BUILDER" -q -c sup.toml doctor | grep -c 'PROBLEM  cache:.* no sync can publish'"#,
        ALICE.trim_end()
    ))
}

const UNHEALTHY: &str = "exit 0\nexit 1\nsup_last_run_success 0\nstatus 1\n1\n";

#[test]
fn a_read_only_folder_fails_status_doctor_and_the_metrics() {
    health_after("mount -o remount,bind,ro var", "sup.prom")
        .prints(UNHEALTHY)
        .complains("is read-only");
}

#[test]
fn a_full_folder_fails_them_even_if_the_metrics_are_on_it_and_names_who_is_left_in() {
    health_after("cat /dev/zero >var/filler || true", "var/sup.prom")
        .prints(UNHEALTHY)
        .complains("is full")
        .complains("a revocation waits for alice");
}
