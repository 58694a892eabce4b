//! `schema = "ad"` against a real domain controller, which all tests share that change nothing.

use std::fmt::Display;
use std::sync::LazyLock;
use std::time::UNIX_EPOCH;

use sup_tests::ldap::{BASE, Entry, Samba};
use sup_tests::{PrivateEtc, Run, Site};

/// Where libsss_idmap puts the domain's SID.
const SLICE: u32 = 770_800_000;
const DOMAIN_USERS: u32 = 513;
const DAY: u64 = 86_400;

fn file_time(seconds_since_1970: u64) -> String {
    ((seconds_since_1970 + 11_644_473_600) * 10_000_000).to_string()
}

fn replace(cn: &str, attribute: &str, value: impl Display) -> String {
    format!(
        "dn: cn={cn},cn=Users,{BASE}\nchangetype: modify\n\
         replace: {attribute}\n{attribute}: {value}\n\n"
    )
}

static DOMAIN: LazyLock<Samba> = LazyLock::new(|| {
    let now = UNIX_EPOCH.elapsed().unwrap().as_secs();
    let samba = Samba::with_own_certificate([
        Entry::ad_user("Alice")
            .at(r"cn=Doe\, Alice,cn=Users")
            .with("displayName", "Alice Doe")
            .with("homeDirectory", r"\\files\alice")
            .with("unixHomeDirectory", "/mnt/home/alice")
            .with("loginShell", "/bin/sh")
            .with("uidNumber", "20001")
            .with("gidNumber", "30001"),
        Entry::ad_user("bob")
            .with("uidNumber", "20002")
            .with("gidNumber", "30009"),
        Entry::ad_user("carol").with("logonHours", [[0; 20].as_slice(), &[1]].concat()),
        Entry::ad_user("disabled").with("userAccountControl", "546"),
        Entry::ad_user("no-hours").with("logonHours", [0; 21]),
        Entry::ad_user("ended").with("accountExpires", file_time(now - 1)),
        Entry::ad_user("ending").with("accountExpires", file_time(40_000 * DAY + DAY / 2)),
        Entry::new("cn=node1,cn=Computers", &["computer"])
            .with("sAMAccountName", "node1$")
            .with("userAccountControl", "4128"),
        Entry::ad_group("Physics", &[r"Doe\, Alice", "bob", "disabled"]).with("gidNumber", "30001"),
        Entry::ad_group("Science", &["Physics"]).with("gidNumber", "30002"),
        Entry::ad_group("Newsletter", &["carol"]).with("groupType", "2"),
    ]);
    // This takes bob out of the group's `member`.
    samba.modify(&replace("bob", "primaryGroupID", samba.rid("Physics")));
    samba.modify(&replace("Guest", "userAccountControl", 544));
    samba
});

#[track_caller]
fn synced(settings: &str) -> Site {
    let site = DOMAIN.site();
    site.configure_source(settings);
    DOMAIN.sync(&site).succeeds().has_no_complaint();
    site
}

#[track_caller]
fn id(site: &Site, arguments: &[&str]) -> String {
    let outcome = PrivateEtc::new(site).command("id").args(arguments).run();
    outcome.succeeds().stdout.trim_end().into()
}

/// The names of the users who are not parked.
fn active(site: &Site) -> Vec<String> {
    let shadow = site.getent(&["shadow"]).succeeds().stdout;
    let lines = shadow.lines().filter(|line| !line.ends_with(":1:"));
    Vec::from_iter(lines.map(|line| line.split(':').next().unwrap().into()))
}

#[test]
fn a_user_has_sssds_ids_and_a_lower_case_name() {
    let site = synced("");
    let (uid, gid) = (SLICE + DOMAIN.rid("Alice"), SLICE + DOMAIN_USERS);
    let line = format!("alice:x:{uid}:{gid}:Alice Doe:/mnt/home/alice:/bin/sh\n");
    site.getent(&["passwd", "alice"]).prints(&line);
    assert_eq!(id(&site, &["-Gn", "alice"]), "domain users physics science");
}

