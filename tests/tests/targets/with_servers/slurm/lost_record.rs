//! A record of what SUP made that is lost, or older than what it made.

use sup_tests::Outcome;

use super::{Cluster, PROJECTS};

const LOST: &str = "record of what it made in Slurm is lost or out of date";
const STATE: &str = "/var/lib/sup/state/state.db";

impl Cluster {
    /// As the docs have it for a publisher.
    fn lose_state_and_recover(&self) -> Outcome {
        let recovery = "sup-builder ids export >/run/export; rm -r /var/lib/sup
            sup-builder ids import /run/export; sup-builder sync --force";
        self.sh(recovery)
    }

    fn copy(&self, from: &str, to: &str) -> &Self {
        self.run("cp", &[from, to]).succeeds();
        self
    }

    /// Release 0.1.0 left none.
    fn remove_receipt(&self) -> &Self {
        self.sacctmgr("remove resource where names=c1").succeeds();
        self
    }
}

#[test]
fn it_fails_until_it_is_restored_and_names_whoever_has_left_meanwhile() {
    let cluster = Cluster::new(PROJECTS);
    let groups = ["cluster:amara,boris,chiyo", "proj-x:amara,boris"];
    cluster.groups(&groups).synced();
    cluster.copy(STATE, "/run/backup");
    (cluster.lose_state_and_recover().exits(4))
        .complains(LOST)
        .complains(r#"adopt = ["base", "proj-x"]"#)
        .never_shows("not revoked");

    cluster.map("shadow", "amara:*::::::5:\n");
    cluster.groups(&[groups[0], "proj-x:amara"]);
    let before = cluster.associations();
    for command in ["sync", "state reset slurm && sup-builder sync --force"] {
        (cluster.sh(&format!("sup-builder {command}")).exits(4))
            .complains("not revoked from amara: can still submit to account base")
            .complains("not revoked from boris: can still submit to account proj-x")
            .never_shows("from chiyo");
    }
    cluster.builder(&["status"]).exits(1).complains("amara");
    cluster.builder(&["doctor"]).exits(1).says("amara");
    assert_eq!(cluster.associations(), before);

    cluster.copy("/run/backup", STATE).synced();
    assert_eq!(cluster.associations(), ["boris base", "chiyo base"]);
    cluster.builder(&["status"]).succeeds();
    cluster.assert_settled();
}

#[test]
fn adopting_takes_back_all_that_sup_gave_and_disowning_leaves_an_account_alone() {
    let cluster = Cluster::new(PROJECTS);
    let everybody = "cluster:amara,boris,chiyo,dmitri";
    let groups = [
        everybody,
        "proj-x:amara",
        "proj-gone:boris",
        "wardens:boris",
    ];
    cluster.groups(&groups).synced();
    for by_hand in [
        "modify user chiyo set adminlevel=operator",
        "add user dmitri account=proj-x",
    ] {
        cluster.sacctmgr(by_hand).succeeds();
    }
    cluster.groups(&groups[..2]);
    (cluster.lose_state_and_recover().exits(4))
        .complains("from boris: can still submit to account proj-gone, still has AdminLevel");

    let adopt = format!("adopt = ['base', 'proj-gone']\n{PROJECTS}");
    let before = (cluster.associations(), cluster.users());
    (cluster.slurm(&adopt).builder(&["sync", "--dry-run"]))
        .says("take over amara, boris, chiyo, dmitri in account base")
        .says("remove boris from account proj-gone")
        .complains(r#"adopt = ["proj-x"]"#);
    assert_eq!((cluster.associations(), cluster.users()), before);

    cluster
        .slurm(&format!("disown = 'proj-x'\n{adopt}"))
        .synced();
    assert_eq!(
        cluster.users()[1..3],
        ["boris base None", "chiyo base Operator"]
    );
    cluster
        .slurm(PROJECTS)
        .groups(&["cluster:boris,dmitri", "proj-x:"])
        .synced();
    assert_eq!(
        cluster.associations(),
        ["amara proj-x", "boris base", "dmitri base", "dmitri proj-x"]
    );
}

#[test]
fn an_older_backup_fails_only_for_what_it_does_not_know() {
    let cluster = Cluster::new("");
    cluster.groups(&["cluster:amara,boris"]).synced();
    cluster.copy(STATE, "/run/backup");
    cluster.groups(&["cluster:amara,boris,chiyo"]).synced();

    cluster
        .copy("/run/backup", STATE)
        .groups(&["cluster:amara"]);
    (cluster.sync().exits(4))
        .complains("would never remove chiyo.")
        .complains("not revoked from chiyo");
    assert_eq!(cluster.associations(), ["amara base", "chiyo base"]);
    cluster.sacctmgr("remove user chiyo").succeeds();
    cluster.synced().has_no_complaint();
}

#[test]
fn the_loss_of_what_an_earlier_release_made_shows_on_the_host() {
    let cluster = Cluster::new("");
    cluster.groups(&["cluster:amara,boris"]).synced();
    cluster.remove_receipt();
    cluster.builder(&["state", "reset", "slurm"]).succeeds();
    cluster.sync().exits(4).complains(LOST);

    // The signs outlast a run in which Slurm does not answer.
    cluster.remove_receipt().slurm("bin_dir = '/run/none'");
    cluster.lose_state_and_recover().exits(4);
    cluster.slurm("").sync().exits(4).complains(LOST);

    // Its slurm.json is as good as any record, since SUP has made nothing since.
    cluster.remove_receipt().restore_released_state("slurm");
    cluster.groups(&["cluster:amara"]).synced();
    assert_eq!(cluster.associations(), ["amara base"]);
}
