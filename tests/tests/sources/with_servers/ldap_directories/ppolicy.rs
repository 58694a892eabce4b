//! OpenLDAP's password policy. Whether slapd takes the bind is the oracle.

use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, UNIX_EPOCH};

use sup_tests::ldap::{Entry, Slapd, SlapdSetup};
use sup_tests::{Run, ssh_key};

use super::{active_and_parked, entry, synced};

const PASSWORD: &str = "right";

fn with_policy(setup: SlapdSetup) -> SlapdSetup {
    let policy = entry("cn=policy", &["device", "pwdPolicy"])
        .with("pwdAttribute", "userPassword")
        .with("pwdLockout", "TRUE")
        .with("pwdMaxFailure", "1");
    let overlay = format!("overlay ppolicy\nppolicy_default {}", policy.dn);
    setup
        .global("moduleload ppolicy")
        .database(&overlay)
        .entries([policy])
}

fn user(name: &str, uid: u32) -> Entry {
    let user = Entry::user(name, uid).with("userPassword", PASSWORD);
    user.with("sshPublicKey", ssh_key(1))
}

fn binds(slapd: &Slapd, user: &Entry, password: &str) -> bool {
    let mut whoami = Command::new("ldapwhoami");
    whoami
        .env("LDAPNOINIT", "1")
        .args(["-x", "-H", &slapd.uri(), "-D", &user.dn, "-w", password]);
    whoami.run().status.success()
}

fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

fn written(second: u64, format: &str) -> String {
    let mut date = Command::new("date");
    date.args(["-u", "-d", &format!("@{second}"), &format!("+{format}")]);
    date.run().succeeds().stdout.trim().into()
}

#[test]
fn a_key_works_exactly_where_slapd_takes_the_password() {
    const HOUR: u64 = 3600;
    let times = [
        "20250101000000Z".into(),
        "20990101000000Z".into(),
        "202501010000Z".into(),
        "2099010100Z".into(),
        "20250101000000.5Z".into(),
        "20990101000000,25+0530".into(),
        // Each is on the other side of now if its offset is overlooked.
        written(now() + 2 * HOUR, "%Y%m%d%H%M%S+0400"),
        written(now() - 2 * HOUR, "%Y%m%d%H%M-04"),
    ];
    let marks = (["pwdStartTime", "pwdEndTime"].into_iter())
        .flat_map(|attribute| times.iter().map(move |time| (attribute, time.as_str())))
        .chain(["000001010000Z", "00000101000000Z"].map(|time| ("pwdAccountLockedTime", time)));
    let users = Vec::from_iter(
        (marks.zip(20_000..))
            .map(|((attribute, time), uid)| user(&format!("u{uid}"), uid).with(attribute, time)),
    );
    let slapd = with_policy(Slapd::setup()).entries(users.clone()).start();
    let site = synced(&slapd, "");
    let mut let_in = 0;
    for (user, uid) in users.iter().zip(20_000..) {
        let keys = site.builder(&["keys", &format!("u{uid}")]).run().succeeds();
        let is_valid = binds(&slapd, user, PASSWORD);
        assert_eq!(!keys.stdout.is_empty(), is_valid, "u{uid}");
        let_in += usize::from(is_valid);
    }
    assert_eq!(let_in, times.len());
    let explanation = site.builder(&["explain", "u20008"]).run();
    explanation.says("parked, since their account expired on 2025-01-01, by pwdEndTime");
}

#[test]
fn a_lockout_that_anyone_can_bring_about_parks_nobody() {
    let ann = user("ann", 20001);
    let slapd = with_policy(Slapd::setup()).entries([ann.clone()]).start();
    assert!(binds(&slapd, &ann, PASSWORD));
    assert!(!binds(&slapd, &ann, "wrong") && !binds(&slapd, &ann, PASSWORD));
    assert_eq!(active_and_parked(&synced(&slapd, "")), ["ann", ""]);
}

#[test]
fn the_first_sync_after_the_start_lets_them_in_though_the_marker_has_not_moved() {
    let slapd = with_policy(Slapd::setup().with_change_marker())
        .entries([user("ann", 20001)])
        .start();
    let site = synced(&slapd, "");
    // A busy machine may need a longer run-up to sync before the start.
    let start = [3, 10, 60]
        .into_iter()
        .zip(20_002..)
        .find_map(|(delay, uid)| {
            let start = now() + delay;
            let time = written(start, "%Y%m%d%H%M%SZ");
            slapd.modify(
                &user(&format!("u{uid}"), uid)
                    .with("pwdStartTime", time)
                    .ldif(),
            );
            site.sync().succeeds();
            let explanation = site.builder(&["explain", &format!("u{uid}")]).run();
            (now() < start).then(|| {
                explanation.says("not valid before");
                assert_eq!(active_and_parked(&site)[1], format!("u{uid}"));
                start
            })
        });
    sleep(Duration::from_secs(start.unwrap().saturating_sub(now())));
    site.sync().succeeds();
    assert_eq!(active_and_parked(&site)[1], "");
}
