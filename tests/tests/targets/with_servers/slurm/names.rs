//! Names that sacctmgr or its database could misread.

use sup_tests::loopback::wait_until;

use super::{Cluster, PROJECTS};

#[test]
fn a_name_that_is_a_keyword_is_only_a_name() {
    let cluster = Cluster::new("[target.slurm.accounts.all]\ngroups = ['set', 'where', 'a*b']");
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
        "a&b:",
        "a,b:",
        "a (x) parent=\"set\"|'b:",
    ];
    cluster
        .people(&names)
        .groups(&groups)
        .synced()
        .complains("the group \"a b\" gets no Slurm account")
        .complains("the group \"a,b\" gets no Slurm account");
    let accounts = cluster.list("account format=account,organization");
    assert_eq!(accounts, ["base base", "set set", "where where"]);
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

#[test]
fn a_name_that_the_database_cannot_hold_or_confuses_keeps_nobody_else_out() {
    let cluster = Cluster::new(PROJECTS);
    let names = ["lukasz", "myller", "müller", "šime", "łukasz", "李雷"];
    let members = |group| format!("{group}:{}", names.join(","));
    (cluster.people(&names)).groups(&[&members("cluster"), &members("proj-x")]);
    let convert_to = |set: &str| {
        let script = format!(
            "for table in $(mariadb -Ne 'show tables' slurm_acct_db); do
            mariadb slurm_acct_db -e \"alter table $table convert to character set {set}\"; done"
        );
        cluster.sh(&script).succeeds();
    };
    // It has š, and takes ü for y.
    convert_to("latin1");
    for arguments in [&["sync", "--dry-run"][..], &["sync"]] {
        (cluster.builder(arguments).exits(4))
            .says("add šime to account proj-x")
            .complains("cannot add łukasz, 李雷 to account base: the character set")
            .complains("müller cannot be added to Slurm: Slurm's database would take the name");
    }
    let users = |names: &[&str]| Vec::from_iter(names.iter().map(|it| format!("{it} base None")));
    assert_eq!(cluster.users(), users(&["lukasz", "myller", "šime"]));
    (cluster.builder(&["explain", "łukasz"])).says("cannot hold such a name");

    convert_to("utf8mb4 collate utf8mb4_uca1400_ai_ci");
    (cluster.synced()).complains("łukasz cannot be added to Slurm: Slurm's database would take");
    let added = ["lukasz", "myller", "müller", "šime", "李雷"];
    assert_eq!(cluster.users(), users(&added));
}

#[test]
fn a_leaver_whose_name_sacctmgr_cuts_goes_whole_and_takes_nobody_else_along() {
    let cluster = Cluster::new(PROJECTS);
    let (cut, everybody) = ("zoë,éva,pc$", "cluster:amara,zoë,éva,pc$");
    cluster.people(&["amara", "zoë", "éva", "pc$"]);
    cluster.groups(&[everybody, "proj-x:zoë,éva"]).synced();
    for by_hand in [
        "add account old",
        "add user zo account=old",
        "remove account old",
        &format!("modify user where names=zo,{cut} set adminlevel=administrator"),
    ] {
        cluster.sacctmgr(by_hand).succeeds();
    }
    (cluster.groups(&[everybody, "proj-x:"]).synced())
        .complains("zoë: their association stays, barred");
    let members = cluster.list("assoc woplimits account=proj-x format=user,maxsubmitjobs");
    assert_eq!(members, ["zoë 0"]);

    // This is how an earlier release left a leaver.
    cluster
        .sacctmgr("remove user éva cluster=c1 account=base")
        .succeeds();
    cluster.people(&["amara"]).groups(&["cluster:amara"]);
    let foretold = cluster.builder(&["sync", "--dry-run"]).succeeds();
    foretold.says("remove user zoë").says("remove user éva");
    cluster.synced().has_no_complaint();
    assert_eq!(cluster.users(), ["amara base None", "zo Administrator"]);
    cluster.assert_settled();
}

#[test]
fn long_names_that_start_alike_hold_nobody_up_and_a_number_is_only_a_name() {
    let cluster = Cluster::new(&format!("{PROJECTS}[accounts]\nallow_numeric_names = true"));
    let [first, second] = [1, 2].map(|n| format!("proj-{}{n}", "x".repeat(40)));
    cluster
        .people(&["amara", &first, &second, "61001"])
        .groups(&[
            &format!("cluster:amara,{first},{second},61001"),
            &format!("{first}:amara"),
            &format!("{second}:amara"),
            "wardens:61001",
        ]);
    (cluster.synced())
        .complains(&format!("{second} cannot be added to Slurm"))
        .complains(&format!("there can be no Slurm account {second}"));
    assert_eq!(
        cluster.users()[..2],
        ["61001 base Administrator", "amara base None"]
    );
    cluster.assert_settled();
    cluster
        .groups(&["cluster:amara"])
        .builder(&["sync", "--force"])
        .succeeds();
    assert_eq!(cluster.users(), ["amara base None"]);
}
