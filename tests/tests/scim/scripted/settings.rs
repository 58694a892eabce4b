//! Endpoints, parameters and mistakes in the configuration.

use sup_tests::Site;

use super::{synced, with_users};

#[test]
fn parameters_go_with_every_page_and_a_cursor_among_them_turns_cursors_on() {
    let server = with_users(3).like_aws().start();
    let keys =
        "users_parameters = '?a=1&cursor&bare&a=x=ü %&count=2&startIndex=9'\ngroups_endpoint = ''";
    assert_eq!(synced(&server, keys).user_count(), 3);
    assert_eq!(
        Vec::from_iter(
            server
                .take_requests()
                .into_iter()
                .map(|request| request.query)
        ),
        [
            "bare=&a=x%3D%C3%BC%20%25&cursor=&count=2",
            "bare=&a=x%3D%C3%BC%20%25&cursor=%2B%2F%3D%3A2&count=2",
        ]
    );
}

#[test]
fn slashes_between_the_url_and_an_endpoint_do_not_matter() {
    let server = with_users(3).start();
    let keys = format!("url = '{}/'\nusers_endpoint = '/Users'", server.url());
    assert_eq!(synced(&server, &keys).user_count(), 3);
}

#[test]
fn a_mistake_is_named_before_any_request() {
    let server = with_users(3).start();
    let site = Site::of_scim(&server.url());
    let with_password = format!("url = '{}'", server.url().replace("//", "//me:hunter2@"));
    let with_oauth = format!("token_url = '{}'", server.url());
    for (keys, complaint) in [
        ("url = 'idp.example.org'", "starts with https://"),
        (&with_password, "holds a user or a password"),
        ("preset = 'okta'", "\"coreweave\""),
        ("concurrency = 0", "from 1 to 64"),
        ("users_endpoint = ''", "must not be empty"),
        ("users_parameters = 'count=many'", "not a number"),
        ("max_reply_size = 'large'", "64MiB"),
        ("client_id = 'sup'", "`source.token_url` is missing"),
        (&with_oauth, "keep one"),
        ("ca_file = 'ca.pem'", "nothing would be encrypted"),
        ("token_file = 'absent'", "cannot be read"),
        ("attributes.ssh_key = 'keys'", "source.attributes.ssh_keys"),
    ] {
        site.configure_source(keys)
            .sync()
            .exits(2)
            .complains(complaint)
            .never_shows("hunter2");
    }
    assert!(server.take_requests().is_empty());
}
