//! `type = "waldur"` against a stand-in.

use serde_json::{Value, json};
use sup_tests::http::Reply;
use sup_tests::waldur::{OFFERINGS, PROVIDER, TOKEN, Waldur, account};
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
fn a_new_username_is_a_rename_and_offerings_that_disagree_are_reported() {
    let waldur = Waldur::start(people(), |_| None);
    let site = site(&waldur);
    site.sync().succeeds();
    waldur.accounts.lock().unwrap()[0]["username"] = "ada".into();
    let sync = site.sync().succeeds().says("renamed from hpc_9001");
    sync.complains("one person is ada:9001:9001 on one offering and hpc_9001:9001:9001 on another");
    site.getent(&["group", "climate"])
        .prints("climate:x:20001:ada,hpc_9002\n");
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
