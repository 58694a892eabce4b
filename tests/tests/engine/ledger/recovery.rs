//! After a lost ledger, a rollback or an emptied source, everyone is still who they were.

use sup_tests::{Run, Site};

use super::{POOL, ids, published, site, sync};

fn lose_ledger(site: &Site) {
    std::fs::remove_file(site.cache().with_file_name("state/ledger.db")).unwrap();
}

#[test]
fn names_that_sup_made_up_are_found_again_after_an_import_from_the_cache() {
    for (policy, expected) in [
        ("email", "jo:900001 zoe:900000"),
        ("full_name", "jo_smith_01:900001 zoe_brown_01:900000"),
    ] {
        let site = Site::new();
        site.configure(&format!("{POOL}accounts.names = '{policy}'\n"));
        let zoe = "zoe@example.org:x:::Zoe Brown::\n";
        site.map("passwd", zoe).sync().succeeds();
        site.map("passwd", format!("jo@example.org:x:::Jo Smith::\n{zoe}"))
            .sync()
            .succeeds();
        assert_eq!(published(&site), expected);

        lose_ledger(&site);
        assert!(
            site.sync()
                .stderr
                .contains("needs an id or a name from SUP")
        );
        let saved = site.path("saved");
        let lines = site.builder(&["show", "passwd"]).run().succeeds().stdout;
        std::fs::write(&saved, lines).unwrap();
        ids(&site, &["import", saved.to_str().unwrap()]).succeeds();
        site.sync().succeeds();
        assert_eq!(published(&site), expected);
    }
}

#[test]
fn every_run_warns_until_a_lost_ledger_is_restored() {
    let site = site("", "ann:2001");
    lose_ledger(&site);
    for _ in 0..2 {
        assert!(
            site.sync()
                .succeeds()
                .stderr
                .contains("the ledger was missing")
        );
    }
}

#[test]
fn a_rename_that_is_rolled_back_does_not_hand_the_uid_on() {
    let site = site("", "ann:2001 bob:2002");
    sync(&site, "ann:2001 cy:2002").succeeds();
    site.builder(&["rollback"]).run().succeeds();
    site.map("passwd", super::people("ann:2001 bob:2002 cy:2003"));
    site.builder(&["sync", "--force"]).run().succeeds();
    assert_eq!(published(&site), "ann:2001 bob:2002 cy:2003");
}

#[test]
fn an_empty_source_is_stopped_although_leavers_would_be_kept() {
    let site = site("accounts.on_departure = 'disable'\n", "ann:2001 bob:2002");
    assert!(sync(&site, "").stderr.contains("it would leave no users"));
    assert_eq!(published(&site), "ann:2001 bob:2002");
}

#[test]
fn a_shared_name_is_no_way_below_min_id_once_the_user_is_called_otherwise() {
    let settings = "accounts = { share_local = ['svc'], names = 'prefix', name_prefix = 'hpc_' }\n";
    assert_eq!(
        published(&site(settings, "ann:2001 svc:777")),
        "hpc_2001:2001"
    );
}
