//! From resources to records.

use serde_json::{Value, json};
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::scim::{POSIX_USER, StandIn, list, user};
use sup_tests::{Run, Site, ssh_key};

use super::{requests_for, synced};

fn serving(users: impl Into<Vec<Value>>) -> ScriptedHttp {
    StandIn::plain(users.into(), Vec::new()).start()
}

fn user_with(name: &str, uid: u32, key: &str, value: Value) -> Value {
    let mut user = user(name, uid);
    user[key] = value;
    user
}

#[test]
fn keys_match_in_any_case_and_numbers_come_in_any_form() {
    let server = serving([json!({
        "ID": "1", "USERNAME": "Alice.B@Example.org",
        POSIX_USER.to_uppercase(): { "uidnumber": "20001", "GIDNUMBER": 30_000.0, "shell": null },
    })]);
    (synced(&server, "").getent(&["passwd"]))
        .prints("alice.b:x:20001:30000::/home/alice.b:/bin/bash\n");
}

#[test]
fn paths_are_tried_in_turn_and_a_primary_item_comes_first() {
    let logins = json!([{ "value": "other" }, { "value": "Chosen", "primary": true }]);
    let server = serving([
        user_with("a", 20_001, "logins", logins),
        user_with("b", 20_002, "nickName", "nick".into()),
    ]);
    let site = synced(&server, "attributes.name = ['logins/value', 'nickName']");
    site.getent(&["passwd", "20001"]).says("Chosen:x:");
    site.getent(&["passwd", "20002"]).says("nick:x:");
}

#[test]
fn a_second_value_changes_nobody_even_as_the_primary_one() {
    let with_logins = |logins| serving([user_with("a", 20_001, "logins", logins)]);
    let keys = "attributes = { name = 'logins', id = 'logins' }";
    let site = synced(&with_logins(json!(["zed"])), keys);
    let server = with_logins(json!(["zed", { "value": "adam", "primary": true }]));
    let site = site.pointed_at_scim(&server.url());
    let sync = site.configure_source(keys).sync().succeeds();
    sync.complains("keeps \"zed\"");
    assert_eq!(site.id_of("passwd", "zed"), 20_001);
}

#[test]
fn gecos_is_the_formatted_name_or_its_parts_or_the_display_name() {
    let server = serving([
        user_with(
            "a",
            20_001,
            "name",
            json!({ "formatted": "Dr A", "givenName": "A" }),
        ),
        user_with(
            "b",
            20_002,
            "name",
            json!({ "givenName": "B", "familyName": "Lee" }),
        ),
        user_with("c", 20_003, "displayName", "Cee".into()),
    ]);
    let passwd = synced(&server, "").getent(&["passwd"]);
    passwd
        .says(":20001:Dr A:")
        .says(":20002:B Lee:")
        .says(":20003:Cee:");
}

#[test]
fn keys_come_as_one_text_a_list_or_a_list_of_values() {
    let key = ssh_key(1);
    for keys in [
        json!(key),
        json!([key, null, ""]),
        json!([{ "value": key }]),
    ] {
        let posix = json!({ "uidNumber": 20_001, "sshKeys": keys });
        let site = synced(&serving([user_with("a", 20_001, POSIX_USER, posix)]), "");
        site.builder(&["keys", "a"])
            .run()
            .prints(&format!("{key}\n"));
    }
}

#[test]
fn only_a_user_who_is_plainly_active_or_unmarked_is_not_parked() {
    let values = [
        json!(true),
        json!("True"),
        json!(null),
        json!(false),
        json!("False"),
        json!(0),
    ];
    let users = (values.into_iter().zip(20_000..))
        .map(|(active, uid)| user_with(&format!("u{uid}"), uid, "active", active));
    let site = synced(&serving(Vec::from_iter(users)), "");
    let is_parked = |uid: &u32| {
        site.getent(&["passwd", &format!("u{uid}")])
            .stdout
            .contains("nologin")
    };
    assert_eq!(
        Vec::from_iter((20_000..20_006).filter(is_parked)),
        [20_003, 20_004, 20_005]
    );
}

#[test]
fn a_missing_uid_is_taken_from_nowhere_else() {
    let numbered = json!({ "id": "20005", "externalId": "20006", "userName": "nouid" });
    let server = serving([user("alice", 20_001), numbered]);
    let site = Site::of_scim(&server.url());
    site.sync()
        .succeeds()
        .complains("(nouid, id 20005) is refused: it has no uid");
    assert_eq!(site.user_count(), 1);
}

#[test]
fn a_bad_resource_costs_only_itself() {
    let with_uid = |name, uid| user_with(name, 0, POSIX_USER, json!({ "uidNumber": uid }));
    let server = serving([
        json!(null),
        json!("text"),
        json!({ "id": {}, "userName": [], "name": 1, "groups": 2, POSIX_USER: "3" }),
        with_uid("negative", json!(-1)),
        with_uid("fraction", json!(20_002.5)),
        with_uid("huge", json!(4_294_987_298_u64)),
        with_uid("zero", json!(0)),
        user("../a:b", 20_003),
        user("alice", 20_001),
    ]);
    let site = Site::of_scim(&server.url());
    assert_eq!(
        site.sync().succeeds().stderr.matches("is refused").count(),
        8
    );
    assert_eq!(site.user_count(), 1);
}

