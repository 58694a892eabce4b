//! `type = "google"` against a stand-in for the Directory API and its token endpoint.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use aws_lc_rs::encoding::{AsDer, Pkcs8V1Der};
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{KeyPair as _, RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use sup_tests::http::{Reply, Request, ScriptedHttp};
use sup_tests::loopback::wait_until;
use sup_tests::{Run, Site, ssh_key};

const ADMIN: &str = "reader@example.org";
const PAGE: usize = 2;

struct Google {
    site: Site,
    users: Arc<Mutex<Vec<Value>>>,
    server: ScriptedHttp,
}

fn user(name: &str, number: u64) -> Value {
    json!({
        "id": format!("10{number}"),
        "customerId": "C01",
        "primaryEmail": format!("{name}@example.org"),
        "name": { "fullName": "Full Name" },
        "posixAccounts": [{ "username": name, "uid": number.to_string(), "gid": "62000", "shell": "/bin/sh", "primary": true }],
    })
}

fn directory(request: &Request, users: &[Value]) -> Reply {
    let group = |id, name, by_admin| json!({ "id": id, "email": format!("{name}@example.org"), "adminCreated": by_admin });
    let member = |kind, id| json!({ "type": kind, "id": id });
    let is_derived = request.parameter("includeDerivedMembership").as_deref() == Some("true");
    let path = request.path.strip_prefix("/admin/directory/v1/").unwrap();
    let (kind, most, items) = match path {
        "users" => ("users", 500, users.into()),
        "groups" => (
            "groups",
            200,
            vec![
                group("g1", "Cluster", true),
                group("g2", "all", true),
                group("g3", "wardens", false),
                group("g4", "empty", true),
            ],
        ),
        "groups/g1/members" => {
            let direct = [
                member("USER", "1061001"),
                member("GROUP", "g3"),
                member("USER", "outsider"),
            ];
            let derived =
                is_derived.then(|| [member("USER", "1061002"), member("USER", "1061001")]);
            (
                "members",
                200,
                direct
                    .into_iter()
                    .chain(derived.into_iter().flatten())
                    .collect(),
            )
        }
        "groups/g2/members" => ("members", 200, vec![member("CUSTOMER", "C01")]),
        "groups/g3/members" => ("members", 200, vec![member("USER", "1061002")]),
        _ => ("members", 200, Vec::new()),
    };
    let size: usize = request.parameter("maxResults").unwrap().parse().unwrap();
    if size > most || kind != "members" && request.parameter("customer").is_none() {
        return Reply::status(400);
    }
    let number = request
        .parameter("pageToken")
        .map_or(0, |token| token["a+/=".len()..].parse().unwrap());
    let mut page = json!({ "kind": format!("admin#directory#{kind}") });
    if let Some(items) = items.chunks(PAGE).nth(number) {
        page[kind] = items.into();
    }
    if (number + 1) * PAGE < items.len() {
        page["nextPageToken"] = format!("a+/={}", number + 1).into();
    }
    Reply::json(&page)
}

fn token(request: &Request, public_key: &[u8]) -> Reply {
    let assertion = request.parameter("assertion").unwrap();
    let (message, signature) = assertion.rsplit_once('.').unwrap();
    let decode = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
    let claims: Value =
        serde_json::from_slice(&decode(message.split_once('.').unwrap().1)).unwrap();
    let key = UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, public_key);
    let is_sound = key.verify(message.as_bytes(), &decode(signature)).is_ok()
        && request.parameter("grant_type").unwrap()
            == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        && claims["aud"] == format!("http://{}/token", request.header("Host").unwrap())
        && claims["scope"]
            .as_str()
            .unwrap()
            .split(' ')
            .all(|scope| scope.ends_with(".readonly"))
        && claims["sub"] == ADMIN;
    if !is_sound {
        let refusal = json!({ "error": "unauthorized_client", "error_description": format!("bad {assertion}") });
        return Reply::json(&refusal).with_status(401);
    }
    Reply::json(&json!({ "access_token": "issued", "expires_in": 3599, "token_type": "Bearer" }))
}

