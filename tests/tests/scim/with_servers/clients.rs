//! `sup-builder serve` before other people's clients: PyPI's `scim2 test`, and curl over TLS.

use std::fs;
use std::process::Command;
use std::thread;
use std::time::Duration;

use sup_tests::scim::TOKEN;
use sup_tests::{Certificate, Run, Site, artifacts};

#[test]
fn the_compliance_tester_objects_only_to_keys_being_appended() {
    let site = Site::for_pushes();
    let receiver = site.serve(&[]);
    let mut tester = Command::new(artifacts::target_dir("python-peers").join("bin/scim2"));
    tester.env_clear();
    tester.env("SCIM_CLI_HEADERS", format!("Authorization: Bearer {TOKEN}"));
    let outcome = tester.args(["-u", &receiver.url, "test"]).run().exits(1);
    let lines = Vec::from_iter(outcome.stdout.lines());
    let is_verdict = |line: &str| line.bytes().take(4).filter(u8::is_ascii_uppercase).count() == 4;
    let (passed, others): (Vec<&[&str]>, Vec<_>) = (lines.windows(2))
        .filter(|pair| is_verdict(pair[0]))
        .partition(|pair| pair[0].starts_with("SUCCESS"));
    assert_eq!((passed.len(), others.len()), (328, 1), "{others:#?}");
    // It expects `add` to replace a list of strings, where RFC 7644, section 3.5.2.1, appends.
    assert_eq!(others[0][0], "ERROR check_add_attribute");
    assert!(others[0][1].contains("sshPublicKeys"), "{others:#?}");
}

#[test]
fn tls_is_built_in() {
    let authority = Certificate::authority();
    let certificate = authority.issue("IP:127.0.0.1");
    let site = Site::for_pushes();
    let configure = |key: &Certificate| {
        let (certificate, key) = (certificate.path(), key.key_path());
        site.configure(&format!(
            "[source]\ntls_cert_file = {certificate:?}\ntls_key_file = {key:?}"
        ));
    };
    configure(&authority);
    let refused = site.builder(&["serve"]).run().exits(2);
    refused.complains("first certificate in tls_cert_file");

    configure(&certificate);
    let receiver = site.serve(&[]);
    let mut curl = Command::new("curl");
    curl.args(["-sS", "--noproxy", "*", "--oauth2-bearer", TOKEN]);
    curl.args(["-d", r#"{"userName": "u1"}"#, "--cacert"]);
    curl.arg(authority.path())
        .arg(format!("{}/Users", receiver.url));
    curl.run()
        .succeeds()
        .says("\"location\":\"https://127.0.0.1:");
}

#[test]
fn a_renewed_certificate_is_taken_up_once_its_key_is_there_too() {
    const PAST_THE_LEASE: Duration = Duration::from_millis(10_100);
    let authorities = [Certificate::authority(), Certificate::authority()];
    let [old, new] = authorities.each_ref().map(|it| it.issue("IP:127.0.0.1"));
    let site = Site::for_pushes();
    let install = |from, name| fs::copy(from, site.path(name)).unwrap();
    install(old.path(), "cert.pem");
    install(old.key_path(), "key.pem");
    site.configure("[source]\ntls_cert_file = 'cert.pem'\ntls_key_file = 'key.pem'");
    let receiver = site.serve(&[]);
    let ask_trusting = |authority: &Certificate| {
        let mut curl = Command::new("curl");
        curl.args([
            "-fsS",
            "--noproxy",
            "*",
            "--oauth2-bearer",
            TOKEN,
            "--cacert",
        ]);
        curl.arg(authority.path())
            .arg(format!("{}/Users", receiver.url));
        curl.run().succeeds();
    };

    install(new.path(), "cert.pem");
    thread::sleep(PAST_THE_LEASE);
    ask_trusting(&authorities[0]);
    assert!(site.serve_log().contains("the old certificate stays"));
    install(new.key_path(), "key.pem");
    thread::sleep(PAST_THE_LEASE);
    ask_trusting(&authorities[1]);
}
