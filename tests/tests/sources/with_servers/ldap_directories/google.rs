//! Google's Secure LDAP, which lets a client in by its certificate.

use std::fs;

use sup_tests::ldap::{BASE, Entry, Slapd};
use sup_tests::{Certificate, Run, Site};

use super::{active_and_parked, entry, stand_in};

struct Google {
    slapd: Slapd,
    authority: Certificate,
}

impl Google {
    fn start() -> Self {
        let authority = Certificate::authority();
        let certificate = authority.issue("IP:127.0.0.1");
        let setup = stand_in()
            .tls(&certificate)
            .global(&format!("TLSCACertificateFile {:?}", authority.path()))
            .global("TLSVerifyClient demand\nsecurity tls=1")
            .entries([
                Entry::unit("Users"),
                Entry::unit("Sales").at("ou=Sales,ou=Users"),
                (Entry::user("alice.doe", 20001).at("uid=alice.doe,ou=Sales,ou=Users"))
                    .with("posixUid", "alice")
                    .with("displayName", "Alice Doe"),
                (Entry::user("bob", 20002).at("uid=bob,ou=Users")).with("suspended", "true"),
                entry("cn=team,ou=Groups", &["groupOfNames", "posixGroup"])
                    .with("gidNumber", "30001")
                    .with("member", format!("uid=alice.doe,ou=Sales,ou=Users,{BASE}")),
            ]);
        let slapd = setup.start();
        Self { slapd, authority }
    }

    fn site(&self, settings: &str) -> Site {
        let site = Site::of_ldap_with_cache(&self.slapd.tls_uri());
        let authority = self.authority.path();
        site.configure_source(&format!(
            "schema = 'google'\nca_file = {authority:?}\n{settings}"
        ));
        site
    }

    fn client(&self) -> Certificate {
        self.authority.issue("DNS:client.example.org")
    }
}

fn showing(certificate: &Certificate, key_of: &Certificate) -> String {
    let (path, key) = (certificate.path(), key_of.key_path());
    format!("client_cert_file = {path:?}\nclient_key_file = {key:?}")
}

#[test]
fn a_client_certificate_lets_sup_in_over_ldaps_and_starttls() {
    let google = Google::start();
    let (client, plain) = (google.client(), google.slapd.uri());
    for way in [String::new(), format!("uri = '{plain}'\nstart_tls = true")] {
        let site = google.site(&format!("{}\n{way}", showing(&client, &client)));
        site.sync().succeeds().has_no_complaint();
        assert_eq!(active_and_parked(&site), ["alice", "bob"]);
        site.getent(&["passwd", "alice"]).says(":Alice Doe:");
        site.getent(&["group"]).prints("team:x:30001:alice\n");
    }
}

#[test]
fn only_a_group_that_an_administrator_made_grants_anything() {
    let group = |name: &str, gid: u32, members: &[&str]| {
        entry(
            &format!("cn={name},ou=groups"),
            &["groupOfNames", "posixGroup"],
        )
        .with("gidNumber", gid.to_string())
        .with_all("member", members.iter().map(|it| format!("{it},{BASE}")))
    };
    let users = ["ann", "bob", "cy"].into_iter().zip(20001..);
    let setup = stand_in().entries(users.map(|(name, uid)| Entry::user(name, uid)));
    let slapd = setup
        .entries([
            group("ops", 30001, &["uid=ann,ou=people", "cn=club,ou=groups"])
                .with("googleAdminCreated", "TRUE"),
            group("club", 30002, &["uid=bob,ou=people"]).with("googleAdminCreated", "FALSE"),
            group("unsaid", 30003, &["uid=cy,ou=people"]),
        ])
        .start();
    for (schema, expected) in [("google", "ann"), ("rfc2307", "ann cy")] {
        let access = "[access]\nlogin = []\nsudo = ['ops', 'club', 'unsaid']";
        let site = super::site(&slapd, &format!("schema = '{schema}'\n{access}"));
        site.sync().succeeds().complains("\"club\"");
        assert_eq!(active_and_parked(&site), [expected, ""]);
        site.getent(&["group", "club"]).succeeds();
        site.builder(&["explain", "club"])
            .run()
            .says("googleAdminCreated");
        let doctor = site.builder(&["doctor"]).run();
        assert_eq!(
            doctor.stdout.contains("type = \"google\""),
            schema == "google",
            "{doctor}"
        );
    }
}

#[test]
fn a_client_certificate_of_version_1_is_shown_too() {
    let google = Google::start();
    let client = google.client();
    client.reissue_as_version_1(&google.authority);
    google.site(&showing(&client, &client)).sync().succeeds();
}

#[test]
fn without_a_certificate_that_the_server_trusts_the_run_fails_and_says_so() {
    let google = Google::start();
    let stranger = Certificate::authority().issue("DNS:client.example.org");
    for settings in [String::new(), showing(&stranger, &stranger)] {
        (google.site(&settings).failing_sync()).complains("client certificate");
    }
}

#[test]
fn the_key_of_another_certificate_is_a_configuration_error() {
    let google = Google::start();
    let (client, other) = (google.client(), google.client());
    let sync = google.site(&showing(&client, &other)).sync();
    sync.exits(2).complains("is not the key of");
}

#[test]
fn a_damaged_key_is_reported_but_never_shown() {
    let google = Google::start();
    let client = google.client();
    let pem = fs::read_to_string(client.key_path()).unwrap();
    let secret = pem.lines().nth(1).unwrap();
    for damaged in [
        pem.replace('\n', " "),
        pem.replace("-----END", "!"),
        secret.into(),
    ] {
        fs::write(client.key_path(), damaged).unwrap();
        let sync = google.site(&showing(&client, &client)).sync().exits(2);
        sync.complains("client_key_file").never_shows(secret);
    }
}

#[test]
fn a_certificate_needs_its_key_and_encryption() {
    let google = Google::start();
    let client = google.client();
    let alone = google.site("client_cert_file = 'client.pem'").sync();
    alone.exits(2).complains("client_key_file` is missing");
    let plain = super::site(&google.slapd, &showing(&client, &client)).sync();
    plain.exits(2).complains("nothing would be encrypted");
}
