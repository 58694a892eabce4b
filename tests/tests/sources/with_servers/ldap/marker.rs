//! A directory that has not changed is not read, and nothing else is missed for that.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustix::process::Signal;
use sup_tests::ldap::{ADMIN, BASE, Entry, Samba, Slapd, SlapdSetup};
use sup_tests::{Outcome, PrivateEtc, Run, Site};

fn setup() -> SlapdSetup {
    let users = [Entry::user("ann", 20001), Entry::user("bo", 20002)];
    Slapd::setup().with_change_marker().entries(users)
}

fn reads(slapd: &Slapd) -> usize {
    slapd.log().matches("(objectClass=posixAccount)").count()
}

/// With a sync behind it, after which the next reads nothing.
fn settled(slapd: &Slapd, keys: &str) -> Site {
    let site = Site::of_ldap(&slapd.uri());
    site.configure(keys).sync().succeeds();
    sync_without_reading(&site, slapd);
    site
}

#[track_caller]
fn sync_without_reading(site: &Site, slapd: &Slapd) -> Outcome {
    let before = reads(slapd);
    let outcome = site.sync().succeeds().says("No change");
    assert_eq!(reads(slapd), before);
    outcome
}

fn set(slapd: &Slapd, user: &str, attribute: &str, value: &str) {
    let dn = format!("dn: uid={user},ou=people,{BASE}\nchangetype: modify");
    slapd.modify(&format!(
        "{dn}\nreplace: {attribute}\n{attribute}: {value}\n"
    ));
}

#[test]
fn changes_within_a_second_and_deletions_are_noticed() {
    let slapd = setup().start();
    let site = settled(&slapd, "");
    for round in 0..10 {
        set(&slapd, "ann", "gecos", &format!("take {round}"));
        site.sync().succeeds();
        site.getent(&["passwd", "ann"])
            .says(&format!(":take {round}:"));
    }
    slapd.delete(&Entry::user("bo", 20002));
    site.sync().succeeds().says("- user bo");
    sync_without_reading(&site, &slapd);
    site.builder(&["status"]).run().succeeds();
}

#[test]
fn warnings_and_strictness_are_as_in_a_full_run() {
    let slapd = setup()
        .entries([
            Entry::user("twin", 20002),
            Entry::user("cy", 20003).with("sshPublicKey", "no key"),
        ])
        .start();
    let site = Site::of_ldap(&slapd.uri());
    let full = site.sync().succeeds().complains("is also that of");
    assert_eq!(sync_without_reading(&site, &slapd).stderr, full.stderr);
    site.builder(&["sync", "--strict"]).run().exits(1);
}

#[test]
fn settings_the_ledger_and_the_cache_count_as_changes() {
    let slapd = setup().start();
    let site = settled(&slapd, "");
    site.configure("accounts.home = '/data/%u'")
        .sync()
        .succeeds()
        .says("2 changed");
    fs::remove_file(site.cache()).unwrap();
    site.sync().succeeds().says("Published");

    slapd.delete(&Entry::user("bo", 20002));
    slapd.modify(&Entry::user("dee", 20002).ldif());
    site.sync().succeeds().complains("is reserved for \"bo\"");
    site.builder(&["ids", "release", "20002"]).run().succeeds();
    site.sync().succeeds().says("+ user dee");
}

#[test]
fn a_new_local_account_is_noticed() {
    let slapd = setup().start();
    let site = Site::of_ldap(&slapd.uri());
    let etc = PrivateEtc::new(&site);
    etc.builder(&["sync"]).run().succeeds();
    let etc = etc.file(
        "passwd",
        "root:x:0:0::/:/bin/sh\nann:x:1001:1001::/:/bin/sh\n",
    );
    etc.builder(&["sync"]).run().succeeds().says("- user ann");
}

#[test]
fn an_account_that_ends_during_the_day_is_parked_on_time() {
    let schema = "attributetype ( 1.2.840.113556.1.4.159 NAME 'accountExpires' SYNTAX 1.3.6.1.4.1.1466.115.121.1.27 )";
    let slapd = setup().global(schema).start();
    let (site, end) = (
        settled(&slapd, ""),
        UNIX_EPOCH.elapsed().unwrap().as_secs() + 4,
    );
    set(
        &slapd,
        "ann",
        "accountExpires",
        &((end + 11_644_473_600) * 10_000_000).to_string(),
    );
    site.sync().succeeds();
    sleep(Duration::from_secs(end).saturating_sub(UNIX_EPOCH.elapsed().unwrap()));
    site.sync().succeeds();
    site.getent(&["passwd", "ann"]).says("nologin");
}

#[test]
fn another_replica_is_read_even_if_its_marker_is_the_same() {
    let first = setup().start();
    let ldif = first.search(
        "(objectClass=*)",
        &["*", "entryUUID", "entryCSN", "contextCSN"],
    );
    let second = Slapd::setup()
        .with_change_marker()
        .only(&ldif.replace("/home/bo", "/other/bo"))
        .start();
    let marker = |slapd: &Slapd| slapd.search("(dc=example)", &["contextCSN"]);
    assert_eq!(marker(&first), marker(&second));
    let site = settled(
        &first,
        &format!("source.uri = ['{}', '{}']", first.uri(), second.uri()),
    );
    drop(first);
    site.sync().succeeds().says("/other/bo");
}

