//! Accounts from groups, their settings, and admin levels.

use super::{Cluster, PROJECTS};

#[test]
fn a_dry_run_foretells_the_changes_and_a_second_run_only_lists() {
    let cluster = Cluster::new(&format!(
        "operators = ['desk']\n{PROJECTS}parent = 'science'\n"
    ));
    let changes = |arguments: &[&str]| {
        let run = cluster
            .builder(&[&["sync", "--json"], arguments].concat())
            .succeeds();
        run.has_no_complaint().json()["targets"][0]["changes"].clone()
    };
    let foretold_and_made = || {
        let before = (cluster.associations(), cluster.users());
        let foretold = changes(&["--dry-run"]);
        assert_eq!((cluster.associations(), cluster.users()), before);
        assert_eq!(changes(&[]), foretold);
        cluster.assert_settled();
    };

    cluster.groups(&[
        "cluster:boris,chiyo",
        "proj-x:amara,boris,dmitri",
        "Proj-Y:boris",
        "desk:amara,boris",
        "wardens:amara",
    ]);
    foretold_and_made();
    let associations = [
        "amara base",
        "amara proj-x",
        "boris base",
        "boris proj-x",
        "boris proj-y",
        "chiyo base",
    ];
    assert_eq!(cluster.associations(), associations);
    assert_eq!(
        cluster.users(),
        [
            "amara base Administrator",
            "boris base Operator",
            "chiyo base None"
        ]
    );

    cluster
        .sacctmgr("modify user amara,boris set defaultaccount=proj-x")
        .succeeds();
    cluster.groups(&["cluster:amara,chiyo", "proj-x:", "Proj-Y:", "desk:amara"]);
    foretold_and_made();
    assert_eq!(cluster.users(), ["amara base Operator", "chiyo base None"]);

    // The former default account goes, or stays as a project's.
    let groups = ["cluster:amara,chiyo", "proj-x:amara", "Proj-Y:amara"];
    cluster.groups(&groups).synced();
    for default in ["proj-y", "next"] {
        cluster.configure(&format!(
            "access.login = ['cluster']\ntarget.slurm.default_account = '{default}'\n\
             {PROJECTS}parent = 'science'"
        ));
        foretold_and_made();
        let users = ["amara", "chiyo"].map(|name| format!("{name} {default} None"));
        assert_eq!(cluster.users(), users);
    }
    let accounts = cluster.list("assoc user=\"\" format=account,parentname");
    assert_eq!(
        accounts,
        [
            "base root",
            "next root",
            "proj-x science",
            "proj-y science",
            "science root"
        ]
    );
}

#[test]
fn an_accounts_settings_follow_the_configuration_and_those_made_by_hand_stay() {
    let cluster = Cluster::new("");
    let settings = |columns: &str| {
        cluster.list(&format!(
            "assoc woplimits account=proj-x user=\"\" format=account,{columns}"
        ))
    };
    let configure = |rule: &str| cluster.slurm(&format!("{PROJECTS}{rule}")).sync();
    cluster.groups(&["cluster:amara", "proj-x:amara"]);

    let dry_run = |rule: &str| {
        let cluster = cluster.slurm(&format!("{PROJECTS}{rule}"));
        cluster.builder(&["sync", "--dry-run"])
    };
    for (rule, cause) in [
        ("qos = ['normal', 'fast']", "no QOS fast"),
        ("default_qos = 'fast'", "no QOS fast"),
        ("limits.GrpTRES = 'CPU=1,gres/gpu=4'", "no TRES gres/gpu"),
        ("limits.MaxTRES = 'mem=1.5T'", "cannot read MaxTRES"),
        ("limits.MaxWall = '1:2:3:4'", "cannot read MaxWall"),
    ] {
        (dry_run(rule).exits(4).complains(cause)).never_shows("cache is up to date");
    }
    configure("qos = ['fast']")
        .exits(4)
        .complains("cannot add account proj-x")
        .complains("sacctmgr add qos fast");
    assert_eq!(cluster.associations(), ["amara base"]);
    configure("[target.slurm.accounts.unused]\ngroups = 'none'\nqos = 'fast'")
        .succeeds()
        .complains("no QOS fast");

    cluster.sacctmgr("add qos fast").succeeds();
    (dry_run("default_qos = 'fast'").exits(4)).complains("may not use that QOS");
    let counts = [
        "Fairshare",
        "GrpJobs",
        "GrpJobsAccrue",
        "GrpSubmitJobs",
        "MaxJobs",
        "MaxJobsAccrue",
        "MaxSubmitJobs",
        "Priority",
    ];
    let tres = [
        "GrpTRES",
        "GrpTRESMins",
        "GrpTRESRunMins",
        "MaxTRES",
        "MaxTRESMins",
        "MaxTRESPerNode",
    ];
    let limits = (counts
        .iter()
        .zip(2..)
        .map(|(key, count)| format!("limits.{key} = {count}\n")))
    .chain(
        tres.iter()
            .zip(2..)
            .map(|(key, cpus)| format!("limits.{key} = 'cpu={cpus},mem=1024M'\n")),
    );
    let rest = "limits.MaxWall = 60\nlimits.GrpWall = '2-0'\nqos = ['fast', 'normal']\ndefault_qos = 'fast'";
    configure(&(String::from_iter(limits) + rest)).succeeds();
    assert_eq!(settings(&counts.join(",")), ["proj-x 2 3 4 5 6 7 8 9"]);
    assert_eq!(
        settings(&tres.join(",")),
        [format!(
            "proj-x{}",
            String::from_iter((2..8).map(|cpus| format!(" cpu={cpus},mem=1G")))
        )]
    );
    assert_eq!(
        settings("maxwall,grpwall,qos,defaultqos"),
        ["proj-x 01:00:00 2-00:00:00 fast,normal fast"]
    );
    cluster.assert_settled();

    cluster
        .sacctmgr("modify account proj-x set maxjobs=70 grpjobs=80")
        .succeeds();
    configure("parent = 'science'\nlimits = { MaxJobs = 6, GrpTRES = 'cpu=9' }").succeeds();
    let all = [
        &counts[..],
        &tres,
        &["maxwall,grpwall,qos,defaultqos,parentname"],
    ]
    .concat();
    assert_eq!(settings(&all.join(",")), ["proj-x 1 80 6 cpu=9 science"]);
    cluster.assert_settled();
    cluster
        .builder(&["explain", "proj-x"])
        .says("slurm:  account proj-x under science, 1 user,");
}

#[test]
fn a_dry_run_that_the_guard_refuses_foretells_what_force_does() {
    let names = Vec::from_iter((0..15).map(|n| format!("u{n}")));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let cluster = Cluster::new("");
    let everybody = format!("cluster:{}", names.join(","));
    cluster.people(&names).groups(&[&everybody]).synced();
    let changes = |flag, status| {
        let run = cluster.builder(&["sync", "--json", flag]).exits(status);
        run.json()["targets"][0]["changes"].clone()
    };
    cluster.groups(&["cluster:u0"]);
    let foretold = changes("--dry-run", 3);
    assert_eq!(cluster.associations().len(), 15);
    assert_eq!(changes("--force", 0), foretold);
    assert_eq!(cluster.associations(), ["u0 base"]);
}
