//! A real 389 DS with its default settings. The tests share it, and each has users of its own.

use std::sync::LazyLock;

use sup_tests::ldap::{BASE, Ds389, Entry};
use sup_tests::{Run, Site, ssh_key};

static SERVER: LazyLock<Ds389> = LazyLock::new(Ds389::start);

/// With the classes that `dsidm` gives.
fn user(name: &str, uid: u32) -> Entry {
    let classes = ["nsPerson", "nsAccount", "nsOrgPerson", "posixAccount"];
    (Entry::user(name, uid).with_all("objectClass", classes)).with("displayName", name)
}

fn add(entries: impl IntoIterator<Item = Entry>) {
    SERVER.modify(&String::from_iter(entries.into_iter().map(|it| it.ldif())));
}

fn replace(place: &str, attribute: &str, value: &str) {
    SERVER.modify(&format!(
        "dn: {place},{BASE}\nchangetype: modify\nreplace: {attribute}\n{attribute}: {value}\n"
    ));
}

/// It reads the users whose names begin so.
fn site_of(prefix: &str, keys: &str) -> Site {
    let site = SERVER.site();
    site.configure_source(&format!("user_filter = '(uid={prefix}*)'\n{keys}"));
    site
}

#[track_caller]
fn sync(site: &Site) {
    SERVER.run(site, &["sync"]).succeeds().has_no_complaint();
}

#[track_caller]
fn assert_has_key(site: &Site, name: &str, has_key: bool) {
    let keys = site.builder(&["keys", name]).run().succeeds();
    assert_eq!(keys.stdout.contains(&ssh_key(1)), has_key, "{keys}");
}

#[test]
fn the_sample_entries_are_read_over_tls_with_the_instances_own_folder_of_certificates() {
    let folder = SERVER.settings_folder();
    for way in ["start_tls = true", "uri = 'ldaps://localhost'"] {
        let site = site_of(
            "demo",
            &format!("{way}\nbase = 'auto'\nca_dir = '{folder}'"),
        );
        sync(&site);
        (site.getent(&["passwd"]))
            .prints("demo_user:x:99998:99998:Demo User:/var/empty:/usr/sbin/nologin\n");
        (site.getent(&["group", "demo_group"])).prints("demo_group:x:99999:\n");
    }
}

#[test]
fn keys_work_until_the_account_or_one_of_its_roles_is_locked() {
    let keyed = |name, uid| user(name, uid).with("nsSshPublicKey", ssh_key(1));
    let role = format!("cn=interns,{BASE}");
    add([
        keyed("key-ann", 21001),
        keyed("key-bob", 21002),
        keyed("key-cy", 21003).with("nsRoleDN", &role),
    ]);
    SERVER.dsidm(&["role", "create-managed", "--cn", "interns"]);
    let site = site_of("key-", "");
    sync(&site);
    for name in ["key-ann", "key-bob", "key-cy"] {
        assert_has_key(&site, name, true);
    }

    SERVER.dsidm(&["account", "lock", &format!("uid=key-bob,ou=people,{BASE}")]);
    SERVER.dsidm(&["role", "lock", &role]);
    SERVER.run(&site, &["sync", "--force"]).succeeds();
    assert_has_key(&site, "key-ann", true);
    for name in ["key-bob", "key-cy"] {
        assert_has_key(&site, name, false);
        SERVER.run(&site, &["explain", name]).says("nsAccountLock");
    }
}

#[test]
fn ns_unique_id_tells_a_rename_from_a_newcomer() {
    add([user("id-old", 22001), user("id-stays", 22002)]);
    let site = site_of("id-", "");
    sync(&site);
    SERVER.modify(&format!(
        "dn: uid=id-old,ou=people,{BASE}\nchangetype: modrdn\nnewrdn: uid=id-new\ndeleteoldrdn: 1\n"
    ));
    sync(&site);
    assert_eq!(site.id_of("passwd", "id-new"), 22001);

    SERVER.modify(&format!(
        "dn: uid=id-new,ou=people,{BASE}\nchangetype: delete\n"
    ));
    add([user("id-other", 22001)]);
    let taken_over = SERVER.run(&site, &["sync", "--force"]);
    taken_over.succeeds().complains("id-other");
    site.getent(&["passwd"]).never_shows("22001");
}

#[test]
fn a_limit_fails_the_sync_wherever_it_falls_and_the_remedy_lifts_it() {
    const USERS: usize = 10;
    const READER: &str = "cn=sup,ou=services";
    add((0..)
        .take(USERS)
        .map(|n| user(&format!("many{n}"), 23000 + n)));
    let reader = Entry::new(READER, &["netscapeServer", "nsAccount"]);
    add([reader.with("cn", "sup").with("userPassword", "secret")]);
    let site = |page_size: u32| {
        let keys = format!(
            "bind_dn = '{READER},{BASE}'\nbind_password_file = 'password'\n\
             group_base = []\nnetgroup_base = []\npage_size = {page_size}"
        );
        let site = site_of("many", &keys);
        site.write("password", "secret");
        site
    };
    for (limit, page_size, values) in [
        ("nsLookThroughLimit", 5, ["4", "5", "9"]),
        ("nsPagedLookThroughLimit", 5, ["4", "5", "9"]),
        ("nsSizeLimit", 0, ["1", "5", "9"]),
        ("nsPagedSizeLimit", 5, ["1", "4", "5"]),
    ] {
        let site = site(page_size);
        for value in values {
            replace(READER, limit, value);
            SERVER.run(&site, &["sync"]).exits(1).complains(limit);
            assert!(!site.cache().exists());
        }
        replace(READER, limit, "-1");
        sync(&site);
        assert_eq!(site.getent(&["passwd"]).stdout.lines().count(), USERS);
    }

    // Past this limit the server only stops using its index.
    replace(READER, "nsIDListScanLimit", "2");
    let site = site(5);
    sync(&site);
    assert_eq!(site.getent(&["passwd"]).stdout.lines().count(), USERS);
}
