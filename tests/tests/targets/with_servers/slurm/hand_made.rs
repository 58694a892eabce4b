//! What was given by hand to somebody who then loses login.

use super::Cluster;

const AMARA: u32 = 61001;
const BAR: &str = "bar_hand_made = true";

impl Cluster {
    pub fn by_hand(&self, commands: &[&str]) -> &Self {
        commands
            .iter()
            .for_each(|it| _ = self.sacctmgr(it).succeeds());
        self
    }

    pub fn powers(&self) -> Vec<String> {
        self.list("user withcoord format=user,adminlevel,coordinators")
    }
}

#[test]
fn it_is_warned_of_then_barred_on_request_and_given_back_on_return() {
    let cluster = Cluster::new("");
    cluster.write("/etc/sup/sup.d/park.toml", "access.others = 'park'");
    cluster.groups(&["cluster:amara,boris"]).synced();
    cluster.start_scheduler();
    cluster.by_hand(&[
        "add account own",
        "add account sub parent=own",
        "add user amara,chiyo,daemon account=own maxsubmitjobs=5",
        "add user amara account=sub partition=main",
        "modify user amara set adminlevel=operator",
        "add coordinator names=amara account=own",
    ]);
    let before = (cluster.associations(), cluster.powers());

    cluster.map("shadow", "amara:*::::::5:\n").sync().succeeds();
    for command in ["sync", "status"] {
        (cluster.builder(&[command]).succeeds())
            .complains("amara, chiyo: they lost login, but keep associations")
            .complains("amara: they lost login, but are still administrators")
            .complains("bar_hand_made");
    }
    cluster.wait_until_submitting(AMARA, "-A own", true);

    let foretold = cluster
        .slurm(BAR)
        .builder(&["sync", "--dry-run"])
        .succeeds();
    foretold.says("bar amara from submitting to account sub in partition main");
    cluster.synced().has_no_complaint();
    assert_eq!(
        cluster.associations(),
        [
            "amara own 0",
            "amara sub main 0",
            "boris base",
            "chiyo own 0",
            "daemon own 5"
        ]
    );
    assert_eq!(cluster.powers()[0], "amara None");
    cluster.wait_until_submitting(AMARA, "-A own", false);
    cluster.wait_until_submitting(AMARA, "-A sub", false);
    cluster.assert_settled();

    cluster
        .slurm("")
        .map("shadow", "amara:*:::::::\n")
        .sync()
        .succeeds();
    assert_eq!(cluster.associations()[..3], before.0[..3]);
    assert_eq!(cluster.powers(), before.1);
    cluster.wait_until_submitting(AMARA, "-A sub", true);
    cluster.assert_settled();
}

#[test]
fn a_leaver_is_known_by_the_ledger_and_other_clusters_are_left_alone() {
    let cluster = Cluster::new(BAR);
    cluster.groups(&["cluster:amara,boris,chiyo"]).synced();
    cluster.people(&["amara", "", "chiyo", "dmitri"]).synced();
    cluster.by_hand(&[
        "add cluster c2",
        "add account own",
        "add user boris,dmitri,stranger account=own adminlevel=operator",
    ]);
    (cluster.synced()).complains("dmitri: they have no login here, but stay administrators");
    assert_eq!(
        cluster.list("assoc woplimits account=own format=user,cluster,maxsubmitjobs"),
        [
            "boris c1 0",
            "boris c2",
            "dmitri c1 0",
            "dmitri c2",
            "stranger c1",
            "stranger c2"
        ]
    );
    assert_eq!(
        cluster.list("user adminlevel=operator format=user"),
        ["dmitri", "stranger"]
    );
}

#[test]
fn a_bar_that_slurm_ignores_is_no_revocation() {
    let cluster = Cluster::new(BAR);
    cluster.by_hand(&[
        "add qos wide MaxSubmitJobsPerUser=5 GrpSubmitJobs=9",
        "add account own",
    ]);
    cluster.groups(&["cluster:amara,boris"]).synced();
    cluster.start_scheduler();
    cluster.by_hand(&["add user amara account=own qos=wide defaultqos=wide"]);
    (cluster.groups(&["cluster:boris"]).sync().exits(4))
        .complains("not revoked from amara: can still submit to account own, since the QOS wide");
    cluster.wait_until_submitting(AMARA, "-A own", true);

    cluster
        .by_hand(&["modify qos wide set GrpSubmitJobs=-1"])
        .synced();
    cluster.wait_until_submitting(AMARA, "-A own", false);

    let unenforced = "#!/bin/sh\necho 'AccountingStorageEnforce = associations'\n";
    cluster.write("/usr/local/bin/scontrol", unenforced);
    cluster.sh("chmod 755 /usr/local/bin/scontrol").succeeds();
    (cluster.sync().exits(4))
        .complains("not revoked from amara")
        .complains("AccountingStorageEnforce=associations,limits");
}
