//! A login node with sshd, and beside it a KDC, slapd, SSSD and nslcd that know everybody's password.

use std::fs;

use sup_tests::host::{Host, Layer};
use sup_tests::ldap::{BASE, Entry};
use sup_tests::{Outcome, artifacts};

pub const PASSWORD: &str = "Right-passw0rd";
/// All but the first are to be shut out, each as their name says.
pub const PEOPLE: [(&str, u32); 5] = [
    ("active", 61001),
    ("locked", 61002),
    ("expired", 61003),
    ("denied", 61004),
    ("ungranted", 61005),
];

const SLAPD: &str = "include /etc/ldap/schema/core.schema\ninclude /etc/ldap/schema/cosine.schema\n\
    include /etc/ldap/schema/nis.schema\nmodulepath /usr/lib/ldap\nmoduleload back_mdb\n\
    database mdb\ndirectory /run/slapd\nsuffix dc=example,dc=org\n";
const SSSD: &str = "[sssd]\nservices = pam, nss\ndomains = example\n[domain/example]\nid_provider = ldap\n\
    ldap_uri = ldap://127.0.0.1\nldap_search_base = dc=example,dc=org\naccess_provider = permit\n\
    ldap_auth_disable_tls_never_use_in_production = true\n";
const START: &str = r#"
slapadd -q -f /run/slapd/conf -l /run/slapd/ldif
slapd -f /run/slapd/conf -h ldap://127.0.0.1
mkdir /run/nslcd; nslcd
chmod 600 /etc/sssd/sssd.conf; chmod 440 /etc/sudoers.d/all; chmod 755 /usr/local/bin/askpass
sssd -D
for _ in $(seq 1200); do getent -s sss passwd "$@" && [ -S /var/lib/sss/pipes/pam ] && exit; sleep 0.1; done
exit 1
"#;

/// The first block under a heading of the guide that is of this language.
pub fn block(heading: &str, language: &str) -> String {
    let guide = fs::read_to_string(artifacts::checkout().join("docs/guides/passwords.md")).unwrap();
    let (_, section) = guide.split_once(&format!("\n## {heading}\n")).unwrap();
    let (_, rest) = section.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.into()
}

/// Everybody may log in, and sshd has the guide's settings for passwords and certificates.
pub fn start() -> Host {
    let host = Host::new(&Layer::SSSD);
    let passwd = PEOPLE.map(|(name, uid)| format!("{name}:x:{uid}:30000::/:/bin/sh\n"));
    host.map("passwd", passwd.concat())
        .map("group", "people:x:30000:\n");
    let entries = PEOPLE.map(|(name, uid)| {
        let entry = Entry::user(name, uid).at(&format!("uid={name}"));
        entry.with("userPassword", PASSWORD).ldif()
    });
    let top = format!("dn: {BASE}\nobjectClass: domain\ndc: example\n\n");
    host.write("/run/slapd/conf", SLAPD)
        .write("/run/slapd/ldif", top + &entries.concat())
        .write(
            "/etc/nslcd.conf",
            format!("uri ldap://127.0.0.1\nbase {BASE}\n"),
        )
        .write("/etc/sssd/sssd.conf", SSSD)
        .write(
            "/etc/sudoers.d/all",
            "ALL ALL=(ALL) ALL\nDefaults timestamp_timeout=0\n",
        )
        .write("/usr/local/bin/askpass", "#!/bin/sh\necho \"$PASSWORD\"\n")
        .write(
            "/etc/ssh/sshd_config.d/10-passwords.conf",
            block("What every recipe needs", "text"),
        )
        .write(
            "/etc/ssh/sshd_config.d/10-certificates.conf",
            block("SSH certificates", "text"),
        );
    let names = PEOPLE.map(|it| it.0);
    host.sh("sed -i 's/ sss//' /etc/nsswitch.conf").succeeds();
    host.run("sh", &[&["-ec", START, "sh"], &names[..]].concat())
        .succeeds();
    host.sh("cd /etc/ssh; ssh-keygen -q -t ed25519 -N '' -f user_ca")
        .succeeds();
    host.start_kdc().kadmin("addprinc -randkey host/node1");
    host.kadmin("ktadd host/node1");
    for name in names {
        host.kadmin(&format!("addprinc -pw {PASSWORD} {name}"));
        host.key_of(name);
        let sign = block("SSH certificates", "sh").replace("ann.pub", "/run/keys/ann.pub");
        host.sh(&format!("cd /etc/ssh; {}", sign.replace("ann", name)))
            .succeeds();
    }
    host.builder(&["setup"]).succeeds();
    host.start_sshd();
    host
}

#[derive(Clone, Copy, Debug)]
pub enum Door {
    Password,
    KeyboardInteractive,
    Certificate,
    Su,
    Sudo,
}

impl Door {
    pub fn knock(self, host: &Host, (name, uid): (&str, u32), password: &str) -> Outcome {
        let ssh = |method| {
            format!(
                "SSH_ASKPASS=askpass SSH_ASKPASS_REQUIRE=force ssh -F none -o StrictHostKeyChecking=no \
                 -o UserKnownHostsFile=/dev/null -o KexAlgorithms=curve25519-sha256 -o NumberOfPasswordPrompts=1 \
                 -o PreferredAuthentications={method} {name}@127.0.0.1 true"
            )
        };
        let as_user = |uid, command: &str| {
            format!("askpass | setpriv --reuid {uid} --regid 30000 --clear-groups {command}")
        };
        let command = match self {
            Self::Certificate => return host.ssh(name, "true"),
            Self::Password => ssh("password"),
            Self::KeyboardInteractive => ssh("keyboard-interactive"),
            Self::Su => as_user(65534, &format!("su {name} -c true")),
            // As in a session that is still open.
            Self::Sudo => as_user(uid, "sudo -S true"),
        };
        host.sh(&format!("export PASSWORD={password}; {command}"))
    }

    /// Whoever gets as far as a shell of nologin has not been refused.
    pub fn opens(self, host: &Host, person: (&str, u32)) -> bool {
        let outcome = self.knock(host, person, PASSWORD);
        outcome.status.success()
            || outcome
                .stdout
                .contains("account is currently not available")
    }
}
