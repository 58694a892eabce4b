//! nsscache's and SSSD's settings against a real slapd.

mod beside_sssd;
mod nsscache;

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Run, Site, ssh_key};

const AUTHENTIK_CLASSES: &str = "\
    objectclass ( 1.3.6.1.4.1.32473.9.1 NAME 'user' SUP top STRUCTURAL MUST cn )\n\
    objectclass ( 1.3.6.1.4.1.32473.9.2 NAME 'group' SUP top STRUCTURAL MUST cn )";

fn reader(name: &str, password: &str) -> Entry {
    (Entry::new(&format!("cn={name}"), &["person"]).with("cn", name))
        .with("sn", name)
        .with("userPassword", password)
}

/// In Authentik's layout, where `uid` is an opaque id and the login name is `cn`.
fn authentik() -> Slapd {
    let ann = Entry::new("cn=ann,ou=users", &["user", "extensibleObject"])
        .with("cn", "ann")
        .with("uid", "5f1c9e")
        .with("uidNumber", "20001")
        .with("gidNumber", "20001")
        .with("homeDirectory", "/home/ann")
        .with("sshPublicKey", ssh_key(1));
    let lab = Entry::new("cn=lab,ou=groups", &["group", "extensibleObject"])
        .with("cn", "lab")
        .with("uid", "77ab02")
        .with("gidNumber", "40001")
        .with("member", &ann.dn);
    let entries = [Entry::unit("users"), reader("ldapsvc", "007"), ann, lab];
    Slapd::setup()
        .global(AUTHENTIK_CLASSES)
        .entries(entries)
        .start()
}

fn openldap() -> Slapd {
    let netgroup = Entry::new("cn=nodes,ou=netgroup", &["nisNetgroup"]).with("cn", "nodes");
    Slapd::holding([
        Entry::unit("netgroup"),
        reader("reader", "007#hunter2"),
        Entry::user("ann", 20001)
            .with("userPassword", "{CRYPT}$6$salt$0123456789")
            .with("sshPublicKey", ssh_key(1)),
        Entry::user("eve", 20002),
        Entry::group("slurm-users", 40001).with("memberUid", "ann"),
        netgroup.with("nisNetgroupTriple", "(n1,,)"),
    ])
}

#[track_caller]
fn assert_holds_authentiks_people(site: &Site) {
    let ann = "ann:x:20001:20001:ann:/mnt/home/ann:/bin/bash\n";
    site.getent(&["passwd"]).prints(ann);
    assert_eq!(site.read("maps/passwd.cache"), ann);
    assert_eq!(site.read("maps/group.cache"), "lab:x:40001:ann\n");
    assert_eq!(
        site.read("maps/sshkey.cache"),
        format!("ann:['{}']\n", ssh_key(1))
    );
}

#[test]
fn sunks_authentik_settings_run_as_an_nsscache_conf() {
    let slapd = authentik();
    for (inline, variable) in [("", "007"), ("007", "wrong")] {
        let site = Site::of_nsscache(&format!(
            "source = ldap\nmaps = passwd,shadow,group,sshkey\nldap_uri = {}\nldap_base = {BASE}\n\
             ldap_bind_dn = cn=ldapsvc,{BASE}\nldap_bind_password = {inline}\nldap_rfc2307bis = 1\n\
             ldap_default_shell = /bin/bash\nldap_scope = sub\nldap_uidattr = cn\n\
             [passwd]\nldap_filter = (objectClass=user)\nldap_override_home_dir = /mnt/home/%%u\n\
             [group]\nldap_filter = (objectClass=group)\n\
             [shadow]\nldap_filter = (objectClass=user)\n[sshkey]\nldap_filter = (objectClass=user)\n",
            slapd.uri()
        ));
        let mut update = site.nsscache_command(&["update"]);
        update
            .env("NSSCACHE_LDAP_BIND_PASSWORD", variable)
            .run()
            .succeeds();
        assert_holds_authentiks_people(&site);
    }
}

#[test]
fn sunks_authentik_values_sync_once_migrated() {
    let (slapd, site) = (authentik(), Site::new());
    let values = include_str!("samples/sunk-authentik.yaml");
    site.write(
        "values.yaml",
        values.replace("ldap://outpost.example.org", &slapd.uri()),
    );
    site.migrate("values.yaml");
    site.configure("[target.text]\ndir = 'maps'")
        .write("maps/.keep", "");
    site.builder(&["sync"])
        .env("NSSCACHE_LDAP_BIND_PASSWORD", "007")
        .run()
        .succeeds();
    assert_holds_authentiks_people(&site);
}

#[test]
fn after_sssd_everyone_resolves_but_only_the_allowed_groups_can_log_in() {
    let (slapd, site) = (openldap(), Site::new());
    let conf = include_str!("samples/sssd.conf");
    site.write(
        "sssd.conf",
        conf.replace("ldap://ldap.example.org", &slapd.uri()),
    );
    site.migrate("sssd.conf");
    site.configure_source("bind_password_file = 'password'")
        .write("password", "007#hunter2\n");
    site.sync().succeeds();
    site.getent(&["passwd"]).prints(
        "ann:x:20001:30000:ann:/home/lab/ann:/bin/sh\neve:x:20002:30000:eve:/home/lab/eve:/bin/sh\n",
    );
    site.getent(&["shadow", "ann"]).prints("ann:*:::::::\n");
    site.getent(&["shadow", "eve"]).prints("eve:*::::::1:\n");
}