impl Google {
    /// `meddle` may answer in its place.
    fn start(meddle: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) -> Self {
        let key = KeyPair::generate(KeySize::Rsa2048).unwrap();
        let (public_key, der): (_, Pkcs8V1Der<'_>) =
            (key.public_key().as_ref().to_vec(), key.as_der().unwrap());
        let users = Arc::new(Mutex::new(vec![
            user("amara", 61001),
            user("boris", 61002),
            user("chiyo", 61003),
        ]));
        let held = users.clone();
        let server = ScriptedHttp::start(move |request| match request.header("Authorization") {
            _ if request.path == "/token" => token(request, &public_key),
            Some("Bearer issued") => {
                meddle(request).unwrap_or_else(|| directory(request, &held.lock().unwrap()))
            }
            _ => Reply::status(401),
        });
        let pem = format!(
            "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n",
            BASE64_STANDARD.encode(der.as_ref())
        );
        let (site, url) = (Site::new(), server.url());
        site.write(
            "key.json",
            json!({ "client_email": "sup@example.org", "private_key": pem }).to_string(),
        );
        let source = format!(
            "type = 'google'\ncredentials_file = 'key.json'\nadmin_email = '{ADMIN}'\nurl = '{url}'\ntoken_url = '{url}/token'"
        );
        site.write("sup.toml", format!("[source]\n{source}\nretries = 0"));
        Self {
            site,
            users,
            server,
        }
    }

    fn edit(&self, place: usize, field: &str, value: Value) -> &Site {
        self.users.lock().unwrap()[place][field] = value;
        &self.site
    }
}

#[test]
fn groups_grant_through_derived_members_unless_a_user_made_them() {
    let Google { site, .. } = &Google::start(|_| None);
    site.configure("access = { login = ['cluster'], sudo = ['wardens'] }");
    site.sync()
        .succeeds()
        .complains("\"wardens\": [access] sudo names it")
        .never_shows(": sudo");
    site.getent(&["passwd"]).prints(
        "amara:x:61001:62000:Full Name:/home/amara:/bin/sh\nboris:x:61002:62000:Full Name:/home/boris:/bin/sh\n",
    );
    site.configure("accounts.id_pool = '200000-299999'")
        .sync()
        .succeeds()
        .complains("nobody in the source");
    site.getent(&["group", "all"])
        .prints("all:x:200000:amara,boris,chiyo\n");
}

#[test]
fn the_primary_posix_account_of_the_chosen_system_counts() {
    let google = Google::start(|_| None);
    let account = |name, uid: &str, more: Value| {
        let mut account = json!({ "username": name, "uid": uid, "gid": uid, "homeDirectory": "/h", "gecos": "G" });
        account
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        account
    };
    google.edit(
        0,
        "posixAccounts",
        json!([
            account("second", "61004", json!({})),
            account(
                "pc",
                "61005",
                json!({ "primary": true, "operatingSystemType": "windows" })
            ),
            account(
                "lab",
                "61006",
                json!({ "primary": true, "systemId": "lab" })
            ),
            account("first", "61007", json!({ "primary": true, "systemId": "" })),
        ]),
    );
    google.edit(
        1,
        "posixAccounts",
        json!([account("huge", "18446744073709551615", json!({}))]),
    );
    let site = google.edit(2, "posixAccounts", Value::Null);
    let sync = site
        .sync()
        .succeeds()
        .complains("\"huge\" (boris@example.org) is refused");
    sync.complains("\"chiyo\" (chiyo@example.org) is refused: it has no uid");
    site.getent(&["passwd"])
        .prints("first:x:61007:61007:G:/h:/bin/bash\n");

    fs::remove_dir_all(site.path("var")).unwrap();
    site.configure("source.system_id = 'lab'").sync().succeeds();
    assert_eq!(site.id_of("passwd", "lab"), 61006);
}

#[test]
fn a_second_posix_account_changes_nobody() {
    let google = Google::start(|_| None);
    google.site.sync().succeeds();
    let accounts = [user("ada", 60001), user("amara", 61001)];
    let accounts = accounts.map(|it| it["posixAccounts"][0].clone());
    let sync = google.edit(0, "posixAccounts", json!(accounts)).sync();
    sync.succeeds()
        .says("No change")
        .complains("several values");
}

#[test]
fn expired_keys_go_the_suspended_and_archived_are_parked_and_a_rename_keeps_the_uid() {
    let google = Google::start(|_| None);
    google.site.sync().succeeds();
    google.edit(
        0,
        "posixAccounts",
        user("amy", 61001)["posixAccounts"].clone(),
    );
    google.edit(
        0,
        "sshPublicKeys",
        json!([
            { "key": ssh_key(1), "expirationTimeUsec": "1700000000000000" },
            { "key": ssh_key(2), "expirationTimeUsec": "soon" },
            { "key": ssh_key(3), "expirationTimeUsec": "9000000000000000" },
            { "key": ssh_key(4) },
        ]),
    );
    google.edit(1, "suspended", true.into());
    let sync = google.edit(2, "archived", true.into()).sync().succeeds();
    sync.says("renamed from amara").says("3 users (2 parked)");
    let keys = google
        .site
        .builder(&["keys", "amy"])
        .run()
        .says("key3")
        .says("key4");
    assert_eq!(keys.stdout.lines().count(), 2);
}

#[test]
fn a_list_that_is_not_whole_publishes_nothing() {
    let second_pages: [(fn() -> Reply, _); 4] = [
        (
            || Reply::json(&json!({ "users": [user("amara", 61001)] })),
            "repeat",
        ),
        (
            || Reply::json(&json!({ "users": [], "nextPageToken": "a+/=1" })),
            "repeat",
        ),
        (|| Reply::json(&json!({})), "is not a reply of Google's"),
        (
            || Reply::json(&json!({ "error": { "message": "Quota exceeded" } })).with_status(403),
            "Quota exceeded",
        ),
    ];
    for (reply, complaint) in second_pages {
        let google = Google::start(move |it| {
            (it.path.ends_with("users") && it.query.contains("pageToken")).then(reply)
        });
        google.site.sync().exits(1).complains(complaint);
        assert!(!google.site.cache().exists());
    }
}

#[test]
fn a_refused_or_broken_key_is_explained_and_never_shown() {
    let Google { site, .. } = &Google::start(|_| None);
    let sync = site
        .configure("source.admin_email = 'other@example.org'")
        .sync()
        .exits(1);
    sync.complains("domain-wide delegation").never_shows("eyJ");
    site.write(
        "key.json",
        r#"{"client_email": "a", "private_key": "hunter2"}"#,
    );
    site.sync()
        .exits(2)
        .complains("not the JSON key")
        .never_shows("hunter2");
}

#[test]
fn a_403_is_tried_again_only_if_it_is_a_rate_limit() {
    for (reason, is_rate_limit) in [
        ("rateLimitExceeded", true),
        ("userRateLimitExceeded", true),
        ("quotaExceeded", true),
        ("forbidden", false),
    ] {
        let asked = AtomicUsize::new(0);
        let Google { site, .. } = &Google::start(move |it| {
            let refusal = json!({ "error": { "message": "No", "errors": [{ "reason": reason }] } });
            (it.path.ends_with("users") && asked.fetch_add(1, Ordering::Relaxed) < 3)
                .then(|| Reply::json(&refusal).with_status(403))
        });
        site.configure("source = { retries = 1, retry_delay = '1ms' }");
        if is_rate_limit {
            let gives_up = site.sync().exits(1);
            gives_up
                .complains("tried 2 times")
                .complains("Ask less often");
            site.sync().succeeds();
        } else {
            let gives_up = site.sync().exits(1);
            gives_up.complains("has the right").never_shows("tried");
        }
    }
}

#[test]
fn by_default_a_quota_is_waited_out_for_longer_than_other_faults() {
    for (status, is_waited_out) in [(403, true), (429, true), (503, false)] {
        let asked = AtomicUsize::new(0);
        let Google { site, .. } = &Google::start(move |it| {
            let refusal = json!({ "error": { "errors": [{ "reason": "userRateLimitExceeded" }] } });
            (it.path.ends_with("g2/members") && asked.fetch_add(1, Ordering::Relaxed) < 7)
                .then(|| Reply::json(&refusal).with_status(status))
        });
        let settings = fs::read_to_string(site.path("sup.toml")).unwrap();
        site.write(
            "sup.toml",
            settings.replace("retries = 0", "retry_delay = '1ms'"),
        );
        site.sync().exits(if is_waited_out { 0 } else { 1 });
    }
}

#[test]
fn no_more_queries_go_out_than_the_quota_allows_and_too_many_groups_fail_at_once() {
    let Google { site, server, .. } = &Google::start(|_| None);
    site.configure("source = { queries_per_minute = 7, deadline = '1s' }");
    site.sync().exits(1).complains("deadline");
    assert!(server.take_requests().len() <= 7);
    site.configure("source.queries_per_minute = 0")
        .sync()
        .exits(2);

    let groups = json!({ "groups": Vec::from_iter((1..=500).map(|id| json!({ "id": id }))) });
    let Google { site, .. } =
        &Google::start(move |it| it.path.ends_with("groups").then(|| Reply::json(&groups)));
    let sync = site
        .configure("source.queries_per_minute = 10")
        .sync()
        .exits(1);
    sync.complains("500 groups").complains("deadline = \"79m\"");
}

#[test]
fn a_long_read_outlives_its_token_and_a_group_that_is_deleted_meanwhile() {
    for is_deleted in [true, false] {
        let asked = AtomicUsize::new(0);
        let Google { site, .. } = &Google::start(move |it| {
            if it.path.ends_with("g4/members") {
                let is_first = asked.fetch_add(1, Ordering::SeqCst) == 0;
                return Some(Reply::status(if is_first { 401 } else { 404 }));
            }
            let is_gone = is_deleted && asked.load(Ordering::SeqCst) > 0;
            let left = json!({ "groups": [{ "id": "g1" }, { "id": "g2" }, { "id": "g3" }] });
            (is_gone && it.path.ends_with("groups")).then(|| Reply::json(&left))
        });
        site.configure("accounts.id_pool = '200000-299999'");
        if is_deleted {
            site.sync().succeeds().says("3 groups");
        } else {
            site.sync().exits(1).complains("404");
        }
    }
}

#[test]
fn a_group_that_is_not_said_to_be_an_administrators_grants_nothing() {
    let groups = json!({ "groups": [{ "id": "g3", "email": "wardens@example.org" }] });
    let Google { site, .. } =
        &Google::start(move |it| it.path.ends_with("groups").then(|| Reply::json(&groups)));
    let sync = site.configure("access.sudo = ['wardens']").sync();
    sync.succeeds()
        .complains("[access] sudo names it")
        .never_shows(": sudo");
}

#[test]
fn a_deleted_user_and_one_whose_flag_is_unclear_are_parked() {
    let google = Google::start(|_| None);
    for (field, value, is_parked) in [
        ("deletionTime", json!("2026-01-01T00:00:00.000Z"), true),
        ("deletionTime", json!("1970-01-01T00:00:00.000Z"), false),
        ("suspended", json!("true"), true),
        ("suspended", json!(false), false),
        ("archived", json!(1), true),
    ] {
        let site = google.edit(0, field, value.clone());
        site.sync().succeeds();
        let entry = site.getent(&["passwd", "amara"]).succeeds().stdout;
        assert_eq!(entry.contains("nologin"), is_parked, "{field} {value}");
    }
}

#[test]
fn a_membership_that_is_not_active_grants_nothing_and_a_suspended_member_still_resolves() {
    let member = |id, status| json!({ "type": "USER", "id": id, "status": status });
    let members = json!({ "members": [
        member("1061001", "ACTIVE"), member("1061002", "SUSPENDED"), member("1061003", "SUSPENDED"),
    ] });
    let google = Google::start(move |it| {
        it.path
            .ends_with("g1/members")
            .then(|| Reply::json(&members))
    });
    let site = google.edit(2, "suspended", true.into());
    let sync = site.configure("access.login = ['cluster']").sync();
    sync.succeeds().says("2 users (1 parked)");
    site.getent(&["passwd", "boris"]).exits(2);
}

#[test]
fn members_that_fall_short_of_the_groups_count_fail_the_run_unless_the_count_has_fallen_too() {
    let counted_now = Arc::new(AtomicUsize::new(2));
    let counted = counted_now.clone();
    let Google { site, .. } = &Google::start(move |it| {
        let group = |count: usize| json!({ "id": "g3", "email": "wardens@example.org", "directMembersCount": count.to_string() });
        match it.path.rsplit('/').next()? {
            "groups" => Some(Reply::json(&json!({ "groups": [group(2)] }))),
            "g3" => Some(Reply::json(&group(counted.load(Ordering::SeqCst)))),
            _ => None,
        }
    });
    site.sync()
        .exits(1)
        .complains("counts 2 members in the group \"wardens\", but lists 1");
    site.configure("source.check_member_counts = false")
        .sync()
        .succeeds();
    counted_now.store(1, Ordering::SeqCst);
    site.configure("").sync().succeeds();
}

#[test]
fn an_error_or_junk_in_a_page_is_never_an_empty_list() {
    for (path, page) in [
        (
            "g1/members",
            json!({ "kind": "admin#directory#members", "error": { "code": 503 } }),
        ),
        ("g1/members", json!({ "members": [null] })),
        ("g1/members", json!({ "members": null })),
        ("users", json!({ "users": [user("amara", 61001), {}] })),
    ] {
        let Google { site, .. } =
            &Google::start(move |it| it.path.ends_with(path).then(|| Reply::json(&page)));
        site.sync().exits(1).complains("is not a reply of Google's");
    }
}

#[test]
fn a_key_ends_at_its_instant_with_no_sync() {
    let google = Google::start(|_| None);
    let soon = UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(3);
    let keys = json!([
        { "key": ssh_key(1), "expirationTimeUsec": soon.as_micros().to_string() },
        { "key": ssh_key(2), "expirationTimeUsec": "9000000000000000" },
    ]);
    let site = google.edit(0, "sshPublicKeys", keys);
    site.sync().succeeds();
    wait_until("only the later key is left", || {
        site.builder(&["keys", "amara"]).run().stdout == ssh_key(2) + "\n"
    });
}
