//! Replies that are not LDAP, and text that is not UTF-8.

use sup_tests::ldap::Entry;
use sup_tests::ldap::scripted::{
    Reply, SEARCH_DONE, SEARCH_ENTRY, ScriptedLdap, entry_named, octets, operation, paging_control,
    result, result_saying, unpaged,
};

use sup_tests::{Run, Site};

use super::{failing_sync, serving_users, synced};

fn after_one_good_entry(reply: Reply) -> ScriptedLdap {
    serving_users(move |_| vec![Reply::Entry(Entry::user("alice", 20001)), reply.clone()])
}

#[test]
fn a_reply_that_is_not_ldap_is_a_clear_error() {
    let message = |operation| Reply::Message(vec![operation]);
    let done = result(SEARCH_DONE, 0);
    for (case, reply) in [
        ("no sequence", Reply::Bytes(b"\x04\x02hi".into())),
        ("an empty message", Reply::Bytes(b"\x30\x00".into())),
        ("no message id", Reply::Bytes(b"\x30\x02\x65\x00".into())),
        ("an unknown operation", message(operation(30, []))),
        ("an empty entry", message(operation(SEARCH_ENTRY, []))),
        (
            "attributes that are no list",
            message(operation(SEARCH_ENTRY, [octets("cn=a"), octets("b")])),
        ),
        ("an empty result", message(operation(SEARCH_DONE, []))),
        (
            "a broken paging control",
            Reply::Message(vec![done, paging_control(b"\x04")]),
        ),
    ] {
        println!("{case}");
        failing_sync(&after_one_good_entry(reply)).complains("not valid LDAP");
    }
}

#[test]
fn a_refusal_that_is_not_utf_8_is_still_reported() {
    let refusal = Reply::Message(vec![result_saying(SEARCH_DONE, 1, b"caf\xe9")]);
    failing_sync(&after_one_good_entry(refusal)).complains("LDAP result 1: caf");
}

#[test]
fn a_servers_message_cannot_steer_the_terminal() {
    let error = result_saying(SEARCH_DONE, 80, b"disk \x1b[2J failed");
    failing_sync(&after_one_good_entry(Reply::Message(vec![error])))
        .complains("LDAP result 80: disk")
        .never_shows("\x1b");
}

#[test]
fn a_dn_and_values_in_latin_1_are_read_as_such() {
    let dn = b"cn=Zo\xeb,dc=example,dc=org";
    let server = ScriptedLdap::start(move |search| {
        if !search.asks_for("uidNumber") {
            return unpaged([Entry::group("team", 30001).with("member", dn)]);
        }
        let user = Entry::user("zoe", 20001).with("cn", b"Zo\xeb");
        [
            vec![Reply::Message(vec![entry_named(dn, &user)])],
            unpaged([]),
        ]
        .concat()
    });
    let site = synced(&server);
    site.getent(&["passwd", "zoe"]).says(":Zoë:");
    site.getent(&["group"]).prints("team:x:30001:zoe\n");
}

#[test]
fn a_home_in_latin_1_is_used_with_a_warning() {
    let server = serving_users(|_| {
        unpaged([
            Entry::user("zoe", 20001).with("homeDirectory", b"/home/zo\xeb"),
            Entry::user("noe", 20002).with("homeDirectory", "/home/noë"),
        ])
    });
    let site = Site::of_ldap(&server.uri());
    let report = site.builder(&["sync", "--json"]).run().succeeds().json();
    let warnings = report["warnings"].as_array().unwrap().iter();
    let warnings = Vec::from_iter(warnings.map(|it| [&it["name"], &it["cause"]]));
    assert_eq!(warnings, [["zoe", "latin1-home"]]);
    site.getent(&["passwd", "zoe"]).says(":/home/zoë:");
}