#[test]
fn names_keep_their_case_on_request() {
    let site = synced("lowercase_names = false");
    assert_eq!(id(&site, &["-Gn", "Alice"]), "Domain Users Physics Science");
}

#[test]
fn the_primary_group_gives_the_gid_and_the_groups_around_it() {
    let site = synced("");
    let gid = SLICE + DOMAIN.rid("Physics");
    assert_eq!(id(&site, &["-g", "bob"]), gid.to_string());
    assert_eq!(id(&site, &["-Gn", "bob"]), "physics domain users science");
}

#[test]
fn the_primary_group_grants_access_under_every_mapping() {
    for mapping in ["sid", "rid", "attributes"] {
        let login = |group| format!("id_mapping = '{mapping}'\n[access]\nlogin = '{group}'");
        let let_in = |group| {
            let site = DOMAIN.site();
            DOMAIN.sync(site.configure_source(&login(group))).succeeds();
            active(&site)
        };
        assert_eq!(let_in("Science"), ["alice", "bob"]);
        assert!(let_in("Domain Users").contains(&"alice".into()));
    }
}

#[test]
fn disabled_and_expired_users_are_parked_and_so_are_guest_and_krbtgt() {
    let site = synced("");
    // dns-dc1 is a service account that Samba makes.
    let expected = "administrator alice bob carol dns-dc1 ending reader";
    assert_eq!(active(&site).join(" "), expected);
    for name in ["disabled", "ended", "no-hours", "guest", "krbtgt"] {
        site.getent(&["passwd", name]).says("/usr/sbin/nologin");
    }
    site.getent(&["group", "physics"]).says(":alice,bob\n");
}

#[test]
fn an_end_in_the_future_is_carried_as_the_day_it_falls_on() {
    let shadow = synced("").getent(&["shadow", "ending"]);
    shadow.prints("ending:*::::::40000:\n");
}

#[test]
fn computers_are_no_users_even_if_the_filter_finds_them() {
    for settings in ["", "user_filter = '(objectClass=user)'"] {
        let passwd = synced(settings).getent(&["passwd"]);
        passwd.says("alice").never_shows("$");
    }
}

#[test]
fn distribution_lists_and_builtin_groups_are_not_published() {
    let groups = synced("").getent(&["group"]).says("domain admins:");
    groups.never_shows("newsletter").never_shows("operators");
}

#[test]
fn a_builtin_group_still_serves_for_access() {
    let site = synced("[access]\nlogin = 'Administrators'");
    assert_eq!(active(&site), ["administrator"]);
}

#[test]
fn with_ids_from_attributes_only_those_who_have_one_are_published() {
    let site = DOMAIN.site();
    site.configure_source("id_mapping = 'attributes'");
    (DOMAIN.sync(&site).succeeds())
        .complains("1 group member matches nobody in the source: \"cn=disabled,");
    assert_eq!(active(&site), ["alice", "bob"]);
    let expected = "uid=20001(alice) gid=30001(physics) groups=30001(physics),30002(science)";
    assert_eq!(id(&site, &["alice"]), expected);
    assert_eq!(id(&site, &["-G", "bob"]), "30009 30001 30002");
}

#[test]
fn with_ids_from_rids_the_numbers_are_nsscaches() {
    let site = synced("id_mapping = 'rid'\nid_offset = 10000");
    let uid = 10_000 + DOMAIN.rid("Alice");
    (site.getent(&["passwd", "alice"])).says(&format!("alice:x:{uid}:{uid}:"));
    site.getent(&["group", "domain users"]).says(":10513:");
}

#[test]
fn the_default_domain_has_the_first_slice() {
    let sid = sup_tests::ldap::DOMAIN_SID;
    let site = synced(&format!("idmap_default_domain_sid = '{sid}'"));
    assert_eq!(id(&site, &["-u", "administrator"]), "200500");
}

