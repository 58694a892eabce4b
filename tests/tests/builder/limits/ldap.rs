//! An LDAP server that sends too much, or too deep.

use sup_tests::ldap::scripted::{Reply, ScriptedLdap, Search, page, unpaged};
use sup_tests::ldap::{BASE, Entry, numbered_users};
use sup_tests::{Run, Site, ssh_key};

use super::{Capped, switched_to, synced};

fn site_of(
    keys: &str,
    script: impl FnMut(&Search) -> Vec<Reply> + Send + 'static,
) -> (Site, ScriptedLdap) {
    let server = ScriptedLdap::start(script);
    let source = format!(
        "type = 'ldap'\nuri = '{}'\nbase = '{BASE}'\n{keys}",
        server.uri()
    );
    (switched_to(&source), server)
}

fn constructed(tag: u8, length: usize) -> Vec<u8> {
    [
        &[tag, 0x84][..],
        &u32::try_from(length).unwrap().to_be_bytes(),
    ]
    .concat()
}

#[test]
fn an_entry_is_refused_by_the_size_that_it_claims() {
    let (site, _server) = site_of("", |_| vec![Reply::Bytes(constructed(0x30, 3 << 30))]);
    site.refuses("max_reply_size, which is 128 MiB", "leave the entry out");
}

#[test]
fn an_entry_of_many_empty_values_is_refused() {
    let entry = Entry::user("ann", 70001).with_all("mail", vec![""; 200_000]);
    let (site, _server) = site_of("max_reply_size = '1MiB'", move |_| unpaged([entry.clone()]));
    site.refuses("max_reply_size, which is 1 MiB", "Raise that");
}

#[test]
fn a_reply_nested_a_million_deep_is_no_ldap() {
    const DEPTH: usize = 1_000_000;
    let inner = Vec::from_iter(
        (0..DEPTH)
            .rev()
            .flat_map(|below| constructed(0x30, 6 * below)),
    );
    let (site, _server) = site_of("", move |_| vec![Reply::Bytes(inner.clone())]);
    site.refuses("not valid LDAP", "Check the port");
}

#[test]
fn pages_without_end_stop_at_the_quota() {
    let endless = |search: &Search| {
        let number = u32::try_from(search.page()).unwrap();
        let users =
            (0..100).map(|it| Entry::user(&format!("u{number}x{it}"), 70_000 + number * 100 + it));
        page(users, (number + 1).to_string())
    };
    let (site, _server) = site_of("max_records = 1000", endless);
    site.refuses("more than 1000 records", "raise [source] max_records");

    let crowd = Entry::group("crowd", 30001).with_all("memberUid", vec!["ann"; 10_002]);
    let (site, _server) = site_of("max_records = 1000", move |_| unpaged([crowd.clone()]));
    site.refuses(
        "more than 10000 members and keys",
        "raise [source] max_records",
    );
}

#[test]
fn a_filter_may_be_a_hundred_brackets_deep() {
    let (site, _server) = site_of("", |_| unpaged([]));
    for (depth, status) in [(99, 0), (100, 2), (100_000, 2)] {
        let filter = format!("{}(uid=*){}", "(!".repeat(depth), ")".repeat(depth));
        site.configure(&format!("source.user_filter = '{filter}'"));
        site.capped(super::MEMORY, &["sync", "--force", "-n"])
            .run()
            .exits(status);
    }
    site.refuses_with(2, "user_filter", "at most 100 brackets deep");
}

#[test]
fn a_large_group_nested_in_thousands_is_refused_before_it_is_spelled_out() {
    let (site, _server) = site_of("", |search| {
        if search.asks_for("uidNumber") {
            return unpaged(numbered_users(10_000));
        }
        let crowd = Entry::group("crowd", 30000)
            .with_all("memberUid", (0..10_000).map(|it| format!("user{it}")));
        let parent =
            |it: u32| Entry::group(&format!("g{it}"), 30_001 + it).with("member", &crowd.dn);
        unpaged(
            Vec::from_iter((0..10_000).map(parent))
                .into_iter()
                .chain([crowd]),
        )
    });
    site.refuses("more than 100000000 memberships", "nested in many others");
}

#[test]
fn a_user_keeps_a_thousand_keys() {
    let site = synced();
    site.map(
        "sshkey",
        String::from_iter((0..1001).map(|it| format!("ann:{}\n", ssh_key(it)))),
    );
    site.capped_sync()
        .succeeds()
        .says("1000 keys")
        .complains("beyond the 1000");
}
