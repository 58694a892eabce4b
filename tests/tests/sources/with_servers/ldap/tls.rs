//! ldaps and StartTLS. A server that cannot be trusted gets neither a password nor a search.

use sup_tests::ldap::Slapd;
use sup_tests::{Certificate, Run, Site};

use super::{alice, names};

pub const LOOPBACK: &str = "IP:127.0.0.1";
const BIND: &str = "bind_dn = 'cn=admin,dc=example,dc=org'\nbind_password_file = 'password'";

/// It answers only over TLS.
pub fn directory(certificate: &Certificate) -> Slapd {
    let setup = Slapd::setup().tls(certificate).global("security tls=1");
    setup.entries([alice()]).start()
}

pub fn site(uri: &str, keys: &str) -> Site {
    let site = Site::of_ldap_with_cache(uri);
    site.write("password", "admin-password");
    site.configure_source(&format!("{BIND}\n{keys}"));
    site
}

/// One site that uses ldaps and one that uses StartTLS.
fn sites(slapd: &Slapd, keys: &str) -> [Site; 2] {
    let upgrading = site(&slapd.uri(), &format!("start_tls = true\n{keys}"));
    [site(&slapd.tls_uri(), keys), upgrading]
}

pub fn trusting(authority: &Certificate) -> String {
    format!("ca_file = {:?}", authority.path())
}

#[track_caller]
pub fn assert_is_read(slapd: &Slapd, keys: &str) {
    for site in sites(slapd, keys) {
        site.sync().succeeds().has_no_complaint();
        assert_eq!(names(&site, "passwd"), ["alice"]);
    }
}

#[track_caller]
pub fn assert_is_distrusted(slapd: &Slapd, keys: &str, complaint: &str) {
    for site in sites(slapd, keys) {
        site.failing_sync().complains(complaint);
    }
    assert_was_told_nothing(slapd);
}

#[track_caller]
fn assert_was_told_nothing(slapd: &Slapd) {
    let log = slapd.log();
    assert!(!log.contains("BIND") && !log.contains("SRCH"), "{log}");
}

#[test]
fn a_private_ca_is_trusted_over_ldaps_and_starttls() {
    let authority = Certificate::authority();
    let slapd = directory(&authority.issue(LOOPBACK));
    assert_is_read(&slapd, &trusting(&authority));
}

#[test]
fn the_systems_cas_are_trusted_unless_a_private_one_is_named() {
    let (authority, other) = (Certificate::authority(), Certificate::authority());
    let slapd = directory(&authority.issue(LOOPBACK));
    let sync = |keys: &str| {
        let site = site(&slapd.tls_uri(), keys);
        let mut sync = site.builder(&["sync"]);
        sync.env("SSL_CERT_FILE", authority.path()).run()
    };
    sync("").succeeds();
    sync(&trusting(&other)).exits(1).complains("trusted CA");
}

#[test]
fn a_certificate_from_an_unknown_ca_is_refused() {
    let slapd = directory(&Certificate::authority().issue(LOOPBACK));
    assert_is_distrusted(&slapd, "", "not from a trusted CA. Set [source] ca_file");
}

#[test]
fn a_certificate_for_another_host_is_refused() {
    let authority = Certificate::authority();
    let slapd = directory(&authority.issue("DNS:ldap.example.org"));
    assert_is_distrusted(&slapd, &trusting(&authority), "ldap.example.org");
}

#[test]
fn a_self_signed_certificate_is_trusted_when_it_is_the_ca_file() {
    for is_ca in [false, true] {
        let certificate = Certificate::self_signed(LOOPBACK, is_ca);
        assert_is_read(&directory(&certificate), &trusting(&certificate));
    }
}

#[test]
fn a_self_signed_certificate_is_refused_when_the_ca_file_holds_another() {
    let slapd = directory(&Certificate::self_signed(LOOPBACK, true));
    let lookalike = Certificate::self_signed(LOOPBACK, true);
    for keys in [String::new(), trusting(&lookalike)] {
        assert_is_distrusted(&slapd, &keys, "not from a trusted CA");
    }
}

#[test]
fn a_self_signed_certificate_must_still_name_the_host() {
    let certificate = Certificate::self_signed("DNS:ldap.example.org", true);
    let slapd = directory(&certificate);
    assert_is_distrusted(&slapd, &trusting(&certificate), "subjectAltName");
}

#[test]
fn a_self_signed_certificate_must_not_have_expired() {
    let certificate = Certificate::self_signed(LOOPBACK, true);
    certificate.expire();
    assert_is_distrusted(&directory(&certificate), &trusting(&certificate), "expired");
}

#[test]
fn a_refusal_of_starttls_never_leads_to_plain_text() {
    let slapd = Slapd::holding([alice()]);
    let site = site(&slapd.uri(), "start_tls = true");
    site.failing_sync().complains("refused StartTLS");
    assert_was_told_nothing(&slapd);
}

#[test]
fn a_server_that_demands_a_client_certificate_fails_the_run() {
    let authority = Certificate::authority();
    let certificate = authority.issue(LOOPBACK);
    let setup = Slapd::setup().tls(&certificate);
    let slapd = setup.global("TLSVerifyClient demand").start();
    assert_is_distrusted(
        &slapd,
        &trusting(&authority),
        &slapd.address().ip().to_string(),
    );
}

#[test]
fn a_server_that_demands_encryption_says_how_to_get_it() {
    let slapd = directory(&Certificate::authority().issue(LOOPBACK));
    let site = Site::of_ldap_with_cache(&slapd.uri());
    site.failing_sync().complains("start_tls = true");
}

#[test]
fn a_scheme_that_does_not_fit_the_port_is_pointed_out() {
    let slapd = directory(&Certificate::authority().issue(LOOPBACK));
    for (uri, keys) in [
        (format!("ldaps://{}", slapd.address()), ""),
        (format!("ldap://{}", slapd.tls_address()), ""),
        (
            format!("ldap://{}", slapd.tls_address()),
            "start_tls = true\ntimeout = '300ms'",
        ),
    ] {
        site(&uri, keys).failing_sync().complains("the scheme");
    }
}

#[test]
fn a_ca_file_without_a_usable_certificate_is_a_configuration_error() {
    let slapd = directory(&Certificate::authority().issue(LOOPBACK));
    let site = site(&slapd.tls_uri(), "ca_file = 'ca.pem'");
    let hollow = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
    for contents in ["", hollow] {
        site.write("ca.pem", contents);
        site.sync().exits(2).complains("holds no certificate");
    }
}
