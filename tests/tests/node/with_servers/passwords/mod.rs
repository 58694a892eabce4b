//! The recipes of docs/guides/passwords.md, and what `doctor` makes of them and of their mistakes.
//! The steps share one host.

mod login_node;

use std::thread;
use std::time::UNIX_EPOCH;

use sup_tests::artifacts;
use sup_tests::host::Host;

use super::doctor::findings;
use Door::{Certificate, KeyboardInteractive, Password, Su, Sudo};
use login_node::{Door, PEOPLE, block};

const DOORS: [Door; 4] = [Password, KeyboardInteractive, Su, Sudo];
const MODULES: [&str; 3] = ["pam_krb5", "pam_sss", "pam_ldap"];
const ACCOUNT: &str = "/etc/pam.d/common-account";
const EARLY: &str = "/etc/ssh/sshd_config.d/05-early.conf";
const DAY: u64 = 86_400;
const LOCKED: (&str, u32) = PEOPLE[1];

fn follow_recipe(host: &Host, module: &str) {
    let recipe = block(module, "text");
    for phase in ["auth", "account"] {
        let lines = recipe
            .split_inclusive('\n')
            .filter(|it| it.starts_with(phase));
        host.write(
            &format!("/etc/pam.d/common-{phase}"),
            String::from_iter(lines),
        );
    }
    // Only so that a refusal takes no seconds.
    host.sh("sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth")
        .succeeds();
}

/// Of those who get in, for each door.
#[track_caller]
fn assert_open_to(host: &Host, doors: &[Door], expected: &[&str], case: &str) {
    for door in doors {
        let names = thread::scope(|scope| {
            let tries = PEOPLE.map(|it| scope.spawn(move || door.opens(host, it).then_some(it.0)));
            Vec::from_iter(tries.into_iter().filter_map(|it| it.join().unwrap()))
        });
        assert_eq!(
            names,
            expected,
            "{case}, {door:?}: {}",
            host.read("/run/sshd.log")
        );
    }
}

fn shut_out(host: &Host, others: &str) {
    let access = "login_users = ['active', 'locked', 'expired', 'denied']\ndeny_users = ['denied']";
    host.configure(&format!("[access]\n{access}\nothers = '{others}'"));
    host.map("shadow", "expired:*::::::15000:\n")
        .sync()
        .succeeds();
}

fn problems(host: &Host) -> String {
    let mut found = findings(host, &[]);
    found.retain(|it| it.starts_with("problem"));
    found.join("\n")
}

fn configure_sshd(host: &Host, lines: &str) {
    host.write(EARLY, lines).stop("/run/sshd.pid");
    host.start_sshd();
}

#[test]
fn nobody_who_is_shut_out_gets_in_with_the_right_password_or_a_valid_certificate() {
    let host = &login_node::start();
    let everybody = PEOPLE.map(|it| it.0);
    host.sh("cp /etc/pam.d/common-auth /etc/pam.d/common-account /run")
        .succeeds();
    assert_open_to(host, &[Certificate], &everybody, "at first");
    for module in MODULES {
        follow_recipe(host, module);
        assert_open_to(host, &[Password], &everybody, module);
        Password.knock(host, PEOPLE[0], "wrong").exits(255);
    }
    host.builder(&["lock", "locked"]).succeeds();
    for others in ["absent", "resolve"] {
        shut_out(host, others);
        assert_open_to(host, &[Certificate], &["active"], others);
        for module in MODULES {
            follow_recipe(host, module);
            assert_open_to(host, &DOORS, &["active"], &format!("{module}, {others}"));
            let mut found = findings(host, &[]);
            found.retain(|it| !it.contains(" overrides "));
            assert_eq!(found, [""; 0], "{module}");
        }
    }
    host.sh("cp /run/common-auth /run/common-account /etc/pam.d")
        .succeeds();
    assert_open_to(host, &[Password], &["active"], "the packages' own stack");
    assert_eq!(problems(host), "");

    doctor_fails_just_the_stacks_that_let_them_in(host);
    doctor_fails_a_rival_in_nsswitch(host);
    doctor_fails_a_certificate_for_anothers_account(host);
    doctor_fails_certificates_without_pam(host);
}

