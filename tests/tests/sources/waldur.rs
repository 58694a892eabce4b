//! `type = "waldur"` against a stand-in.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use serde_json::{Value, json};
use sup_tests::http::Reply;
use sup_tests::waldur::{OFFERINGS, PERSONAL_TOKEN, PROVIDER, TOKEN, Waldur, account};
use sup_tests::{Run, Site, ssh_key};

fn people() -> Vec<Value> {
    let on_first = [9001, 9002, 9003].map(|number| account(number, 0, "OK"));
    [&on_first[..], &[account(9001, 1, "Creating")]].concat()
}

fn site(waldur: &Waldur) -> Site {
    let (site, url) = (Site::new(), waldur.server.url());
    let source = format!(
        "[source]\ntype = 'waldur'\nurl = '{url}'\ntoken_file = 'token'\nofferings = {OFFERINGS:?}\nretries = 0"
    );
    site.write("sup.toml", source).write("token", TOKEN);
    site
}

fn is_active(site: &Site, name: &str) -> bool {
    site.getent(&["passwd", name])
        .succeeds()
        .stdout
        .ends_with("/bin/sh\n")
}

#[test]
fn each_person_is_one_account_with_groups_and_keys_by_either_route() {
    let waldur = Waldur::start(people(), |_| None);
    let site = site(&waldur);
    for (settings, keys) in [
        (String::new(), ssh_key(9001) + "\n"),
        (
            format!("source.service_provider = '{PROVIDER}'"),
            ssh_key(9001) + "\n",
        ),
        ("source.ssh_keys = false".into(), String::new()),
    ] {
        site.configure(&settings)
            .sync()
            .succeeds()
            .has_no_complaint()
            .says("3 users, 2 groups");
        site.builder(&["keys", "hpc_9001"]).run().prints(&keys);
    }
    site.getent(&["passwd", "9001"])
        .prints("hpc_9001:x:9001:9001:Person 9001:/home/hpc_9001:/bin/sh\n");
    site.getent(&["group"])
        .prints("climate:x:20001:hpc_9001,hpc_9002\nocean:x:20002:hpc_9003\n");
    (site
        .builder(&["sync", "--dry-run"])
        .run()
        .has_no_complaint())
    .says("1 member matches nobody in the source: \"elsewhere\"");
    site.configure("access.login = ['unnumbered']")
        .sync()
        .succeeds();
    site.getent(&["passwd", "hpc_9002"]).exits(2);
}

#[test]
fn a_person_is_live_while_any_offering_has_them_live_and_is_then_kept_parked() {
    let waldur = Waldur::start(people(), |_| None);
    let site = site(&waldur);
    site.sync().succeeds();
    for (place, field, value, stays_active) in [
        (0, "state", json!("Requested deletion"), true),
        (3, "is_restricted", json!(true), false),
        (3, "is_restricted", json!(false), true),
        (3, "state", json!("Something new"), false),
        (3, "state", json!("Deleted"), false),
        (0, "state", json!("OK"), true),
    ] {
        waldur.accounts.lock().unwrap()[place][field] = value.clone();
        site.sync().succeeds().has_no_complaint();
        assert_eq!(
            is_active(&site, "hpc_9001"),
            stays_active,
            "{field} {value}"
        );
    }
    waldur.accounts.lock().unwrap().remove(1);
    site.sync().succeeds();
    assert!(!is_active(&site, "hpc_9002"));
    site.configure("accounts.on_departure = 'remove'")
        .sync()
        .succeeds();
    site.getent(&["passwd", "hpc_9002"]).exits(2);
}

#[test]
fn a_new_username_is_a_rename_once_no_offering_has_the_old_one() {
    let waldur = Waldur::start(people(), |_| None);
    let site = site(&waldur);
    site.sync().succeeds();
    waldur.accounts.lock().unwrap()[0]["username"] = "ada".into();
    let sync = site.sync().succeeds().says("No change");
    sync.complains("one person is ada:9001:9001 on one offering and hpc_9001:9001:9001 on another");
    site.getent(&["group", "climate"])
        .prints("climate:x:20001:hpc_9001,hpc_9002\n");
    for account in waldur.accounts.lock().unwrap().iter_mut() {
        if account["username"] == "hpc_9001" {
            account["username"] = "ada".into();
        }
    }
    site.sync().succeeds().says("renamed from hpc_9001");
}

