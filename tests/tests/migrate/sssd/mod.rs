//! What an sssd.conf comes to. `with_servers` compares the answers with those of the real SSSD.

mod access;
mod accounts;
mod domains;
mod files;
mod source;

use sup_tests::Outcome;

use crate::{migrated, settings};

const LDAP: &str = "[domain/lab]\nid_provider = ldap\nldap_uri = ldap://ldap.example.org\n\
    ldap_search_base = dc=example,dc=org\n";
/// As `realm join` writes it, less the names and the access rule.
const JOINED: &str = "[sssd]\ndomains = corp.example.org\n[domain/corp.example.org]\nid_provider = ad\n\
    ad_domain = corp.example.org\nkrb5_realm = CORP.EXAMPLE.ORG\nrealmd_tags = manages-system\n";

#[track_caller]
fn ldap(options: &str) -> Outcome {
    migrated(format!("{LDAP}{options}\n"))
}

#[track_caller]
fn joined(options: &str) -> Outcome {
    migrated(format!("{JOINED}{options}\n"))
}

trait Settings {
    /// Asserts that each of these lines is a whole line of the settings.
    fn sets(self, lines: &str) -> Self;
    fn leaves_out(self, key: &str) -> Self;
}

impl Settings for Outcome {
    #[track_caller]
    fn sets(self, lines: &str) -> Self {
        let settings = settings(&self);
        for line in lines.lines() {
            assert!(settings.lines().any(|it| it == line), "{line}\n{self}");
        }
        self
    }

    #[track_caller]
    fn leaves_out(self, key: &str) -> Self {
        assert!(
            !settings(&self).contains(&format!("\n{key} =")),
            "{key}\n{self}"
        );
        self
    }
}