fn admins(change: &str) -> String {
    format!(
        "dn: cn=admins,ou=groups,{BASE}\nchangetype: modify\n{change}: memberUid\nmemberUid: bo\n"
    )
}

fn with_admins() -> SlapdSetup {
    setup().entries([Entry::group("admins", 30001).with_all("memberUid", ["ann", "bo"])])
}

#[test]
fn a_change_that_a_crash_hides_from_the_marker_is_seen_by_the_next_sync() {
    let bo = format!("dn: uid=bo,ou=people,{BASE}\nchangetype:");
    let rename = format!("{bo} modrdn\nnewrdn: uid=bob\ndeleteoldrdn: 1\n");
    for (index, change, seen) in [
        ("", admins("delete"), "loses bo"),
        ("index entryCSN eq", admins("delete"), "loses bo"),
        ("", Entry::user("cy", 20003).ldif(), "+ user cy"),
        ("", rename, "renamed from bo"),
        ("", format!("{bo} delete\n"), "- user bo"),
    ] {
        let mut slapd = with_admins().database(index).start();
        let marker = |slapd: &Slapd| slapd.search("(dc=example)", &["contextCSN"]);
        // It saves its first one only when it stops.
        slapd.halt(Signal::TERM);
        slapd.crash_and_restart(|_| ());
        let (site, saved) = (settled(&slapd, ""), marker(&slapd));
        slapd.modify(&change);
        slapd.crash_and_restart(|_| ());
        assert_eq!(marker(&slapd), saved);
        site.sync()
            .succeeds()
            .says(seen)
            .has_no_complaint_but_of_members();
    }
}

#[test]
fn a_restored_database_is_read_as_it_is() {
    let mut slapd = with_admins().start();
    let backup = fs::read(slapd.database()).unwrap();
    slapd.modify(&Entry::user("cy", 20003).ldif());
    let site = settled(&slapd, "");
    slapd.crash_and_restart(|database| fs::write(database, backup).unwrap());
    site.sync().succeeds().says("- user cy").has_no_complaint();
}

#[test]
fn a_replica_that_lags_does_not_undo_a_revocation() {
    for replica in [Slapd::setup().with_change_marker(), Slapd::setup()] {
        let first = with_admins().start();
        let ldif = first.search(
            "(objectClass=*)",
            &["*", "entryUUID", "entryCSN", "contextCSN"],
        );
        let second = replica.only(&ldif).start();
        let uris = format!("source.uri = ['{}', '{}']", first.uri(), second.uri());
        let site = settled(&first, &format!("{uris}\nsource.retries = 0"));
        first.modify(&admins("delete"));
        site.sync().succeeds().says("loses bo");
        drop(first);
        (site.sync().exits(1)).complains("lacks changes that SUP has read");
        site.failing_sync()
            .complains("lacks changes that SUP has read");
        site.builder(&["sync", "--force"])
            .run()
            .succeeds()
            .says("gains bo");
        site.sync().succeeds();
    }
}

#[test]
fn a_marker_that_cannot_be_vouched_for_or_is_turned_off_is_not_believed() {
    let marked = |setup: SlapdSetup, year: u32| {
        let csn = |year| format!("{year}0101000000.000000Z#000000#000#000000");
        let entries = [Entry::unit("people"), Entry::user("ann", 20001)];
        let top = format!("dn: {BASE}\nobjectClass: domain\ndc: example\n");
        setup
            .only(&format!(
                "{top}entryCSN: {}\ncontextCSN: {}\n\n",
                csn(2020),
                csn(year)
            ))
            .entries(entries.map(|it| it.with("entryCSN", csn(2020))))
    };
    let with_overlay = || Slapd::setup().with_change_marker();
    settled(&marked(with_overlay(), 2021).start(), "");
    for (setup, keys) in [
        (marked(Slapd::setup(), 2021), ""),
        (
            marked(Slapd::setup().global("moduleload syncprov"), 2021),
            "",
        ),
        (marked(with_overlay(), 2999), ""),
        (
            setup().database("access to attrs=entryCSN by * none\naccess to * by * read"),
            "",
        ),
        (
            setup().global("access to dn.base=cn=Subschema by * none\naccess to * by * read"),
            "",
        ),
        (setup(), "source.change_marker = false"),
    ] {
        let slapd = setup.start();
        let site = Site::of_ldap(&slapd.uri());
        site.configure(keys).sync().succeeds();
        site.sync().succeeds();
        assert_eq!(reads(&slapd), 2);
    }
}

