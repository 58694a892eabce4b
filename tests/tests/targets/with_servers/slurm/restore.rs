//! Losing the whole of a publisher that keeps Slurm, long after its backup.

use super::{ACCESS, Cluster, PROJECTS};

const SNAPSHOT: &str =
    "[target.snapshot]\nurl = 'file:///run/www/'\nsigning_key_file = '/run/signing-key'\n";
const NODE: &str = "SUP_DIR=/run/node sup-builder -c /run/node.toml";

#[test]
fn restore_and_sync_bring_back_all_that_sup_made_and_nothing_that_was_made_by_hand() {
    let cluster = Cluster::new(&format!("{PROJECTS}{SNAPSHOT}"));
    let key = cluster
        .builder(&["keygen", "/run/signing-key"])
        .succeeds()
        .stdout;
    let source = "[source]\ntype = 'snapshot'\nurl = 'file:///run/www/'";
    let node = format!("{source}\npublic_keys = ['{}']\n{ACCESS}", key.trim());
    cluster.write("/run/node.toml", node);
    cluster
        .groups(&["cluster:amara,boris", "proj-x:amara"])
        .synced();
    cluster.sacctmgr("add user boris account=proj-x").succeeds();
    cluster.builder(&["backup", "/run/backup"]).succeeds();

    let everybody = "cluster:amara,boris,chiyo,dmitri";
    let mut groups = [
        everybody,
        "proj-x:amara,dmitri",
        "proj-y:chiyo",
        "wardens:chiyo",
    ];
    cluster.groups(&groups).synced();
    cluster.sacctmgr("add user chiyo account=proj-x").succeeds();
    cluster.builder(&["lock", "amara"]).succeeds();
    let before = (cluster.associations(), cluster.users());
    let on_node = || {
        let script = format!("{NODE} -q sync && {NODE} show passwd && {NODE} show shadow");
        cluster.sh(&script).succeeds().stdout
    };
    let served = on_node();

    let recovery = "rm -r /var/lib/sup; sup-builder restore /run/backup && sup-builder sync";
    cluster.sh(recovery).succeeds().never_shows("> slurm");
    assert_eq!((cluster.associations(), cluster.users()), before);
    assert_eq!(on_node(), served);

    // Once more, and now two lose something while the publisher is away.
    (groups[0], groups[2], groups[3]) = ("cluster:amara,boris,chiyo", "proj-y:", "wardens:");
    cluster.groups(&groups).sh(recovery).succeeds();
    cluster.builder(&["unlock", "amara"]).succeeds();
    let kept = [
        "amara base",
        "amara proj-x",
        "boris base",
        "boris proj-x",
        "chiyo base",
        "chiyo proj-x",
    ];
    assert_eq!(cluster.associations(), kept);
    assert_eq!(cluster.users()[2], "chiyo base None");
    cluster.assert_settled();
}
