//! Names that sacctmgr or its database could misread.

use sup_tests::loopback::wait_until;

use super::Cluster;

#[test]
fn a_name_that_is_a_keyword_is_only_a_name() {
    let cluster = Cluster::new("[target.slurm.accounts.all]\ngroups = ['set', 'where', 'a b']");
    let names = [
        "account",
        "all",
        "cluster",
        "pc$",
        "set",
        "where",
        "withassoc",
        "x@example.org",
        "zoë",
    ];
    let groups = [
        &format!("cluster:{}", names.join(",")),
        "set:where",
        "where:set",
        "a b:all",
    ];
    cluster
        .people(&names)
        .groups(&groups)
        .synced()
        .complains("the group \"a b\" gets no Slurm account");
    assert_eq!(
        cluster.users(),
        names.map(|name| format!("{name} base None"))
    );
    cluster.assert_settled();

    cluster
        .groups(&[
            "cluster:account,where",
            "set:where",
            "where:set",
            "a b:",
            "wardens:where",
        ])
        .synced();
    assert_eq!(
        cluster.associations(),
        ["account base", "where base", "where set"]
    );
    let admins = cluster.list("user adminlevel=administrator format=user,defaultaccount");
    assert_eq!(admins, ["where base"]);
    cluster.assert_settled();

    cluster.groups(&groups).synced();
    assert_eq!(
        cluster.users(),
        names.map(|name| format!("{name} base None"))
    );
}

#[test]
fn those_whom_slurm_would_mistake_or_not_find_are_reported_and_left_out() {
    let cluster = Cluster::new("");
    let nsswitch = cluster.read("/etc/nsswitch.conf");
    cluster
        .people(&["MixedU", "zoe", "zoë"])
        .groups(&["cluster:MixedU,zoe,zoë"]);
    cluster.write("/etc/nsswitch.conf", nsswitch.replace(" sup", ""));
    cluster
        .synced()
        .complains("zoe, zoë cannot be added to Slurm: the name does not resolve");
    assert_eq!(cluster.users(), [""; 0]);

    cluster.write("/etc/nsswitch.conf", nsswitch);
    let sync = cluster
        .synced()
        .complains("zoë cannot be added to Slurm: Slurm's database would take the name for zoe");
    sync.complains("MixedU cannot be added to Slurm: Slurm would fold")
        .complains("PreserveCaseUser");
    assert_eq!(cluster.users(), ["zoe base None"]);
    cluster.assert_settled();
    cluster
        .builder(&["explain", "MixedU"])
        .says("slurm:  cannot be added: Slurm would fold");

    cluster.sh("echo Parameters=PreserveCaseUser >>/etc/slurm/slurmdbd.conf; kill $(cat /run/slurmdbd.pid)").succeeds();
    cluster
        .wait_for_slurmdbd_to_end()
        .start_slurmdbd()
        .start_scheduler();
    cluster.synced().never_shows("MixedU cannot");
    assert_eq!(cluster.users(), ["MixedU base None", "zoe base None"]);
    wait_until("they can submit", || {
        cluster.as_uid(61001, "sbatch --wrap true").status.success()
    });
}
