//! Sources over HTTP whose users are from before a change, and whose groups are from after it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use aws_lc_rs::encoding::{AsDer, Pkcs8V1Der};
use aws_lc_rs::rsa::{KeyPair, KeySize};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sup_tests::Site;
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::waldur::{OFFERINGS, TOKEN, Waldur, account};

/// The `[source]` for a server's URL, and the replies for users and for a group that lists them.
/// Each user is a name and a uid.
struct Protocol {
    source: fn(&str) -> String,
    users: fn(&[(&str, u32)]) -> Reply,
    groups: fn(&[(&str, u32)]) -> Reply,
}

fn names(users: &[(&str, u32)], separator: &str) -> String {
    Vec::from_iter(users.iter().map(|it| it.0)).join(separator)
}

fn scim_list(resources: Vec<Value>) -> Reply {
    Reply::json(&json!({"totalResults": resources.len(), "Resources": resources}))
}

const HTTP: Protocol = Protocol {
    source: |url| format!("type = 'http'\npasswd_url = '{url}/Users'\ngroup_url = '{url}/Groups'"),
    users: |users| {
        let lines = users
            .iter()
            .map(|(name, uid)| format!("{name}:x:{uid}:{uid}::/home/{uid}:/bin/sh\n"));
        Reply::ok(String::from_iter(lines))
    },
    groups: |users| Reply::ok(format!("hpc:x:80000:{}\n", names(users, ","))),
};

const S3: Protocol = Protocol {
    source: |url| {
        format!(
            "type = 's3'\nendpoint = '{url}'\nbucket = 'b'\npasswd_object = 'Users'\n\
             group_object = 'Groups'\naccess_key_id = 'id'\nsecret_access_key_file = 'secret'"
        )
    },
    users: |users| {
        let item = |(name, uid): &(&str, u32)| json!({"Key": name, "Value": {"uid": uid}});
        Reply::json(&users.iter().map(item).collect())
    },
    groups: |users| {
        Reply::json(
            &json!([{"Key": "hpc", "Value": {"gid": 80000, "members": names(users, "\n")}}]),
        )
    },
};

const SCIM: Protocol = Protocol {
    source: |url| {
        format!(
            "type = 'scim'\nurl = '{url}'\ntoken_file = 'secret'\n[source.attributes]\nuid = 'uid'\ngroup_gid = 'gid'"
        )
    },
    users: |users| {
        let user = |(name, uid): &(&str, u32)| json!({"id": uid.to_string(), "userName": name, "uid": uid});
        scim_list(users.iter().map(user).collect())
    },
    groups: |users| {
        let members = Vec::from_iter(users.iter().map(|it| json!({"value": it.1.to_string()})));
        scim_list(vec![
            json!({"id": "g", "displayName": "hpc", "gid": 80000, "members": members}),
        ])
    },
};

const BEFORE: &[(&str, u32)] = &[("ann", 70001), ("bo", 70002), ("cy", 70003)];

