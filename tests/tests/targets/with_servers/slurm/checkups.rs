//! Slurm in `doctor` and `explain`.

use super::Cluster;

#[test]
fn they_find_weak_enforcement_and_a_user_whom_the_controller_met_too_early() {
    let cluster = Cluster::new("");
    let doctor = || cluster.builder(&["doctor"]);
    let enforce = |value: &str| {
        let edit = format!("sed -i /Enforce/s/=.*/={value}/ /etc/slurm/slurm.conf");
        cluster.sh(&edit).succeeds();
    };
    cluster.groups(&["cluster:amara"]).synced();
    doctor()
        .succeeds()
        .says("ok       slurm: ")
        .says("ok       slurm-enforcement")
        .says("no slurmctld");
    cluster
        .sh("cp /etc/slurm/slurm.conf /run; sed -i /Enforce/d /etc/slurm/slurm.conf")
        .succeeds();
    doctor()
        .exits(1)
        .says("AccountingStorageEnforce is none, so anybody can submit");

    cluster.sh("cp /run/slurm.conf /etc/slurm").succeeds();
    enforce("associations");
    cluster.start_scheduler();
    enforce("safe");
    let gap = "AccountingStorageEnforce is associations, so a leaver with running jobs can submit";
    doctor()
        .exits(1)
        .says(gap)
        .says("ok       slurm-controller");
    let explained = cluster.builder(&["explain", "amara"]).says(gap);
    explained.says("slurm:  default account base, AdminLevel None\n  slurm:  in account base\n");

    cluster.sacctmgr("add user boris account=base").succeeds();
    cluster.groups(&["cluster:amara,boris"]).synced();
    doctor().says("slurmctld has a wrong uid for boris");
    cluster
        .builder(&["explain", "boris"])
        .says("takes them for uid 4294967294")
        .says("made by hand");
    cluster
        .builder(&["explain", "chiyo"])
        .says("slurm:  no association on c1");
}
