//! `id_pool`, `personal_groups` and the name policies.

use sup_tests::Site;

use super::{POOL, ids, published, site, sync};

#[test]
fn ids_are_given_in_name_order_and_kept() {
    let site = Site::new();
    site.configure(POOL).map("group", "lab:x::cy\n");
    sync(&site, "cy: ann:").succeeds().has_no_complaint();
    assert_eq!(published(&site), "ann:900001 cy:900002");
    site.getent(&["group"]).prints("lab:x:900000:cy\n");
    site.getent(&["passwd", "cy"]).says(":900002:900002:");

    sync(&site, "cy: bo: ann:").succeeds();
    assert_eq!(published(&site), "ann:900001 bo:900003 cy:900002");
    site.configure("").sync().succeeds().says("No change");
}

#[test]
fn the_pool_skips_what_a_record_or_an_earlier_holder_has_had() {
    let site = Site::new();
    site.configure(POOL).map("group", "lab:x:900001:\n");
    site.map(
        "passwd",
        "fixed:x:900000:900002:::\nbad name:x:900003::::\nleaver:x:::::\n",
    );
    site.sync().succeeds();
    assert_eq!(published(&site), "fixed:900000 leaver:900004");
    sync(site.map("group", ""), "new:").succeeds();
    assert_eq!(published(&site), "new:900005");
    sync(&site, "new: leaver:").succeeds();
    assert_eq!(published(&site), "leaver:900004 new:900005");
}

#[test]
fn the_pool_skips_reserved_ids_and_may_not_reach_below_min_id() {
    let site = site("accounts.id_pool = '65533-65536'", "ann: bo:");
    assert_eq!(published(&site), "ann:65533 bo:65536");
    for (pool, complaint) in [
        ("500-2000", "below min_id"),
        ("9-1", "must be a range"),
        ("many", "must be a range"),
    ] {
        site.configure(&format!("accounts.id_pool = '{pool}'"))
            .sync()
            .exits(2)
            .complains(complaint);
    }
}

#[test]
fn a_full_pool_is_an_error_and_released_ids_go_last() {
    let site = site("accounts.id_pool = '900000-900002'", "ann: bo:");
    sync(&site, "bo:").succeeds();
    ids(&site, &["release", "ann"]).succeeds();
    site.map("passwd", super::people("bo: cy: di: ed:"))
        .failing_sync()
        .complains("the id pool 900000-900002 is full");
    sync(&site, "bo: cy: di:").succeeds();
    assert_eq!(published(&site), "bo:900001 cy:900002 di:900000");
}

#[test]
fn a_personal_group_never_hides_a_real_one_and_grants_nothing() {
    let site = Site::new();
    site.configure("accounts.personal_groups = true\naccess.sudo = ['cy']");
    site.map("group", "bo:x:700002:ann\ndi:x:800000:\nlab:x:700005:\n");
    let passwd = "ann:x:700001::::\nbo:x:700002:700002:::\ncy:x:700003:710003:::\ndi:x:700004::::\n\
                  ed:x:700005:700005:::\nfay:x:700006:720000:::\ngus:x:700007:720000:::\nwheel:x:700008::::\n";
    site.map("passwd", passwd)
        .sync()
        .succeeds()
        .complains("grants nothing")
        .never_shows(": sudo");
    let groups = "ann:x:700001:\nbo:x:700002:ann\ncy:x:710003:\ndi:x:800000:\nlab:x:700005:\n";
    site.getent(&["group"]).prints(groups);
}

#[test]
fn a_full_name_gets_a_counter_that_passes_leavers_and_the_name_is_kept() {
    let site = Site::new();
    site.configure(&format!("{POOL}accounts.names = 'full_name'"))
        .map("group", "lab:x:800000:e2\n");
    site.map(
        "passwd",
        "e2:x:::Zoë Núñez::\ne1:x:::Zoe Nunez, Room 3::\ne9:x:::::\n",
    );
    site.sync().succeeds().complains("it has no full name");
    assert_eq!(published(&site), "zoe_nunez_01:900000 zoe_nunez_02:900001");
    site.getent(&["group", "lab"])
        .prints("lab:x:800000:zoe_nunez_02\n");

    site.map("passwd", "e2:x:::Zoë Married::\ne3:x:::ZOE NUNEZ::\n")
        .sync()
        .succeeds();
    assert_eq!(published(&site), "zoe_nunez_02:900001 zoe_nunez_03:900002");
    site.getent(&["passwd", "900001"])
        .says(":Zoë Married:/home/zoe_nunez_02:");
}

#[test]
fn a_prefix_names_newcomers_and_leaves_earlier_names_alone() {
    let site = site("", "ann:700001");
    site.configure(&format!("{POOL}accounts.names = 'prefix'"))
        .sync()
        .exits(2)
        .complains("name_prefix");
    site.configure(&format!(
        "{POOL}accounts.names = 'prefix'\naccounts.name_prefix = 'hpc_'"
    ));
    sync(&site, "ann:700001 bo:709001 cy:").succeeds();
    assert_eq!(
        published(&site),
        "ann:700001 hpc_709001:709001 hpc_900000:900000"
    );
    site.sync().succeeds().says("No change");
}

#[test]
fn an_address_gives_its_local_part_to_whoever_came_first() {
    let site = site("accounts.names = 'email'", "Ann.Lee@a.example:700001");
    let run = sync(
        &site,
        "ann.married@a.example:700001 ann.lee@b.example:700002 plain:700003",
    )
    .succeeds();
    run.complains("has the same name")
        .complains("it has no e-mail address");
    assert_eq!(published(&site), "ann.lee:700001");
}
