//! Fixed tokens and OAuth.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use sup_tests::http::{Reply, Request, ScriptedHttp};
use sup_tests::scim::TOKEN;
use sup_tests::{Run, Site};

use super::{failing_sync, requests_for, start_index, with_users};

const SECRET: &str = "s3cret+&";

fn with_login(server: &ScriptedHttp, keys: &str) -> Site {
    let site = Site::of_scim_with_cache(&server.url());
    let settings = std::fs::read_to_string(site.path("sup.toml")).unwrap();
    site.write("sup.toml", settings.replace("token_file = 'token'", keys));
    site
}

fn with_oauth(server: &ScriptedHttp) -> Site {
    let keys = format!(
        "token_url = '{}/token'\nclient_id = 'sup'\nclient_secret_file = 'secret'\noauth_scope = 'a b'",
        server.url()
    );
    let site = with_login(server, &keys);
    site.write("secret", SECRET);
    site
}

fn issued(token: &str) -> Reply {
    Reply::json(&json!({ "access_token": token, "token_type": "Bearer" }))
}

#[test]
fn a_refused_token_fails_at_once_and_is_not_shown_even_if_the_server_quotes_it() {
    let refusal = Reply::json(&json!({ "detail": format!("{TOKEN} has expired") }));
    let server = ScriptedHttp::start(move |_| refusal.clone().with_status(401));
    let outcome = failing_sync(&server, "").never_shows(TOKEN);
    outcome
        .complains("has expired")
        .complains("the token from the file");
    assert_eq!(server.take_requests().len(), 1);
}

#[test]
fn a_token_from_the_environment_works_and_its_variable_is_named() {
    let server = with_users(3).start();
    let site = with_login(&server, "token_env = 'SCIM_TOKEN'");
    let sync = |token| site.builder(&["sync"]).env("SCIM_TOKEN", token).run();
    sync("stale")
        .exits(1)
        .complains("variable SCIM_TOKEN")
        .never_shows("stale");
    sync("two\nhalves")
        .exits(1)
        .complains("one line")
        .never_shows("halves");
    sync(TOKEN).succeeds();
}

#[test]
fn with_no_token_a_refusal_says_to_set_one() {
    let server = with_users(3).start();
    with_login(&server, "")
        .failing_sync()
        .complains("set [source] token_file");
}

#[test]
fn one_oauth_token_serves_a_run_whichever_way_the_client_must_authenticate() {
    let basic: fn(&Request) -> bool = |request| {
        let expected = format!("Basic {}", BASE64_STANDARD.encode("sup:s3cret%2B%26"));
        request.header("Authorization") == Some(&expected)
    };
    let in_form: fn(&Request) -> bool = |request| {
        request.parameter("client_id").as_deref() == Some("sup")
            && request.parameter("client_secret").as_deref() == Some(SECRET)
    };
    for (is_known, attempts) in [(basic, 1), (in_form, 2)] {
        let directory = with_users(345);
        let server = ScriptedHttp::start(move |request| match request.path.as_str() {
            "/token" if is_known(request) => issued(TOKEN),
            _ => directory.reply(request),
        });
        with_oauth(&server).sync().succeeds().has_no_complaint();
        let asked = requests_for(&server, "/token");
        assert_eq!(asked.len(), attempts);
        assert_eq!(asked[0].body, b"grant_type=client_credentials&scope=a+b");
    }
}

#[test]
fn an_oauth_token_that_runs_out_midway_is_renewed_once_for_all_pages() {
    let (directory, tokens) = (with_users(345), AtomicUsize::new(0));
    let server = ScriptedHttp::start(move |request| match request.path.as_str() {
        "/token" if tokens.fetch_add(1, SeqCst) == 0 => issued("short-lived"),
        "/token" => issued(TOKEN),
        "/Users" if start_index(request) == 1 => Reply::json(&directory.answer(request).unwrap()),
        _ => directory.reply(request),
    });
    let site = with_oauth(&server);
    site.sync().succeeds().has_no_complaint();
    assert_eq!(
        (site.user_count(), requests_for(&server, "/token").len()),
        (345, 2)
    );
}

#[test]
fn each_failure_of_oauth_names_what_to_check() {
    let refusal = Reply::json(&json!({ "error_description": format!("not {SECRET}") }));
    for (reply, complaint, requests) in [
        (refusal.with_status(401), "the secret from the file", 2),
        (Reply::json(&json!({})), "no access_token", 1),
        (issued("useless"), "did not accept the OAuth token from", 2),
    ] {
        let server = ScriptedHttp::start(move |request| match request.path.as_str() {
            "/token" => reply.clone(),
            _ => Reply::status(401),
        });
        let outcome = with_oauth(&server).failing_sync().complains(complaint);
        outcome.never_shows("s3cret").never_shows("useless");
        assert_eq!(server.take_requests().len(), requests);
    }
}
