//! A real nscd, in a private mount namespace, must not go on answering from before a sync.

use sup_tests::{Outcome, PrivateEtc, Run, Site, artifacts};

const NSCD_CONF: &str = "\
enable-cache passwd yes
positive-time-to-live passwd 3600
negative-time-to-live passwd 3600
shared passwd yes
persistent passwd no
enable-cache group yes
positive-time-to-live group 3600
negative-time-to-live group 3600
shared group yes
persistent group no
";

/// Publishes the old source, has nscd learn it, and puts the new source in place.
const PRELUDE: &str = r#"
    PATH=$PATH:/usr/sbin
    run_sync() { "$BUILDER" -c sup.toml sync >/dev/null; }
    # Without SUP_DIR, an answer about these users can only have come from nscd.
    ask() { env SUP_DIR=/nonexistent "$@" 2>/dev/null || echo unknown; }
    look() { ask getent passwd alice; ask getent passwd bob; ask getent group team; }
    run_sync
    mkdir /run/nscd
    nscd --foreground &
    nscd=$!
    trap 'kill -KILL $nscd' EXIT
    until nscd --statistics >/dev/null 2>&1; do kill -0 $nscd; sleep 0.01; done
    look
    cp new/* source
"#;

const OLD: &str = "alice:x:20001:30000::/home/alice:/bin/sh\nunknown\nteam:x:30001:alice\n";
const NEW: &str = "unknown\nbob:x:20002:30000::/home/bob:/bin/sh\nteam:x:30001:bob\n";

fn beside_nscd(script: &str) -> Outcome {
    let site = Site::new();
    site.map("passwd", "alice:x:20001:30000::/home/alice:/bin/sh\n")
        .map("group", "team:x:30001:alice\n")
        .write("new/passwd", "bob:x:20002:30000::/home/bob:/bin/sh\n")
        .write("new/group", "team:x:30001:bob\n")
        .write("failing/nscd", "#!/bin/sh\nexit 1\n");
    let etc = PrivateEtc::new(&site).file("nscd.conf", NSCD_CONF);
    let mut shell = etc.command("sh");
    shell.args(["-ec", &format!("{PRELUDE}{script}")]);
    shell.env("BUILDER", artifacts::builder());
    shell.current_dir(site.path("")).run().succeeds()
}

#[test]
fn once_sync_returns_nscd_gives_the_new_answers() {
    beside_nscd("run_sync; look")
        .prints(&format!("{OLD}{NEW}"))
        .has_no_complaint();
}

#[test]
fn an_invalidation_that_is_still_owed_outlasts_a_run_that_cannot_write() {
    beside_nscd(
        "chmod +x failing/nscd
         (PATH=$PWD/failing:$PATH; run_sync)
         echo 'other:x:30002:' >>source/group
         (PATH=$PWD/failing:$PATH; trap '' XFSZ; ulimit -f 0; ! run_sync)
         cp new/* source
         run_sync; look",
    )
    .prints(&format!("{OLD}{NEW}"))
    .complains("File too large");
}

#[test]
fn a_failed_invalidation_warns_and_is_made_good_by_a_run_with_nothing_new() {
    beside_nscd(
        "chmod +x failing/nscd
         (PATH=$PWD/failing:$PATH; run_sync); look
         run_sync; look",
    )
    .prints(&format!("{OLD}{OLD}{NEW}"))
    .complains("nscd may go on giving old answers");
}
