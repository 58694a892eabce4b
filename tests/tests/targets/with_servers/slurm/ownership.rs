//! SUP removes only what it made or was told to adopt, and nothing for a refused record.

use super::{Cluster, PROJECTS};

#[test]
fn what_was_made_by_hand_stays_until_it_is_adopted() {
    let rule = format!("{PROJECTS}limits.MaxJobs = 3\nparent = 'own'");
    let cluster = Cluster::new(&rule);
    for by_hand in [
        "add cluster c2",
        "add account base,own,proj-x",
        "add user daemon,stranger,dmitri account=base cluster=c1",
        "add user amara account=own cluster=c1 adminlevel=operator",
        "add user chiyo account=base cluster=c2",
    ] {
        cluster.sacctmgr(by_hand).succeeds();
    }
    let max_jobs =
        || cluster.list("assoc account=proj-x cluster=c1 user=\"\" format=account,maxjobs");
    cluster
        .groups(&[
            "cluster:boris,chiyo,dmitri",
            "proj-x:amara",
            "wardens:amara",
        ])
        .synced();
    assert_eq!(cluster.users()[0], "amara own Administrator");
    cluster
        .sacctmgr("add user boris account=base partition=main cluster=c1")
        .succeeds();

    cluster
        .people(&["amara", "boris", "chiyo", "dmitri", "eve"])
        .groups(&["cluster:eve", "proj-x:"]);
    cluster
        .synced()
        .complains("amara, boris, dmitri: they lost login, but keep associations");
    let kept = [
        "amara own",
        "boris base 0",
        "boris base main",
        "daemon base",
        "dmitri base",
        "eve base",
        "stranger base",
    ];
    assert_eq!(cluster.associations(), kept);
    assert_eq!(cluster.users()[0], "amara own Operator");
    assert_eq!(
        cluster.list("assoc cluster=c2 format=user,account"),
        ["chiyo base"]
    );
    assert_eq!(max_jobs(), ["proj-x"]);
    cluster
        .builder(&["doctor"])
        .says("did not make the associations of dmitri, stranger,");

    cluster.slurm(&format!("adopt = ['*']\n{rule}")).synced();
    assert_eq!(
        cluster.associations(),
        [
            "amara own",
            "boris base 0",
            "boris base main",
            "daemon base",
            "eve base"
        ]
    );
    assert_eq!(max_jobs(), ["proj-x 3"]);
    cluster.assert_settled();
}

#[test]
fn nothing_leaves_for_a_refused_record_and_a_rollback_only_bars() {
    let cluster = Cluster::new(PROJECTS);
    let groups = ["cluster:boris,chiyo", "proj-x:amara,boris", "wardens:amara"];
    cluster.groups(&groups).synced();
    let before = (cluster.associations(), cluster.users());
    for (damage, barred) in [
        ("s/:61001:/:x:/", 0),
        ("s/:62002:/:12:/", 0),
        ("s/:62001:/:12:/", 3),
    ] {
        cluster
            .sh(&format!("sed -i {damage} /etc/sup/source/*"))
            .succeeds();
        for _ in 0..2 {
            cluster
                .synced()
                .complains("is refused")
                .never_shows("> slurm: remove");
        }
        let associations = cluster.associations();
        assert_eq!(
            associations.iter().filter(|it| it.ends_with(" 0")).count(),
            barred
        );
        assert_eq!(
            (associations.len(), cluster.users()),
            (before.0.len(), before.1.clone())
        );
        cluster.people(&super::PEOPLE).groups(&groups).synced();
    }
    assert_eq!((cluster.associations(), cluster.users()), before);

    cluster
        .groups(&[
            "cluster:boris,chiyo",
            "proj-x:amara,boris",
            "wardens:amara,dmitri",
        ])
        .synced();
    cluster.builder(&["rollback"]).succeeds();
    assert_eq!(
        cluster.associations(),
        [&before.0[..], &["dmitri base 0".into()]].concat()
    );
    assert_eq!(cluster.users()[3], "dmitri base None");
    cluster
        .groups(&groups)
        .builder(&["sync", "--force"])
        .succeeds();
    assert_eq!((cluster.associations(), cluster.users()), before);
}

#[test]
fn what_the_released_builder_made_is_still_sups() {
    let cluster = Cluster::new("");
    cluster.restore_released_state("slurm");
    cluster.sacctmgr("add account base").succeeds();
    cluster
        .sacctmgr("add user amara,boris,dmitri account=base")
        .succeeds();
    // The sample owns amara and boris.
    cluster.groups(&["cluster:amara"]).synced();
    assert_eq!(cluster.associations(), ["amara base", "dmitri base"]);
}

#[test]
fn a_refusal_shelters_only_what_it_can_have_cost() {
    let cluster = Cluster::new(PROJECTS);
    let refuse = |id: u32| {
        let edit = format!("sed -i s/:{id}:/:x:/ /etc/sup/source/*");
        cluster.sh(&edit).succeeds();
    };
    let everybody = "cluster:amara,boris,chiyo";
    cluster
        .groups(&[
            everybody,
            "proj-x:amara,boris",
            "proj-y:boris",
            "wardens:amara",
        ])
        .synced();
    refuse(61001);
    cluster.synced();
    (cluster.builder(&["status"]).succeeds()).complains("amara: their record is refused");

    cluster
        .groups(&[everybody, "proj-x:boris", "proj-y:boris"])
        .synced();
    assert_eq!(
        cluster.associations()[..2],
        ["amara base", "amara proj-x 0"]
    );
    assert_eq!(cluster.users()[0], "amara base None");

    cluster.groups(&["cluster:boris,chiyo", "proj-x:", "proj-y:boris"]);
    refuse(62003);
    cluster.synced();
    assert_eq!(
        cluster.associations(),
        ["boris base", "boris proj-y", "chiyo base"]
    );
}