#[test]
fn no_id_is_ever_made_up() {
    let mut accounts = people();
    (accounts[1]["uidnumber"], accounts[2]["primarygroup"]) = (Value::Null, Value::Null);
    let waldur = Waldur::start(accounts, |_| None);
    let site = site(&waldur);
    let sync = site
        .sync()
        .succeeds()
        .says("1 added, 0 changed, 0 removed, 2 refused");
    sync.complains("Attach a POSIX ID pool");
    site.configure("source.on_missing_posix_ids = 'skip'")
        .sync()
        .has_no_complaint()
        .says("No change");
    site.configure("accounts.id_pool = '200000-299999'")
        .sync()
        .exits(2)
        .complains("gives out the ids itself");

    for account in waldur.accounts.lock().unwrap().iter_mut() {
        account.as_object_mut().unwrap().remove("uidnumber");
    }
    site.configure("")
        .failing_sync()
        .complains("come without `uidnumber`");
}

#[test]
fn a_list_that_is_not_whole_and_a_wrong_token_fail_the_run() {
    let site = site(&Waldur::start(Vec::new(), |_| None));
    let point_at =
        |waldur: &Waldur| site.configure(&format!("source.url = '{}/api/'", waldur.server.url()));
    let sound = Waldur::start(people(), |_| None);
    point_at(&sound).sync().succeeds();
    let second_pages: [(fn() -> Reply, _); 5] = [
        (
            || Reply::json(&json!([])).header("X-Result-Count", "3"),
            "do not add up",
        ),
        (
            || Reply::json(&json!([account(9001, 0, "OK")])).header("X-Result-Count", "3"),
            "do not add up",
        ),
        (
            || Reply::json(&json!([account(9003, 0, "OK")])).header("X-Result-Count", "4"),
            "do not add up",
        ),
        (|| Reply::ok("<html>"), "is not a reply of Waldur's"),
        (|| Reply::status(404), "404"),
    ];
    for (reply, complaint) in second_pages {
        let waldur = Waldur::start(people(), move |request| {
            let is_meant =
                request.path.contains("offering-users") && request.parameter("page")? == "2";
            is_meant.then(reply)
        });
        point_at(&waldur).failing_sync().complains(complaint);
    }
    point_at(&sound).write("token", "hunter2");
    site.failing_sync()
        .complains("did not accept the token from")
        .never_shows("hunter2");
}

#[test]
fn each_kind_of_token_is_sent_in_its_way_and_has_its_own_remedy() {
    let waldur = Waldur::start(people(), |_| None);
    let site = site(&waldur);
    site.write("token", format!(" {PERSONAL_TOKEN}\n"))
        .sync()
        .succeeds();
    for (token, scheme, remedy) in [
        (
            "w_1700000000_hunter2",
            "Bearer",
            "expired at 2023-11-14T22:13:20Z",
        ),
        ("w_4102444800_hunter2", "Bearer", "not revoked"),
        ("eyJhunter2.b.c", "Bearer", "OpenID"),
        ("hunter2", "Token", "idle for its owner's token lifetime"),
    ] {
        let sync = site.write("token", token).failing_sync();
        sync.complains(remedy).never_shows("hunter2");
        let sent = format!("{scheme} {token}");
        let requests = waldur.server.take_requests();
        assert!(
            requests
                .iter()
                .any(|it| it.header("Authorization") == Some(&sent))
        );
    }
}

#[test]
fn keys_on_an_offering_that_is_not_shared_come_from_its_tree_or_are_warned_of() {
    let waldur = Waldur::start(vec![account(9001, 0, "OK"), account(9002, 1, "OK")], |_| {
        None
    });
    let site = site(&waldur);
    let provider = format!("source.service_provider = '{PROVIDER}'");
    site.configure(&provider)
        .sync()
        .succeeds()
        .has_no_complaint();
    site.builder(&["keys", "hpc_9002"])
        .run()
        .prints(&(ssh_key(9002) + "\n"));

    site.configure(&format!("{provider}\nsource.glauth_tree = false"));
    let sync = site.sync().succeeds().never_shows(OFFERINGS[0]);
    sync.complains(&format!("{} is not shared", OFFERINGS[1]));
}

