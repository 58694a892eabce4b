//! Who SUP says it is, and what becomes of its password.

use sup_tests::ldap::{Entry, Slapd};
use sup_tests::{Run, Site};

use super::{alice, names};

const READER: &str = "cn=reader,dc=example,dc=org";
const PASSWORD: &str = " corrèct horse ";

/// Only the reader may read it.
fn closed_directory() -> Slapd {
    let reader = Entry::new("cn=reader", &["applicationProcess", "simpleSecurityObject"]);
    let reader = reader.with("cn", "reader").with("userPassword", PASSWORD);
    let setup = Slapd::setup().database("access to * by users read by anonymous auth");
    setup.entries([reader, alice()]).start()
}

fn bind_with_file(site: &Site, password: &str, more: &str) {
    site.write("password", password).configure_source(&format!(
        "bind_dn = '{READER}'\nbind_password_file = 'password'\n{more}"
    ));
}

#[test]
fn a_password_from_a_file_binds_whatever_ends_its_line_and_is_never_shown() {
    let slapd = closed_directory();
    for ending in ["", "\n", "\r\n"] {
        let site = Site::of_ldap(&slapd.uri());
        bind_with_file(&site, &format!("{PASSWORD}{ending}"), "");
        site.sync().succeeds().never_shows("horse");
        assert_eq!(names(&site, "passwd"), ["alice"]);
    }
}

#[test]
fn a_password_from_the_environment_binds_and_is_never_shown() {
    let slapd = closed_directory();
    let site = Site::of_ldap(&slapd.uri());
    site.configure_source(&format!("bind_dn = '{READER}'\nbind_password_env = 'WORD'"));
    let sync = site.builder(&["sync"]).env("WORD", PASSWORD).run();
    sync.succeeds().never_shows("horse");
    assert_eq!(names(&site, "passwd"), ["alice"]);
}

#[test]
fn a_wrong_password_fails_without_being_shown_or_tried_on_the_next_server() {
    let slapd = closed_directory();
    let site = Site::of_ldap_with_cache(&slapd.uri());
    let twice = format!("uri = ['{0}', '{0}']", slapd.uri());
    bind_with_file(&site, "wrong horse", &twice);
    site.failing_sync()
        .complains(&format!("refused the password for {READER}"))
        .never_shows("horse");
    assert_eq!(slapd.log().matches("method=128").count(), 1);
}

#[test]
fn an_empty_password_is_an_error_and_never_an_anonymous_bind() {
    let setup = Slapd::setup().global("allow bind_anon_dn");
    let slapd = setup.entries([alice()]).start();
    let site = Site::of_ldap_with_cache(&slapd.uri());
    bind_with_file(&site, "\n", "");
    (site.unchanged_by(Site::sync).exits(2)).complains("which is empty");
    assert!(!slapd.log().contains("BIND"));
}

#[test]
fn an_anonymous_read_of_a_closed_directory_fails_and_suggests_a_bind() {
    let slapd = closed_directory();
    let site = Site::of_ldap_with_cache(&slapd.uri());
    site.failing_sync().complains("[source] bind_dn");
}
