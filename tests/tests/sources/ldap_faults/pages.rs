//! Paging as other servers do it, rightly and wrongly.

use sup_tests::ldap::scripted::{Reply, ScriptedLdap, page, unpaged};
use sup_tests::ldap::{Entry, numbered_users};

use super::{failing_sync, serving_users, synced};

fn user(n: usize) -> [Entry; 1] {
    [numbered_users(10).swap_remove(n)]
}

#[track_caller]
fn users_read_from(server: &ScriptedLdap) -> usize {
    synced(server).getent(&["passwd"]).stdout.lines().count()
}

#[test]
fn a_server_that_ignores_paging_is_read_whole() {
    let server = serving_users(|_| unpaged(numbered_users(600)));
    assert_eq!(users_read_from(&server), 600);
}

#[test]
fn a_few_empty_pages_do_not_end_the_search() {
    let server = serving_users(|search| match search.page() {
        0 => page(user(0), "1"),
        5 => page(user(1), ""),
        n => page([], (n + 1).to_string()),
    });
    assert_eq!(users_read_from(&server), 2);
}

#[test]
fn one_cookie_may_serve_for_every_page() {
    let mut pages = (0..3).map(|n| page(user(n), if n < 2 { "same" } else { "" }));
    let server = serving_users(move |_| pages.next().unwrap());
    assert_eq!(users_read_from(&server), 3);
}

#[test]
fn a_page_that_comes_again_fails_the_run() {
    let server = serving_users(|search| page(user(0), (search.page() + 1).to_string()));
    failing_sync(&server).complains(&format!("{} twice", user(0)[0].dn));
}

#[test]
fn empty_pages_without_end_fail_the_run() {
    let server = serving_users(|search| page([], (search.page() + 1).to_string()));
    failing_sync(&server).complains("do not come to a proper end");
}

#[test]
fn a_paging_control_lost_on_the_second_page_fails_the_run() {
    let server = serving_users(|search| match search.page() {
        0 => page(user(0), "1"),
        _ => unpaged(user(1)),
    });
    failing_sync(&server).complains("do not come to a proper end");
}

#[test]
fn an_error_on_the_second_page_fails_the_run() {
    let server = serving_users(|search| match search.page() {
        0 => page(user(0), "1"),
        _ => {
            let (code, cookie) = (51, Some(Vec::new()));
            vec![Reply::Done { code, cookie }]
        }
    });
    failing_sync(&server).complains("busy");
}
