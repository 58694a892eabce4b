//! Each sssd.conf is given to the real SSSD, and to `migrate` and `sync`, on one host and server.

mod answers;
mod differences;
mod servers;

use std::collections::BTreeSet;
use std::fs;

use answers::{Questions, SSSD, SUP};
use differences::{Comparison, Known};
use sup_tests::artifacts;
use sup_tests::host::Host;

const GUIDE: &str = "docs/guides/from-sssd.md";

const START_SSSD: &str = r#"
chmod 600 /etc/sssd/sssd.conf
rm -f /var/lib/sss/db/* /var/lib/sss/mc/* /var/lib/sss/pipes/nss /var/lib/sss/pipes/pam
sssd -i --logger=stderr </dev/null >/run/sssd.log 2>&1 &
echo $! >/run/sssd.started
for _ in $(seq 3000); do [ -S /var/lib/sss/pipes/nss ] && [ -S /var/lib/sss/pipes/pam ] && exit; sleep 0.01; done
cat /run/sssd.log; exit 1
"#;

const STOP_SSSD: &str = r#"
pid=$(cat /run/sssd.started)
kill "$pid"
while kill -0 "$pid" 2>/dev/null; do sleep 0.01; done
"#;

fn file(name: &str) -> String {
    let folder = artifacts::checkout().join("tests/tests/migrate/with_servers/beside_sssd");
    fs::read_to_string(folder.join(name)).unwrap()
}

/// What `migrate` leaves to the admin: the secret, and the CA of a joined domain.
fn settle_remarks(host: &Host, conf: &str) {
    let password = "bind_password_file = '/etc/test/password'";
    if conf.contains("id_provider = ad") {
        host.configure("source.ca_file = '/etc/test/ca/authority.pem'");
    } else if conf.contains("ldap_default_authtok") {
        host.configure(&format!("source.{password}"));
    }
}

fn parked_by_source(host: &Host, config: &str) -> BTreeSet<String> {
    if config.contains("\n[access]") {
        let everyone = "access = { login = true, deny = [], deny_users = [] }";
        host.write("/etc/sup/sup.d/everyone.toml", everyone);
        host.builder(&["sync", "--force"]).succeeds();
    }
    let shadow = host.builder(&["show", "shadow"]).succeeds().stdout;
    let parked = shadow.lines().filter(|it| it.ends_with(":1:"));
    (parked.filter_map(|it| Some(it.split_once(':')?.0.into()))).collect()
}

/// Gives what is wrong, and the known differences that were met.
fn faults_of(
    host: &Host,
    ldif: &str,
    conf: &str,
    known: &[Known],
) -> (Vec<String>, BTreeSet<Known>) {
    host.write("/etc/sssd/sssd.conf", conf);
    host.sh("rm -rf /var/lib/sup /etc/sup/*").succeeds();
    let migrated = host.builder(&["migrate", "/etc/sssd/sssd.conf"]).succeeds();
    host.write("/etc/sup/sup.toml", &migrated.stdout);
    settle_remarks(host, conf);
    let synced = host.sync();
    if !synced.status.success() {
        return (vec![synced.to_string()], BTreeSet::new());
    }

    let mut questions = Questions::about(ldif);
    questions.add_sups(host);
    let sup = &SUP.answers(host, &questions);
    host.sh(START_SSSD).succeeds();
    let sssd = &SSSD.answers(host, &questions);
    host.sh(STOP_SSSD).succeeds();
    assert!(!sssd.is_empty(), "{conf}\n{}", host.read("/run/sssd.log"));

    let parked = &parked_by_source(host, &migrated.stdout);
    let verdict = Comparison {
        sssd,
        sup,
        known,
        parked,
    }
    .verdict();
    let mut faults = verdict.unexplained;
    let guide = fs::read_to_string(artifacts::checkout().join(GUIDE)).unwrap();
    for row in verdict.rows {
        if !guide.contains(&format!("\n| {row} |")) {
            faults.push(format!("{GUIDE} has no row \"{row}\""));
        }
        if !migrated.stderr.contains(&format!("(see \"{row}\")")) {
            faults.push(format!("migrate does not remark on \"{row}\""));
        }
    }
    (faults, verdict.used)
}

/// A file of cases starts with what they all share. Each `== name` then adds lines to that.
fn compare(host: &Host, ldif: &str, cases: &str) {
    let text = file(cases);
    let mut parts = text.split("\n== ");
    let shared = parts.next().unwrap();
    let (mut report, mut met) = (String::new(), BTreeSet::new());
    let mut note = |name: &str, faults: Vec<String>| {
        report.extend(faults.iter().map(|it| format!("{cases}, {name}: {it}\n")));
    };
    let unmet = |text: &str, met: &BTreeSet<Known>| {
        let unmet = Known::all_in(text)
            .into_iter()
            .filter(|it| !met.contains(it));
        Vec::from_iter(unmet.map(|it| format!("there is no difference in {it:?}")))
    };
    for part in parts {
        let (name, lines) = part.split_once('\n').unwrap_or((part, ""));
        let known = [Known::all_in(lines), Known::all_in(shared)].concat();
        let (faults, used) = faults_of(host, ldif, &format!("{shared}{lines}\n"), &known);
        note(name, [faults, unmet(lines, &used)].concat());
        met.extend(used);
    }
    note("all", unmet(shared, &met));
    assert!(report.is_empty(), "{report}");
}

#[test]
fn with_rfc2307() {
    let ldif = file("people.ldif") + "\n" + &file("rfc2307.ldif");
    compare(&servers::slapd(&ldif), &ldif, "rfc2307.cases");
}

#[test]
fn with_rfc2307bis() {
    let ldif = file("people.ldif") + "\n" + &file("rfc2307bis.ldif");
    compare(&servers::slapd(&ldif), &ldif, "rfc2307bis.cases");
}

#[test]
fn with_two_domains() {
    let ldif = file("domains.ldif");
    compare(&servers::slapd(&ldif), &ldif, "domains.cases");
}

#[test]
fn with_active_directory_read_as_ldap() {
    let ldif = file("ad.ldif");
    compare(&servers::samba(&ldif), &ldif, "ad.cases");
}

#[test]
fn with_active_directory_joined() {
    let ldif = file("ad.ldif");
    compare(&servers::samba(&ldif), &ldif, "joined.cases");
}