#[test]
fn a_full_read_exposes_a_marker_that_misses_changes() {
    // What the reader may see changes with an entry in another database.
    let rules = "access to dn.exact=\"uid=bo,ou=people,dc=example,dc=org\" by set=\"[o=switch]/description & [on]\" read by * none\n\
                 access to * by * read\n\
                 database mdb\nsuffix o=switch\nrootdn cn=admin,dc=example,dc=org";
    let folder = tempfile::tempdir().unwrap();
    let slapd = setup()
        .database(&format!("{rules}\ndirectory {}", folder.path().display()))
        .start();
    let site = settled(&slapd, "");
    slapd.modify("dn: o=switch\nobjectClass: organization\no: switch\ndescription: on\n");
    sync_without_reading(&site, &slapd);
    site.builder(&["sync", "--full"])
        .run()
        .succeeds()
        .says("+ user bo")
        .complains("change marker has not");
    set(&slapd, "ann", "gecos", "moved");
    site.sync().succeeds().has_no_complaint();
    slapd.modify("dn: o=switch\nchangetype: delete\n");
    site.sync().succeeds().says("- user bo");
}

#[test]
fn a_subordinate_database_is_not_left_to_the_marker_of_its_superior() {
    for glue in ["subordinate", "subordinate advertise"] {
        let folder = tempfile::tempdir().unwrap();
        let slapd = Slapd::setup()
            .global(&format!(
                "moduleload syncprov\ndatabase mdb\nsuffix ou=guests,{BASE}\n\
                 rootdn {ADMIN}\ndirectory {}\n{glue}",
                folder.path().display()
            ))
            .database("overlay syncprov")
            .entries([Entry::user("ann", 20001)])
            .start();
        let guest = |name, uid| {
            Entry::user(name, uid)
                .ldif()
                .replace("ou=people", "ou=guests")
        };
        slapd.modify(&format!(
            "{}{}",
            Entry::unit("guests").ldif(),
            guest("bo", 20002)
        ));
        let site = Site::of_ldap(&slapd.uri());
        site.sync().succeeds().says("+ user bo");
        slapd.modify(&guest("cy", 20003));
        site.sync().succeeds().says("+ user cy");
        // Now no entry is newer than the marker.
        set(&slapd, "ann", "gecos", "moved");
        site.sync().succeeds();
        slapd.modify(&guest("dee", 20004));
        site.sync().succeeds().says("+ user dee");
    }
}

#[test]
fn what_a_full_read_was_stopped_by_is_not_forgotten_by_the_next_run() {
    let slapd = setup().start();
    let site = settled(&slapd, "");
    slapd.halt(Signal::STOP);
    site.configure("source.timeout = '100ms'");
    site.builder(&["sync", "--full"]).run().exits(1);
    site.configure("");
    slapd.resume();
    let before = reads(&slapd);
    site.sync().succeeds();
    assert_eq!(reads(&slapd), before + 1);
}

#[test]
fn a_dead_server_is_waited_for_once() {
    let (slapd, dead) = (setup().start(), setup().start());
    dead.halt(Signal::STOP);
    let uris = format!("source.uri = ['{}', '{}']", dead.uri(), slapd.uri());
    let site = settled(&slapd, &format!("{uris}\nsource.timeout = '1s'"));
    set(&slapd, "ann", "gecos", "moved");
    let outcome = site.sync().succeeds().says("1 changed");
    assert_eq!(outcome.stderr.matches("timed out").count(), 1);
}

#[test]
fn a_full_read_comes_when_it_is_due() {
    let slapd = setup().start();
    let site = Site::of_ldap(&slapd.uri());
    site.configure("source.full_read_every = '1s'")
        .sync()
        .succeeds();
    let before = reads(&slapd);
    sleep(Duration::from_secs(1));
    site.sync().succeeds();
    assert_eq!(reads(&slapd), before + 1);
}

#[test]
fn targets_are_mended_without_a_read() {
    let slapd = setup().start();
    let site = Site::of_ldap(&slapd.uri());
    site.builder(&["keygen"])
        .arg(site.path("key"))
        .run()
        .succeeds();
    let (snapshot, url) = (
        site.path("snapshot"),
        format!("file://{}", site.path("snapshot").display()),
    );
    site.configure(&format!(
        "[target.snapshot]\nurl = '{url}'\nsigning_key_file = 'key'"
    ))
    .sync()
    .succeeds();
    let size = fs::metadata(&snapshot).unwrap().len();
    sync_without_reading(&site, &slapd).never_shows("snapshot:");
    fs::remove_file(&snapshot).unwrap();
    sync_without_reading(&site, &slapd).says("snapshot: write");
    assert_eq!(fs::metadata(&snapshot).unwrap().len(), size);
}

#[test]
fn it_works_over_a_unix_socket() {
    let slapd = setup().start();
    let site = Site::of_ldap(&slapd.socket_uri());
    site.sync().succeeds().says("+ user ann");
    sync_without_reading(&site, &slapd);
}

#[test]
fn a_real_controller_tells_its_invocation_id() {
    let samba = Samba::holding([Entry::ad_user("ann")]);
    let site = samba.site();
    samba.sync(&site).succeeds();
    let checkpoint = site
        .builder(&["state", "show", "checkpoint"])
        .run()
        .succeeds()
        .json();
    let marker = checkpoint["cursor"]["marker"].as_str().unwrap();
    let invocation = marker.rsplit(' ').nth(1).unwrap();
    assert_eq!(
        BASE64_STANDARD.decode(invocation).unwrap().len(),
        16,
        "{marker}"
    );
}
