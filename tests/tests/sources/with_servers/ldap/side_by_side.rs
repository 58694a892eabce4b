//! A large directory's groups come over a second connection, and give what one connection gives.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use sup_tests::Site;
use sup_tests::ldap::{BASE, Entry, Slapd, before_each_group_search, numbered_users};
use sup_tests::loopback::{Server, wait_until};

/// Five pages. The second connection is opened after four.
const USERS: u32 = 2001;

fn directory(further: impl IntoIterator<Item = Entry>) -> Arc<Slapd> {
    let by_dn = Entry::new("cn=leads,ou=groups", &["groupOfNames", "extensibleObject"])
        .with("cn", "leads")
        .with("gidNumber", "30001")
        .with("member", format!("UID=user7, ou=people,{BASE}"));
    let by_name = Entry::group("team", 30000).with_all("memberUid", ["user1", "user2", "gone"]);
    let setup = Slapd::setup().database("sizelimit unlimited");
    let setup = setup.with_change_marker().entries(numbered_users(USERS));
    Arc::new(setup.entries([by_dn, by_name]).entries(further).start())
}

/// What a relay does when the search for groups comes while that for users is unfinished.
#[derive(Clone, Copy, PartialEq)]
enum Response {
    Pass,
    CutGroups,
    CutUsers,
}

/// Holds the first read's last page of users back until the groups have been asked for.
fn relay(slapd: &Arc<Slapd>, response: Response, change: &'static str) -> Server {
    let (slapd, shared) = (
        slapd.clone(),
        Arc::new((AtomicUsize::new(0), AtomicBool::new(false))),
    );
    Server::start(move |mut client| {
        let (slapd, shared) = (slapd.clone(), shared.clone());
        let mut server = TcpStream::connect(slapd.address()).unwrap();
        let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from, &mut to));
        thread::spawn(move || {
            let ((pages, has_groups), mut buffer) = (&*shared, [0; 1 << 16]);
            while let Ok(length @ 1..) = client.read(&mut buffer) {
                let request = &buffer[..length];
                let has = |bytes: &[u8]| request.windows(bytes.len()).any(|it| it == bytes);
                let mut cut = None;
                if has(b"posixAccount") && pages.fetch_add(1, SeqCst) == 4 {
                    wait_until("the groups are asked for", || has_groups.load(SeqCst));
                    cut = Some(Response::CutUsers);
                } else if has(b"memberUid") && !has_groups.load(SeqCst) {
                    if !change.is_empty() {
                        slapd.modify(change);
                    }
                    has_groups.store(true, SeqCst);
                    cut = Some(Response::CutGroups);
                }
                if cut == Some(response) {
                    break;
                }
                let _ = server.write_all(request);
            }
            let _ = (
                client.shutdown(Shutdown::Both),
                server.shutdown(Shutdown::Both),
            );
        });
    })
}

fn site(relay: &Server) -> Site {
    Site::of_ldap(&format!("ldap://{}", relay.address()))
}

/// The warnings and the cache of a first sync.
fn result(site: &Site) -> (String, Vec<u8>) {
    let warnings = site.sync().succeeds().stderr;
    (warnings, fs::read(site.cache()).unwrap())
}

fn mirror(site: &Site) -> Vec<u8> {
    fs::read(site.path("var/state/mirror")).unwrap()
}

fn group_searches(slapd: &Slapd) -> usize {
    slapd.log().matches("=posixGroup").count()
}

#[test]
fn two_connections_give_what_one_gives_whichever_the_server_cuts() {
    let slapd = directory([]);
    // It leaves a second connection waiting until the first has ended.
    let one_at_a_time = before_each_group_search(slapd.address(), || ());
    let alone = site(&one_at_a_time);
    let expected = result(&alone);
    assert!(expected.0.contains("gone"), "{}", expected.0);
    (alone.getent(&["group", "leads"])).says(":30001:user7");

    for response in [Response::Pass, Response::CutGroups, Response::CutUsers] {
        let (relay, before) = (relay(&slapd, response, ""), group_searches(&slapd));
        let site = site(&relay);
        assert!(result(&site) == expected && mirror(&site) == mirror(&alone));
        if response == Response::Pass {
            assert_eq!(group_searches(&slapd), before + 1);
        }
    }
}

#[test]
fn a_rename_between_the_two_searches_costs_nobody_a_group() {
    const RENAME: &str = "dn: uid=user1,ou=people,dc=example,dc=org\nchangetype: modrdn\n\
        newrdn: uid=renamed\ndeleteoldrdn: 1\n\n\
        dn: cn=team,ou=groups,dc=example,dc=org\nchangetype: modify\n\
        replace: memberUid\nmemberUid: renamed\n";
    let relay = relay(&directory([]), Response::Pass, RENAME);
    let site = site(&relay);
    site.sync().succeeds().has_no_complaint();
    site.getent(&["group", "team"]).says(":30000:renamed\n");
}

#[test]
fn what_both_connections_bring_counts_towards_one_limit() {
    let half = || (0..USERS * 6).map(|it| format!("(h{it},,)"));
    let netgroup = Entry::new("cn=hosts", &["nisNetgroup"]).with("cn", "hosts");
    let slapd = directory([
        Entry::group("crowd", 30002).with_all("memberUid", half()),
        netgroup.with_all("nisNetgroupTriple", half()),
    ]);
    let relay = relay(&slapd, Response::Pass, "");
    let site = site(&relay);
    site.configure_source(&format!("max_records = {USERS}\nretries = 0"));
    site.sync().exits(1).complains("members and keys in all");
    assert!(!site.cache().exists());
}