#[test]
fn damaged_text_in_one_name_does_not_lose_the_page() {
    let page = list(&[user_with("a", 20_001, "displayName", "HERE".into())]).to_string();
    let (before, after) = page.split_once("HERE").unwrap();
    let body = [
        b"\xef\xbb\xbf",
        before.as_bytes(),
        b"Jos\xe9 \\ud83d",
        after.as_bytes(),
    ]
    .concat();
    let server = ScriptedHttp::start(move |_| Reply::ok(body.clone()));
    let site = synced(&server, "groups_endpoint = ''");
    site.getent(&["passwd", "a"]).says(":José \u{fffd}:");
}

#[test]
fn a_password_is_stored_nowhere() {
    let site = synced(
        &serving([user_with("a", 20_001, "password", "hunter2".into())]),
        "",
    );
    site.getent(&["shadow", "a"]).says("a:*:");
    for (name, file) in site.files() {
        assert!(
            !String::from_utf8_lossy(&file.bytes).contains("hunter2"),
            "{name}"
        );
    }
    site.configure_source("attributes.gecos = 'Password'");
    site.sync().exits(2).complains("names a password");
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|c| u8::try_from(c).unwrap()).collect()
}

#[test]
fn a_shell_in_latin_1_is_used_with_a_warning() {
    let posix = json!({"uidNumber": 20001, "shell": "/bin/ésh"});
    let page = latin1(&list(&[user_with("zoe", 20001, POSIX_USER, posix)]).to_string());
    let server = ScriptedHttp::start(move |request| match request.path.ends_with("/Users") {
        true => Reply::ok(page.clone()),
        false => Reply::json(&list(&[])),
    });
    let site = Site::of_scim(&server.url());
    let report = site.builder(&["sync", "--json"]).run().succeeds().json();
    assert_eq!(report["warnings"][0]["cause"], "latin1-shell");
    site.getent(&["passwd", "zoe"]).says(":/bin/ésh");
}

#[test]
fn a_secret_file_in_latin_1_is_named_and_never_shown() {
    let server = ScriptedHttp::start(|_| Reply::status(401));
    let site = Site::of_scim(&server.url());
    (site.write("token", latin1("hunter2é")).sync())
        .complains("token is not UTF-8")
        .never_shows("hunter2");
    site.write("token", "hunter2é").sync().never_shows("UTF-8");
}

#[test]
fn a_choice_of_attributes_cannot_hide_active() {
    for (parameters, query) in [
        (
            "attributes=userName",
            "attributes=userName%2Cactive&count=100",
        ),
        (
            "attributes=Active,userName",
            "attributes=Active%2CuserName&count=100",
        ),
        (
            "excludedAttributes=active,groups",
            "excludedAttributes=groups&count=100",
        ),
        ("excludedAttributes=active", "count=100"),
    ] {
        let server = serving([user("a", 20_001)]);
        synced(&server, &format!("users_parameters = '{parameters}'"));
        assert_eq!(requests_for(&server, "/Users")[0].query, query);
    }
}

#[test]
fn an_extension_can_lock_begin_and_end_an_account() {
    let with = |name, uid, state| user_with(name, uid, "urn:example:state", state);
    let server = serving([
        with(
            "valid",
            20_001,
            json!({ "locked": false, "from": "2020-01-01", "until": "2999-01-01T15:00:00Z" }),
        ),
        with("locked", 20_002, json!({ "locked": true })),
        with("early", 20_003, json!({ "from": "2999-01-01" })),
        with(
            "ended",
            20_004,
            json!({ "until": "2020-01-01T15:00:00+02:00" }),
        ),
    ]);
    let paths = [
        ("locked", "locked"),
        ("valid_from", "from"),
        ("valid_until", "until"),
    ];
    let keys = paths.map(|(key, path)| format!("attributes.{key} = 'urn:example:state/{path}'"));
    let passwd = synced(&server, &keys.join("\n")).getent(&["passwd"]);
    assert_eq!(passwd.stdout.matches("nologin").count(), 3);
    passwd.says("/home/valid:/bin/bash");
}

#[test]
fn explain_finds_a_user_by_their_full_user_name() {
    let mut users = [user("a", 20_000), user("b", 20_001)];
    users[0]["userName"] = "Ann@example.org".into();
    users[1]["userName"] = "o'brien@example.org".into();
    let server = serving(users);
    let site = Site::of_scim(&server.url());
    site.sync().succeeds();
    let explain = |name| site.builder(&["explain", name]).run().succeeds();
    explain("ann@example.org").says("it resolves only as ann");
    explain("o'brien@example.org").says("is refused");
}
