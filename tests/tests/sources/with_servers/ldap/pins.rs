//! Certificates that no CA can vouch for, folders of certificates, and failed handshakes.

use std::net::TcpListener;
use std::sync::Arc;
use std::{fs, thread};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ServerConfig, ServerConnection};
use sup_tests::ldap::Slapd;
use sup_tests::{Certificate, Run};

use super::alice;
use super::tls::{LOOPBACK, assert_is_distrusted, assert_is_read, directory, site, trusting};

const ONLY_TLS_1_2: &str = "TLSCipherSuite NORMAL:-VERS-ALL:+VERS-TLS1.2";

fn directory_with(certificate: &Certificate, line: &str) -> Slapd {
    let setup = Slapd::setup().tls(certificate).global(line);
    setup.entries([alice()]).start()
}

fn pinning(certificate: &Certificate) -> String {
    format!("server_cert_sha256 = \"{}\"", certificate.fingerprint())
}

#[test]
fn the_line_that_the_error_gives_pins_any_certificate() {
    let authority = Certificate::authority();
    let version_1 = authority.issue(LOOPBACK);
    version_1.reissue_as_version_1(&authority);
    let expired = Certificate::self_signed(LOOPBACK, true);
    expired.expire();
    for (certificate, cause) in [
        (
            authority.issue_to_common_name("127.0.0.1"),
            "no subjectAltName",
        ),
        (version_1, "no subjectAltName"),
        (expired, "has expired"),
        (Certificate::self_signed(LOOPBACK, false), "trusted CA"),
        (
            authority.issue("DNS:other.example.org"),
            "other.example.org",
        ),
    ] {
        let (pin, ca_file) = (pinning(&certificate), trusting(&authority));
        let slapd = directory(&certificate);
        let refused = site(&slapd.tls_uri(), &ca_file).failing_sync();
        refused.complains(cause).complains(&pin);
        assert_is_read(&slapd, &format!("{ca_file}\n{pin}"));
        let old = directory_with(&certificate, ONLY_TLS_1_2);
        site(&old.tls_uri(), &pin).sync().exits(0);
    }
}

#[test]
fn the_servers_own_certificate_in_ca_file_needs_no_issuer_and_no_alt_name() {
    let authority = Certificate::authority();
    let version_1 = authority.issue(LOOPBACK);
    version_1.reissue_as_version_1(&authority);
    let named = authority.issue(LOOPBACK);
    for certificate in [authority.issue_to_common_name("DC1"), version_1, named] {
        assert_is_read(&directory(&certificate), &trusting(&certificate));
    }
}

#[test]
fn a_pin_admits_no_other_certificate_though_name_and_issuer_are_the_same() {
    let authority = Certificate::authority();
    let [real, other] = ["DC1"; 2].map(|name| authority.issue_to_common_name(name));
    let slapd = directory(&other);
    assert_is_distrusted(&slapd, &pinning(&real), "not one that is pinned");
    assert_is_distrusted(&slapd, &trusting(&real), "server_cert_sha256");
    let both = [real, other].map(|it| it.fingerprint());
    assert_is_read(&slapd, &format!("server_cert_sha256 = {both:?}"));
}

#[test]
fn a_server_that_shows_the_pinned_certificate_must_have_its_key() {
    let [pinned, other] = [(); 2].map(|()| Certificate::self_signed(LOOPBACK, false));
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let key = PrivateKeyDer::from_pem_file(other.key_path()).unwrap();
    let mismatched = CertifiedKey::new(
        vec![CertificateDer::from_pem_file(pinned.path()).unwrap()],
        provider.key_provider.load_private_key(key).unwrap(),
    );
    let mismatched = Arc::new(SingleCertAndKey::from(mismatched));
    for version in [&TLS12, &TLS13] {
        let config = ServerConfig::builder_with_provider(provider.clone());
        let config = config.with_protocol_versions(&[version]).unwrap();
        let config = config
            .with_no_client_auth()
            .with_cert_resolver(mismatched.clone());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let uri = format!("ldaps://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            let config = Arc::new(config);
            for mut client in listener.incoming().flatten() {
                let _ = ServerConnection::new(config.clone())
                    .unwrap()
                    .complete_io(&mut client);
            }
        });
        (site(&uri, &pinning(&pinned)).failing_sync()).complains("the server's signature");
    }
}

#[test]
fn a_pin_takes_the_place_of_the_systems_cas() {
    let authority = Certificate::authority();
    let slapd = directory(&authority.issue(LOOPBACK));
    let site = site(&slapd.tls_uri(), &pinning(&authority.issue(LOOPBACK)));
    let mut sync = site.builder(&["sync"]);
    sync.env("SSL_CERT_FILE", authority.path()).run().exits(1);
}

#[test]
fn a_folder_of_cas_adds_to_ca_file_and_may_hold_other_things() {
    let (authority, other) = (Certificate::authority(), Certificate::authority());
    let slapd = directory(&authority.issue(LOOPBACK));
    let folder = tempfile::tempdir().unwrap();
    let (within, ca_dir) = (
        |name| folder.path().join(name),
        format!("ca_dir = {:?}", folder.path()),
    );
    fs::copy(other.key_path(), within("key.pem")).unwrap();
    std::os::unix::fs::symlink("gone", within("stale.0")).unwrap();
    (site(&slapd.tls_uri(), &ca_dir).sync().exits(2)).complains("holds no certificate");

    fs::copy(other.path(), within("other.crt")).unwrap();
    assert_is_distrusted(&slapd, &ca_dir, "trusted CA");
    assert_is_read(&slapd, &format!("{ca_dir}\n{}", trusting(&authority)));
    std::os::unix::fs::symlink(authority.path(), within("1a2b3c4d.0")).unwrap();
    assert_is_read(&slapd, &format!("{ca_dir}\n{}", trusting(&other)));
}

#[test]
fn trust_that_would_have_no_effect_is_a_configuration_error() {
    let pin = pinning(&Certificate::authority());
    for (scheme, keys, complaint) in [
        ("ldap", &*pin, "nothing would be encrypted"),
        ("ldap", "ca_dir = '.'", "nothing would be encrypted"),
        ("ldaps", "server_cert_sha256 = []", "at least one"),
        ("ldaps", "server_cert_sha256 = 'AB:CD'", "64 hex digits"),
    ] {
        let site = site(&format!("{scheme}://127.0.0.1:1"), keys);
        site.builder(&["config"])
            .run()
            .exits(2)
            .complains(complaint);
    }
}

#[test]
fn with_no_cipher_suite_or_version_in_common_the_error_names_the_handshake() {
    let authority = Certificate::authority();
    let certificate = authority.issue(LOOPBACK);
    for line in [
        &format!("{ONLY_TLS_1_2}:-CIPHER-ALL:+AES-128-CBC"),
        "TLSCipherSuite NORMAL:-VERS-ALL:+VERS-TLS1.1",
    ] {
        let slapd = directory_with(&certificate, line);
        for complaint in ["TLS handshake", "cipher suites"] {
            assert_is_distrusted(&slapd, &trusting(&authority), complaint);
        }
    }
}
