//! Ids from SIDs that a domain controller cannot be made to hand out, checked against SSSD.

use std::process::Command;

use sup_tests::ldap::{DOMAIN_SID, Entry, Slapd};
use sup_tests::{Run, Site, artifacts};

use super::{site, stand_in, synced};

const RIDS: [u32; 7] = [
    500,
    1107,
    199_999,
    200_000,
    412_345,
    7_654_321,
    1_073_741_823,
];
const OTHER_DOMAIN: &str = "S-1-5-21-1-2-3";

/// The users `u0`, `u1` and so on, with these SIDs.
fn directory(sids: impl IntoIterator<Item = String>) -> Slapd {
    let user =
        |(sid, n): (String, u32)| Entry::user(&format!("u{n}"), 20_000 + n).with("sambaSID", sid);
    let users = sids.into_iter().zip(0..).map(user);
    stand_in().entries(users).start()
}

fn uids(site: &Site) -> Vec<String> {
    let passwd = site.getent(&["passwd"]).succeeds().stdout;
    Vec::from_iter(
        passwd
            .lines()
            .map(|it| it.split(':').nth(2).unwrap().into()),
    )
}

fn sss_idmap() -> Command {
    let flags = ["-l:libsss_idmap.so.0"];
    Command::new(artifacts::compile_c(
        "tests/c/sss_idmap.c",
        "sss_idmap",
        &flags,
    ))
}

fn uids_by_sssd(range: [u32; 3], is_default: bool, domain: &str) -> Vec<String> {
    let mut command = sss_idmap();
    command.args(range.map(|number| number.to_string()));
    command.args([if is_default { "0" } else { "-1" }, domain]);
    let printed = command.args(RIDS.map(|rid| rid.to_string())).run();
    printed.succeeds().stdout.lines().map(Into::into).collect()
}

#[test]
fn ids_are_those_of_libsss_idmap() {
    for domain in [DOMAIN_SID, OTHER_DOMAIN, "S-1-5-21-4294967295-0-77"] {
        let slapd = directory(RIDS.map(|rid| format!("{domain}-{rid}")));
        let by_default = uids_by_sssd([200_000, 2_000_200_000, 200_000], false, domain);
        assert_eq!(uids(&synced(&slapd, "id_mapping = 'sid'")), by_default);

        for (range @ [min, max, size], is_default) in [
            ([200_000, 2_000_200_000, 200_000], true),
            ([100_000, 4_000_000_123, 1_000_000], false),
            ([70_000, 900_000_000, 33_333], true),
        ] {
            let mut settings = format!(
                "id_mapping = 'sid'\nidmap_range_min = {min}\nidmap_range_max = {max}\n\
                 idmap_range_size = {size}\n"
            );
            if is_default {
                settings += &format!("idmap_default_domain_sid = '{domain}'");
            }
            let expected = uids_by_sssd(range, is_default, domain);
            assert_eq!(uids(&synced(&slapd, &settings)), expected, "{settings}");
        }
    }
}

#[test]
fn autorid_gives_the_ids_of_libsss_idmap_as_far_as_they_do_not_depend_on_chance() {
    const AUTORID: &str = "id_mapping = 'sid'\nidmap_autorid = true";
    let rids = ["1107", "199999", "412345"];
    let sids = rids.map(|rid| format!("{DOMAIN_SID}-{rid}"));
    let mut oracle = sss_idmap();
    oracle.env("AUTORID", "1");
    oracle.args(["200000", "2000200000", "200000", "-1", DOMAIN_SID]);
    let expected = oracle.args(rids).run().succeeds().stdout;
    let site = synced(&directory(sids.clone()), AUTORID);
    assert_eq!(uids(&site), Vec::from_iter(expected.lines()));

    for third in [
        format!("{DOMAIN_SID}-200000"),
        format!("{OTHER_DOMAIN}-1107"),
    ] {
        let slapd = directory(sids.clone().into_iter().chain([third]));
        (super::site(&slapd, AUTORID).sync().exits(1)).complains("both map to");
    }
}

#[test]
fn two_domains_in_one_slice_fail_the_run_alike_in_either_order() {
    let complaints = [[DOMAIN_SID, OTHER_DOMAIN], [OTHER_DOMAIN, DOMAIN_SID]].map(|domains| {
        let slapd = directory(domains.map(|domain| format!("{domain}-1107")));
        let site = synced(&slapd, "id_mapping = 'sid'");
        site.configure_source("id_mapping = 'sid'\nidmap_range_max = 400000");
        let failure = site.failing_sync().complains(DOMAIN_SID);
        (failure.complains(OTHER_DOMAIN).stderr).replace(&slapd.uri(), "")
    });
    assert_eq!(complaints[0], complaints[1]);
}

#[test]
fn the_default_domains_slice_is_kept_for_it_even_while_it_has_no_users() {
    let slapd = directory([format!("{DOMAIN_SID}-1107")]);
    let settings = format!(
        "id_mapping = 'sid'\nidmap_range_max = 400000\nidmap_default_domain_sid = '{OTHER_DOMAIN}'"
    );
    let sync = site(&slapd, &settings).sync();
    sync.exits(1).complains("both map to the ids from 200000");
}

#[test]
fn a_rid_is_both_ids_and_a_bad_sid_refuses_its_user_alone() {
    let slapd = directory([format!("{DOMAIN_SID}-3000"), "S-1-5-21-oops".into()]);
    let site = site(&slapd, "id_mapping = 'rid'");
    site.sync().succeeds().complains("S-1-5-21-oops");
    (site.getent(&["passwd"])).prints("u0:x:3000:3000:u0:/home/u0:/bin/bash\n");
}

#[test]
fn an_offset_moves_every_id_and_never_wraps_around() {
    let slapd = Slapd::holding([
        Entry::user("alice", 20001),
        Entry::user("bob", 4_294_967_000),
        Entry::group("team", 30000),
    ]);
    let site = site(&slapd, "id_offset = 5000");
    site.sync().succeeds().complains("4294972000");
    site.getent(&["passwd"])
        .says(":25001:35000:")
        .never_shows("bob");
    site.getent(&["group"]).prints("team:x:35000:\n");
}

#[test]
fn a_range_without_room_for_a_slice_is_a_configuration_error() {
    let slapd = directory([]);
    for (key, value) in [
        ("idmap_range_size", "0"),
        ("idmap_range_max", "399999"),
        ("idmap_range_max", "1"),
        ("idmap_default_domain_sid", "'S-1-5-32'"),
    ] {
        let sync = site(&slapd, &format!("id_mapping = 'sid'\n{key} = {value}")).sync();
        sync.exits(2).complains(key);
    }
}