fn altered(mut account: Value, changes: Value) -> Value {
    let fields = account.as_object_mut().unwrap();
    fields.extend(changes.as_object().unwrap().clone());
    account
}

#[test]
fn an_unfinished_account_keeps_a_departing_one_live_but_never_a_restricted_one() {
    let unfinished = |number| {
        altered(
            account(number, 1, "Creating"),
            json!({ "username": null, "uidnumber": null }),
        )
    };
    let accounts = vec![
        account(9001, 0, "Requested deletion"),
        unfinished(9001),
        altered(account(9002, 0, "OK"), json!({ "is_restricted": true })),
        altered(unfinished(9002), json!({ "username": "other" })),
        account(9003, 0, "Deleted"),
        unfinished(9003),
    ];
    let waldur = Waldur::start(accounts, |_| None);
    let site = site(&waldur);
    site.sync().succeeds();
    assert!(is_active(&site, "hpc_9001") && !is_active(&site, "hpc_9002"));
    site.getent(&["passwd", "9003"]).exits(2);
}

#[test]
fn a_departing_namesakes_keys_do_not_reach_the_holder_of_the_name() {
    let namesake = altered(
        account(9002, 1, "Deleting"),
        json!({ "username": "hpc_9001" }),
    );
    let waldur = Waldur::start(vec![account(9001, 0, "OK"), namesake], |_| None);
    let site = site(&waldur);
    site.sync().succeeds();
    site.builder(&["keys", "hpc_9001"])
        .run()
        .prints(&(ssh_key(9001) + "\n"));
}

#[test]
fn a_hidden_restriction_or_a_list_without_its_total_fails_the_run() {
    let mut hidden = account(9001, 0, "OK");
    hidden.as_object_mut().unwrap().remove("is_restricted");
    let waldur = Waldur::start(vec![hidden], |_| None);
    site(&waldur).sync().exits(1).complains("`is_restricted`");

    let bare = |request: &sup_tests::http::Request| {
        request
            .path
            .contains("offering-users")
            .then(|| Reply::json(&json!([account(9001, 0, "OK")])))
    };
    site(&Waldur::start(people(), bare))
        .sync()
        .exits(1)
        .complains("any proxy");
}

#[test]
fn each_way_of_ending_an_account_parks_it_by_every_route_until_it_is_undone() {
    let waldur = Waldur::start(people(), |_| None);
    let site = site(&waldur);
    let routes = [
        String::new(),
        format!("source.service_provider = '{PROVIDER}'"),
        "source.ssh_keys = false".into(),
    ];
    for (changes, reason) in [
        (json!({ "disabled": true }), "no role"),
        (json!({ "offering_has_active_tos": true }), "no consent"),
        (
            json!({ "runtime_state": "Pending additional validation" }),
            "runtime_state",
        ),
        (json!({ "is_active": false }), "deactivated"),
    ] {
        for route in &routes {
            waldur.accounts.lock().unwrap()[1] = account(9002, 0, "OK");
            site.configure(route).sync().succeeds();
            assert!(is_active(&site, "hpc_9002"));
            waldur.accounts.lock().unwrap()[1] = altered(account(9002, 0, "OK"), changes.clone());
            site.sync().succeeds().has_no_complaint();
            assert!(!is_active(&site, "hpc_9002"), "{changes} {route}");
            site.builder(&["keys", "hpc_9002"]).run().prints("");
        }
        site.builder(&["explain", "hpc_9002"]).run().says(reason);
    }
}

#[test]
fn a_role_on_one_offering_is_enough_and_consent_can_be_waived() {
    let waldur = Waldur::start(people(), |_| None);
    let site = site(&waldur);
    for (place, field, settings, stays_active) in [
        (0, "disabled", "", true),
        (3, "offering_has_active_tos", "", false),
        (
            3,
            "offering_has_active_tos",
            "source.require_consent = false",
            true,
        ),
        (3, "disabled", "source.require_consent = false", false),
    ] {
        waldur.accounts.lock().unwrap()[place][field] = true.into();
        site.configure(settings).sync().succeeds();
        assert_eq!(
            is_active(&site, "hpc_9001"),
            stays_active,
            "{field} {settings}"
        );
    }
}

