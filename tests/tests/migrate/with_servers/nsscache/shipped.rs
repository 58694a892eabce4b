//! Files of the shapes that nsscache ships.

use std::fs;

use sup_tests::ldap::{BASE, Entry, Samba, Slapd};
use sup_tests::{Certificate, Run, Site};

use super::Trial;
use crate::NSSCACHE;

fn site_of(uri: &str) -> Site {
    let site = Site::of_nsscache("");
    site.write(
        "nsscache.conf",
        NSSCACHE.replace("ldaps://ldap.example.org", uri),
    );
    site
}

fn people() -> [Entry; 2] {
    [
        Entry::user("ann", 20_001),
        Entry::group("lab", 40_001).with("memberUid", "ann"),
    ]
}

#[test]
fn the_usual_file_runs_without_its_netgroups_and_automounts_and_spares_their_files() {
    let slapd = Slapd::holding(people());
    let site = site_of(&slapd.uri());
    site.write("maps/netgroup", "own (a,,)\n")
        .write("maps/auto.master", "/home auto.home\n");
    (site.nsscache(&["update"]).succeeds())
        .complains("ou=automounts,dc=example,dc=org")
        .complains("ou=netgroup,dc=example,dc=org");
    assert_eq!(site.read("maps/group.cache"), "lab:x:40001:ann\n");
    assert_eq!(site.read("maps/netgroup"), "own (a,,)\n");
    assert_eq!(site.read("maps/auto.master"), "/home auto.home\n");
    site.builder(&["keys", "ann"]).run().succeeds().prints("");
}

#[test]
fn a_directory_of_low_ids_on_a_socket_is_told_where_to_admit_them() {
    let slapd = Slapd::holding([Entry::user("old", 37)]);
    let site = site_of(&slapd.socket_uri().replace("%2F", "/"));
    (site.nsscache(&["update"]).exits(1))
        .complains(&format!("min_id, go in {}", site.path("sup.d").display()));
    site.configure("accounts.min_id = 37")
        .nsscache(&["update"])
        .succeeds();
    assert_eq!(site.id_of("passwd", "old"), 37);
}

#[test]
fn a_missing_base_of_users_still_stops_everything() {
    let slapd = Slapd::holding(people());
    let site = site_of(&slapd.uri());
    site.write(
        "nsscache.conf",
        site.read("nsscache.conf").replace("ou=people", "ou=absent"),
    );
    site.nsscache(&["update"]).exits(75).complains("ou=absent");
    assert_eq!(fs::read_dir(site.path("maps")).unwrap().count(), 1);
}

#[test]
fn a_missing_base_of_groups_removes_no_group() {
    let slapd = Slapd::holding(people());
    let site = site_of(&slapd.uri());
    site.nsscache(&["update"]).succeeds();
    site.write(
        "nsscache.conf",
        site.read("nsscache.conf").replace("ou=groups", "ou=absent"),
    );
    site.nsscache(&["update"]).exits(75).complains("ou=absent");
    assert_eq!(site.read("maps/group.cache"), "lab:x:40001:ann\n");
    assert_eq!(site.id_of("group", "lab"), 40_001);
}

#[test]
fn no_option_makes_sup_believe_a_server_that_it_cannot_check() {
    let certificate = Certificate::self_signed("IP:127.0.0.1", false);
    let slapd = Slapd::setup().tls(&certificate).entries(people()).start();
    let site = site_of(&slapd.tls_uri());
    site.write(
        "nsscache.conf",
        site.read("nsscache.conf").replace("'demand'", "never"),
    );
    let mut update = site.nsscache_command(&["update"]);
    (update.env("LDAPTLS_REQCERT", "never").run().exits(75)).complains("SUP always checks");
    assert!(!site.cache().exists());
    update
        .env("LDAPTLS_CACERT", certificate.path())
        .run()
        .succeeds();
}

/// It finds each user again as a group, and its CA file is the certificate that Samba made for itself.
#[test]
fn the_file_for_active_directory_gives_nsscaches_answers() {
    let samba = Samba::with_own_certificate([
        Entry::ad_user("ann").with("displayName", "Ann Lee"),
        Entry::ad_user("Bob").with("unixHomeDirectory", "/nfs/bob"),
        Entry::ad_user("outsider"),
        Entry::ad_group("Physics", &["ann", "Bob"]),
    ]);
    let secrets = samba.site();
    let (password, certificate) = (secrets.read("password"), secrets.path("ca.pem"));
    let users = format!("(&(objectCategory=User)(memberOf=CN=Physics,CN=Users,{BASE}))");
    let options = format!(
        "source = ldap\nmaps = passwd, group, shadow\nldap_ad = 1\nldap_uri = ldaps://127.0.0.1\nldap_scope = sub\n\
         ldap_bind_dn = reader@example.org\nldap_bind_password = {password}\nldap_tls_require_cert = 'never'\n\
         ldap_tls_cacertdir = '/etc/ssl/certs/'\nldap_tls_cacertfile = '{}'\n\
         ldap_override_shell = '/bin/bash'\nldap_home_dir = 1\nldap_debug = 3\n\
         [passwd]\nldap_base = {BASE}\nldap_filter = {users}\n[shadow]\nldap_base = {BASE}\nldap_filter = {users}\n\
         [group]\nldap_base = {BASE}\nldap_filter = (|(&(objectCategory=Group)(CN=Physics)){users})\n",
        certificate.display()
    );
    let trial = Trial::of(&options, &password, |_, command| {
        samba.on_its_network(&command)
    });
    let known = [("shadow", "ann", "Ageing"), ("shadow", "Bob", "Ageing")];
    trial.differences(&known).unwrap();
    let (ann, physics) = (samba.rid("ann"), samba.rid("Physics"));
    let site = trial.migrated;
    (site.getent(&["passwd", "ann"]))
        .prints(&format!("ann:x:{ann}:{ann}:Ann Lee:/home/ann:/bin/bash\n"));
    (site.getent(&["group", "Physics", "ann"]))
        .prints(&format!("Physics:x:{physics}:Bob,ann\nann:x:{ann}:\n"));
}
