//! Every oddity of paging ends in the whole list or in a failure.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use serde_json::{Value, json};
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::scim::{StandIn, list, numbered_users, user};

use super::{failing_sync, requests_for, start_index, synced, with_users};

fn resources(page: &mut Value) -> &mut Vec<Value> {
    page["Resources"].as_array_mut().unwrap()
}

fn capped(users: u32, largest_page: usize) -> StandIn {
    StandIn {
        largest_page,
        ..with_users(users)
    }
}

#[test]
fn each_page_is_asked_for_once() {
    let server = with_users(345).start();
    assert_eq!(synced(&server, "").user_count(), 345);
    let mut starts = Vec::from_iter(requests_for(&server, "/Users").iter().map(start_index));
    starts.sort_unstable();
    assert_eq!(starts, [1, 101, 201, 301]);
}

#[test]
fn as_many_pages_as_concurrency_allows_are_in_flight_and_no_more() {
    let (now, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let (seen, three_at_once) = (most.clone(), Barrier::new(3));
    let server = capped(49, 7).start_altered(move |request, _| {
        seen.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        if start_index(request) > 1 {
            three_at_once.wait();
        }
        now.fetch_sub(1, SeqCst);
    });
    assert_eq!(synced(&server, "concurrency = 3").user_count(), 49);
    assert_eq!(most.load(SeqCst), 3);
}

#[test]
fn pages_of_uneven_length_are_read_whole() {
    for first_length in [2, 9] {
        let server = with_users(43).start_altered(move |request, page| {
            let start = start_index(request);
            resources(page).truncate(if start == 1 {
                first_length
            } else {
                1 + start % 5
            });
        });
        assert_eq!(synced(&server, "").user_count(), 43);
    }
}

#[test]
fn numbers_in_quotes_and_wrong_echoes_do_no_harm() {
    let server = capped(23, 5).start_altered(|_, page| {
        page["totalResults"] = "23".into();
        (page["startIndex"], page["itemsPerPage"]) = (1.into(), 0.into());
    });
    assert_eq!(synced(&server, "").user_count(), 23);
}

#[test]
fn without_a_total_pages_are_read_until_one_is_empty() {
    let server = capped(23, 7).start_altered(|_, page| page["totalResults"] = Value::Null);
    assert_eq!(synced(&server, "").user_count(), 23);
}

#[test]
fn a_total_that_counts_one_page_or_stops_at_a_limit_does_not_cut_the_list() {
    let one_page = capped(123, 50).start_altered(|_, page| {
        page["totalResults"] = resources(page).len().into();
    });
    let limited = with_users(223).start_altered(|_, page| page["totalResults"] = 200.into());
    assert_eq!(synced(&one_page, "").user_count(), 123);
    assert_eq!(synced(&limited, "").user_count(), 223);
}

#[test]
fn a_server_that_ignores_paging_and_sends_everything_is_believed() {
    let server = ScriptedHttp::start(|_| Reply::json(&list(&numbered_users(200))));
    assert_eq!(synced(&server, "groups_endpoint = ''").user_count(), 200);
}

#[test]
fn a_server_that_always_sends_the_first_page_fails() {
    for (total, complaint) in [
        (json!(250), "pages repeat"),
        (Value::Null, "may be cut short"),
    ] {
        let page = json!({ "totalResults": total, "Resources": numbered_users(100) });
        let server = ScriptedHttp::start(move |_| Reply::json(&page));
        failing_sync(&server, "").complains(complaint);
    }
}

#[test]
fn pages_that_do_not_add_up_to_the_total_fail() {
    for total in [0_u64, 22, 24, 99] {
        let server =
            capped(23, 7).start_altered(move |_, page| page["totalResults"] = total.into());
        failing_sync(&server, "").complains(&format!("announced {total} records"));
    }
}

#[test]
fn a_record_that_takes_anothers_place_fails() {
    let server = capped(23, 7).start_altered(|request, page| {
        if start_index(request) == 8 {
            resources(page)[3] = user("user2", 20_002);
        }
    });
    failing_sync(&server, "").complains("22 different ones");
}

#[test]
fn a_total_with_no_records_is_a_failure_and_an_empty_list_is_the_guards() {
    let server = ScriptedHttp::start(|_| Reply::json(&json!({ "totalResults": 5 })));
    failing_sync(&server, "").complains("announced 5 records");

    let server = ScriptedHttp::start(|_| Reply::json(&json!({ "totalResults": 0 })));
    let site = sup_tests::Site::of_scim_with_cache(&server.url());
    site.sync().exits(3).complains("guard");
}

#[test]
fn a_list_that_changes_while_it_is_read_is_read_again_but_not_for_ever() {
    let (before, after, requests) = (capped(24, 7), capped(23, 7), AtomicUsize::new(0));
    let settling = ScriptedHttp::start(move |request| match requests.fetch_add(1, SeqCst) {
        0 => before.reply(request),
        _ => after.reply(request),
    });
    assert_eq!(synced(&settling, "").user_count(), 23);

    let restless = capped(23, 7).start_altered(|request, page| {
        page["totalResults"] = (22 + start_index(request)).into();
    });
    failing_sync(&restless, "").complains("between pages");
}

#[test]
fn a_later_page_that_is_no_list_fails() {
    for (body, complaint) in [
        ("<html>Please log in</html>", "not JSON"),
        ("", "not JSON"),
        (r#"{"Resources": [{"id": "#, "not JSON"),
        (&"[".repeat(100_000), "levels deep"),
        (r#"{"detail": "try later"}"#, "not a SCIM list"),
        (r#"{"Resources": "none"}"#, "not a SCIM list"),
        (r#"{"Resources": [], "nextCursor": {}}"#, "not a SCIM list"),
        ("[]", "not a SCIM list"),
    ] {
        for directory in [with_users(150), with_users(150).like_entra()] {
            let reply = Reply::ok(body);
            let server = ScriptedHttp::start(move |request| match request.query.as_str() {
                "count=100" => directory.reply(request),
                _ => reply.clone(),
            });
            failing_sync(&server, "").complains(complaint);
        }
    }
}

/// Serves `pages` of users, each a range of their numbers and the place of the next page.
fn with_cursors(pages: &'static [(usize, usize, Option<usize>)], total: Value) -> ScriptedHttp {
    ScriptedHttp::start(move |request| {
        let place = request
            .parameter("cursor")
            .and_then(|text| text.parse().ok());
        let (from, to, next) = pages[place.unwrap_or(0)];
        let users = &numbered_users(9)[from..to];
        let next = next.map(|place| place.to_string());
        Reply::json(&json!({ "Resources": users, "nextCursor": next, "totalResults": total }))
    })
}

#[test]
fn an_empty_page_with_a_cursor_is_not_the_end() {
    let server = with_cursors(
        &[(0, 3, Some(1)), (3, 3, Some(2)), (3, 9, None)],
        Value::Null,
    );
    assert_eq!(synced(&server, "groups_endpoint = ''").user_count(), 9);
}

#[test]
fn cursors_that_go_round_or_end_early_fail() {
    let round = with_cursors(&[(0, 3, Some(1)), (3, 6, Some(0))], Value::Null);
    failing_sync(&round, "").complains("pages repeat");
    let stuck = with_cursors(&[(0, 3, Some(1)), (3, 3, Some(1))], Value::Null);
    failing_sync(&stuck, "").complains("do not come to an end");
    let idle = with_cursors(&[(0, 0, Some(1)), (0, 0, Some(0))], Value::Null);
    failing_sync(&idle, "").complains("do not come to an end");
    let early = with_cursors(&[(0, 3, Some(1)), (3, 6, None)], 9.into());
    failing_sync(&early, "").complains("announced 9 records");
}