#[test]
fn small_pages_give_the_same_cache() {
    let [whole, paged] = ["", "page_size = 2"].map(|it| std::fs::read(synced(it).cache()).unwrap());
    assert!(whole == paged);
}

#[test]
fn a_site_that_reads_the_domain_as_rfc2307_still_parks_the_disabled() {
    let site = synced(
        "schema = 'rfc2307'\nid_mapping = 'sid'\ngroup_base = []\n\
         user_filter = '(|(cn=carol)(cn=disabled)(cn=ended))'\n\
         attributes.name = 'sAMAccountName'",
    );
    assert_eq!(active(&site), ["carol"]);
    site.getent(&["passwd"]).says("disabled:").says("ended:");
}

#[test]
fn object_guid_tells_a_rename_from_a_new_account_with_the_same_uid() {
    let posix = |name, uid: u32| Entry::ad_user(name).with("uidNumber", uid.to_string());
    let samba = Samba::holding([posix("alice", 2000), posix("old", 2001)]);
    let site = samba.site();
    site.configure_source("id_mapping = 'attributes'");
    samba.sync(&site).succeeds().has_no_complaint();

    samba.modify(&format!(
        "dn: cn=alice,cn=Users,{BASE}\nchangetype: modrdn\nnewrdn: cn=alicia\ndeleteoldrdn: 1\n\n\
         {}dn: cn=old,cn=Users,{BASE}\nchangetype: delete\n\n{}",
        replace("alicia", "sAMAccountName", "alicia"),
        posix("new", 2001).ldif()
    ));
    samba.sync(&site).succeeds().complains("ids release 2001");
    assert_eq!(active(&site), ["alicia"]);
    assert_eq!(site.id_of("passwd", "alicia"), 2000);

    site.builder(&["ids", "release", "2001"]).run().succeeds();
    samba.sync(&site).succeeds().has_no_complaint();
    assert_eq!(site.id_of("passwd", "new"), 2001);
}

#[test]
fn an_unchanged_domain_is_not_read_and_any_change_is_noticed() {
    let samba = Samba::holding([Entry::ad_user("alice"), Entry::ad_user("bob")]);
    let site = samba.site();
    samba.sync(&site).succeeds();
    // Each read rewrites the checkpoint.
    let note = site.cache().with_file_name("state/state.db");
    let last_read = || note.metadata().unwrap().modified().unwrap();
    let first_read = last_read();
    samba.sync(&site).succeeds().says("No change");
    assert_eq!(last_read(), first_read);

    samba.modify(&replace("alice", "userAccountControl", 546));
    samba.sync(&site).succeeds().says("parked");
    assert!(!active(&site).iter().any(|name| name == "alice"));
    samba.modify(&format!(
        "dn: cn=alice,cn=Users,{BASE}\nchangetype: delete\n"
    ));
    samba.sync(&site).succeeds().says("- user alice");
    assert_ne!(last_read(), first_read);
}

#[test]
fn sambas_own_certificate_is_pinned_by_the_line_that_the_error_gives() {
    let site = DOMAIN.site();
    site.write("ca.pem", DOMAIN.own_tls_file("ca.pem"));
    let refused = DOMAIN.sync(&site).exits(1).complains("no subjectAltName");
    let advice = refused.stderr.split_once("set [source] ").unwrap().1;
    site.configure_source(advice.split_once(',').unwrap().0);
    DOMAIN.sync(&site).succeeds().has_no_complaint();
}

#[test]
fn the_access_filter_follows_nested_groups_under_the_suffix_that_the_controller_names() {
    let filter = format!("(memberOf:1.2.840.113556.1.4.1941:=cn=Science,cn=Users,{BASE})");
    let site = synced(&format!("base = 'auto'\naccess_filter = '{filter}'"));
    // AD's `memberOf` leaves out bob's primary group.
    assert_eq!(active(&site), ["alice"]);
}