/// Syncs `BEFORE`. In the next sync the first read has these users and members, and the others `after`.
#[track_caller]
fn sync_torn(
    protocol: &Protocol,
    torn: [&'static [(&str, u32)]; 2],
    after: &'static [(&str, u32)],
) -> Site {
    let (replies, counts) = (
        [protocol.users, protocol.groups],
        Arc::<[AtomicUsize; 2]>::default(),
    );
    let asked = counts.clone();
    let server = ScriptedHttp::start(move |request| {
        let list = usize::from(request.path.ends_with("Groups"));
        let states = [BEFORE, torn[list]];
        replies[list](
            states
                .get(asked[list].fetch_add(1, Relaxed))
                .unwrap_or(&after),
        )
    });
    let (site, source) = (Site::new(), (protocol.source)(&server.url()));
    site.write("secret", "hunter2");
    site.write(
        "sup.toml",
        format!("[access]\nlogin = ['hpc']\n[source]\n{source}"),
    );
    site.sync().succeeds();
    site.sync().succeeds().never_shows("- user");
    let before = counts[0].load(Relaxed);
    site.sync().succeeds().says("No change");
    assert_eq!(counts[0].load(Relaxed), before + 1);
    site
}

#[test]
fn a_rename_that_only_one_of_two_maps_has_removes_nobody() {
    const AFTER: &[(&str, u32)] = &[("anne", 70001), ("bo", 70002), ("cy", 70003)];
    for protocol in [HTTP, S3] {
        for torn in [[BEFORE, AFTER], [AFTER, BEFORE]] {
            assert_eq!(
                sync_torn(&protocol, torn, AFTER).id_of("passwd", "anne"),
                70001
            );
        }
    }
}

#[test]
fn a_user_or_member_whom_one_read_skips_is_not_removed() {
    for protocol in [HTTP, S3, SCIM] {
        for torn in [[&BEFORE[1..], BEFORE], [BEFORE, &BEFORE[1..]]] {
            assert_eq!(
                sync_torn(&protocol, torn, BEFORE).id_of("passwd", "ann"),
                70001
            );
        }
    }
}

/// `is_torn` makes the next list of members lack everybody.
#[track_caller]
fn survives_one_torn_read(site: &Site, is_torn: &AtomicBool, member: &str) {
    site.sync().succeeds().says(&format!("+ user {member}"));
    is_torn.store(true, Relaxed);
    site.sync().succeeds().says("No change");
    assert!(!is_torn.load(Relaxed));
}

#[test]
fn a_project_that_one_read_of_waldur_skips_keeps_its_members() {
    let is_torn = Arc::new(AtomicBool::new(false));
    let tears = is_torn.clone();
    let waldur = Waldur::start(vec![account(9001, 0, "OK")], move |request| {
        (request.path.ends_with("project-groups/") && tears.swap(false, Relaxed))
            .then(|| Reply::json(&json!([])).header("X-Result-Count", "0"))
    });
    let (site, url, offering) = (Site::new(), waldur.server.url(), OFFERINGS[0]);
    let source =
        format!("type = 'waldur'\nurl = '{url}'\ntoken_file = 'token'\nofferings = ['{offering}']");
    site.write(
        "sup.toml",
        format!("access.login = ['climate']\n[source]\n{source}"),
    );
    survives_one_torn_read(site.write("token", TOKEN), &is_torn, "hpc_9001");
}

#[test]
fn a_member_whom_one_read_of_google_skips_is_not_removed() {
    let is_torn = Arc::new(AtomicBool::new(false));
    let tears = is_torn.clone();
    let server = ScriptedHttp::start(move |request| {
        let posix = json!({"username": "ann", "uid": "70001", "gid": "70001"});
        Reply::json(&match request.path.rsplit('/').next().unwrap() {
            "token" => json!({"access_token": "issued"}),
            "users" => {
                json!({"users": [{"id": "1", "primaryEmail": "ann@example.org", "posixAccounts": [posix]}]})
            }
            "groups" => {
                json!({"groups": [{"id": "g", "email": "hpc@example.org", "adminCreated": true}]})
            }
            _ if tears.swap(false, Relaxed) => json!({"members": []}),
            _ => json!({"members": [{"type": "USER", "id": "1"}]}),
        })
    });
    let key: Pkcs8V1Der<'_> = KeyPair::generate(KeySize::Rsa2048)
        .unwrap()
        .as_der()
        .unwrap();
    let key = BASE64_STANDARD.encode(key.as_ref());
    let pem = format!("-----BEGIN PRIVATE KEY-----\n{key}\n-----END PRIVATE KEY-----\n");
    let (site, url) = (Site::new(), server.url());
    site.write(
        "key",
        json!({"client_email": "sup@example.org", "private_key": pem}).to_string(),
    );
    let source = format!(
        "type = 'google'\ncredentials_file = 'key'\nurl = '{url}'\ntoken_url = '{url}/token'"
    );
    site.write(
        "sup.toml",
        format!("access.login = ['hpc']\n[source]\n{source}"),
    );
    survives_one_torn_read(&site, &is_torn, "ann");
}