#[test]
fn a_group_whose_project_has_no_open_resource_here_resolves_and_grants_nothing() {
    for changes in [
        json!({ "in_use": false, "offerings": [] }),
        json!({ "offerings": [{ "uuid": "another offering of the provider" }] }),
        json!({ "restrict_member_access": true }),
    ] {
        let waldur = Waldur::start(people(), |_| None);
        let site = site(&waldur);
        site.configure("access = { login = ['climate'], sudo = ['ocean'], others = 'park' }");
        site.sync().succeeds().says(": sudo");
        let ocean = waldur.groups.lock().unwrap()[1].clone();
        waldur.groups.lock().unwrap()[1] = altered(ocean, changes);
        let report = site.builder(&["sync", "--json"]).run().succeeds().json();
        assert_eq!(report["warnings"][0]["cause"], "grants-nothing");
        assert!(is_active(&site, "hpc_9001") && !is_active(&site, "hpc_9003"));
        site.getent(&["group", "20002"]).prints("ocean:x:20002:\n");
    }
}

#[test]
fn an_answer_that_waldur_never_gave_is_done_without_but_one_that_stops_fails_the_run() {
    for path in ["/glauth_tree/", "/api/users/", "-provider-resources/"] {
        let is_offered = Arc::new(AtomicBool::new(false));
        let offers = is_offered.clone();
        let waldur = Waldur::start(people(), move |request| {
            (request.path.ends_with(path) && !offers.load(SeqCst)).then(|| Reply::status(404))
        });
        let site = site(&waldur);
        let sync = site.configure("source.ssh_keys = false").sync().succeeds();
        assert_eq!(
            sync.stderr.contains("are not parked"),
            path.contains("tree")
        );
        assert!(is_active(&site, "hpc_9001"));

        is_offered.store(true, SeqCst);
        site.sync().succeeds().has_no_complaint();
        is_offered.store(false, SeqCst);
        site.failing_sync().complains("state reset waldur");
        site.builder(&["state", "reset", "waldur"]).run().succeeds();
        site.sync().succeeds();
    }
}

#[test]
fn the_tree_can_be_turned_off_only_where_the_keys_do_not_come_from_it() {
    let waldur = Waldur::start(people(), |_| None);
    let site = site(&waldur);
    let sync = site.configure("source.glauth_tree = false").sync();
    sync.exits(2).complains("Set service_provider");
    site.configure("source = { glauth_tree = false, ssh_keys = false }");
    site.sync().succeeds().has_no_complaint();
    let requests = waldur.server.take_requests();
    assert!(requests.iter().all(|it| !it.path.contains("glauth_tree")));
}

#[test]
fn a_tree_or_a_group_that_is_not_whole_fails_the_run() {
    let site = site(&Waldur::start(Vec::new(), |_| None));
    let point_at =
        |waldur: &Waldur| site.configure(&format!("source.url = '{}'", waldur.server.url()));
    let sound = Waldur::start(people(), |_| None);
    point_at(&sound).sync().succeeds();
    let error = json!({ "detail": "Try later." });
    for (path, reply, complaint) in [
        ("glauth_tree", error.clone(), "not a reply of Waldur's"),
        (
            "glauth_tree",
            json!({ "users": null }),
            "not a reply of Waldur's",
        ),
        (
            "glauth_tree",
            json!({ "users": [] }),
            "not in that offering's glauth_tree",
        ),
        (
            "glauth_tree",
            json!({ "users": [{ "username": "hpc_9001" }] }),
            "list of `ssh_keys`",
        ),
        (
            "project-groups",
            json!([{ "uuid": "1", "name": "climate" }]),
            "list of `members`",
        ),
        (
            "project-groups",
            json!([{ "uuid": "1", "members": null }]),
            "list of `members`",
        ),
        ("project-groups", json!([error]), "not a reply of Waldur's"),
        ("/users/", error.clone(), "not a reply of Waldur's"),
        ("resources", json!([]), "do not add up"),
    ] {
        let waldur = Waldur::start(people(), move |request| {
            (request.path.contains(path)).then(|| Reply::json(&reply).header("X-Result-Count", "1"))
        });
        point_at(&waldur).failing_sync().complains(complaint);
    }
}