fn doctor_fails_just_the_stacks_that_let_them_in(host: &Host) {
    host.write("/etc/pam.d/early", "account sufficient pam_sss.so\n");
    let (unix, end) = (
        "required pam_unix.so",
        "requisite pam_deny.so; required pam_permit.so",
    );
    let jump = |lines| format!("[success={lines} new_authtok_reqd=done default=ignore]");
    for (module, stack, cause) in [
        (
            "pam_krb5",
            format!("sufficient pam_krb5.so; {unix}"),
            Some("pam_krb5 in /etc/pam.d/common-account"),
        ),
        (
            "pam_sss",
            format!("include early; {unix}"),
            Some("pam_sss in /etc/pam.d/early"),
        ),
        (
            "pam_ldap",
            format!("{} pam_unix.so; {} pam_ldap.so; {end}", jump(2), jump(1)),
            Some("pam_ldap in"),
        ),
        (
            "pam_sss",
            "sufficient pam_unix.so; required pam_sss.so".into(),
            Some("although pam_unix refuses"),
        ),
        (
            "pam_ldap",
            "required pam_ldap.so".into(),
            Some("no account line runs pam_unix"),
        ),
        (
            "pam_krb5",
            format!(
                "[success=1 default=ignore] pam_succeed_if.so uid >= 1000; {unix}; required pam_permit.so"
            ),
            Some("pam_succeed_if in"),
        ),
        ("pam_sss", format!("substack early; {unix}"), None),
        ("pam_sss", format!("{unix}; sufficient pam_sss.so"), None),
        (
            "pam_krb5",
            format!(
                "sufficient pam_localuser.so; sufficient pam_succeed_if.so uid < 1000 quiet; {unix}"
            ),
            None,
        ),
        // As authselect writes it.
        (
            "pam_sss",
            format!(
                "{unix}; sufficient pam_localuser.so; sufficient pam_usertype.so issystem; \
            [default=bad success=ok user_unknown=ignore] pam_sss.so; required pam_permit.so"
            ),
            None,
        ),
    ] {
        follow_recipe(host, module);
        host.write(
            ACCOUNT,
            String::from_iter(stack.split("; ").map(|it| format!("account {it}\n"))),
        );
        assert_eq!(Password.opens(host, LOCKED), cause.is_some(), "{stack}");
        let found = problems(host);
        assert_eq!(found.is_empty(), cause.is_none(), "{stack}: {found}");
        assert!(
            found.contains(cause.unwrap_or_default()),
            "{stack}: {found}"
        );
    }

    follow_recipe(host, "pam_krb5");
    host.sh("sed -i '1i account sufficient pam_krb5.so' /etc/pam.d/sudo")
        .succeeds();
    assert!(Sudo.opens(host, LOCKED));
    let remedy = "Make `account requisite pam_unix.so` the first line of /etc/pam.d/sudo";
    host.builder(&["doctor"])
        .exits(1)
        .says("gets past PAM for sudo: ")
        .says(remedy);
    host.sh("sed -i '1i account requisite pam_unix.so' /etc/pam.d/sudo")
        .succeeds();
    assert_open_to(host, &[Sudo], &["active"], "after the remedy");
    assert_eq!(problems(host), "");
    host.sh("echo 'Defaults !pam_acct_mgmt' >>/etc/sudoers.d/all")
        .succeeds();
    assert!(Sudo.opens(host, LOCKED));
    assert!(problems(host).starts_with("problem parked /etc/sudoers.d/all:3 has sudo skip"));
    host.sh("sed -i 3d /etc/sudoers.d/all").succeeds();
}

fn doctor_fails_a_rival_in_nsswitch(host: &Host) {
    shut_out(host, "absent");
    host.sh("sed -i '/^passwd/s/$/ sss/' /etc/nsswitch.conf")
        .succeeds();
    assert_open_to(
        host,
        &[Password, Certificate],
        &["active", "denied", "ungranted"],
        "with sss",
    );
    assert!(problems(host).starts_with("problem rivals sss, which is SSSD, may answer"));
    host.sh("sed -i 's/ sss//; /^shadow/s/sup/ldap sup/' /etc/nsswitch.conf")
        .succeeds();
    assert!(problems(host).starts_with("problem rivals ldap is asked before sup"));
    host.sh("sed -i 's/ ldap//' /etc/nsswitch.conf").succeeds();
}

fn doctor_fails_a_certificate_for_anothers_account(host: &Host) {
    configure_sshd(
        host,
        "Match Address 127.0.0.1\nAuthorizedPrincipalsFile /etc/ssh/principals/%u\n",
    );
    host.write(
        "/etc/ssh/principals/active",
        "active\nactive@EXAMPLE.ORG # theirs too\n",
    );
    host.builder(&["doctor"])
        .succeeds()
        .says("ok       certificates: ");
    host.write("/etc/ssh/principals/root", "wardens\n");
    host.builder(&["doctor"])
        .succeeds()
        .says("warning  certificates: SUP cannot tell");
    // One who is absent from this host.
    host.write("/etc/ssh/principals/root", "no-pty denied\n");
    host.sh("cd /run/keys; cp -p denied root; cp denied-cert.pub root-cert.pub")
        .succeeds();
    host.ssh("root", "true").succeeds();
    assert!(problems(host).ends_with("denied in /etc/ssh/principals/root"));
}

fn doctor_fails_certificates_without_pam(host: &Host) {
    shut_out(host, "resolve");
    configure_sshd(host, "UsePAM no\n");
    assert_open_to(host, &[Certificate], &["active"], "without PAM");
    assert!(problems(host).starts_with("problem certificates UsePAM is off"));

    // The last sync was yesterday, and the account ended at midnight.
    let today = UNIX_EPOCH.elapsed().unwrap().as_secs() / DAY;
    host.map("shadow", format!("expired:*::::::{today}:\n"));
    host.copy_in(&artifacts::wrong_clock(), "/run/wrong_clock.so");
    host.sh(&format!(
        "LD_PRELOAD=/run/wrong_clock.so CLOCK_ERROR=-{DAY} sup-builder sync"
    ))
    .succeeds();
    let is_let_in = Certificate.opens(host, PEOPLE[2]);
    assert!(is_let_in || UNIX_EPOCH.elapsed().unwrap().as_secs() / DAY > today);
    configure_sshd(host, "");
    assert!(!Certificate.opens(host, PEOPLE[2]));
}
