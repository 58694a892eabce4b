//! Stand-ins for the providers, each read with its preset and without.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::scim::{StandIn, TOKEN, group, numbered_users, user};
use sup_tests::{Run, Site, artifacts, ssh_key};

use super::{NOBODY, requests_for, start_index, synced, with_users};

/// Sizes on both sides of a page, for the users and for the largest group.
fn reads_whole(preset: &str, dialect: fn(StandIn) -> StandIn) {
    for size in [2, 100, 101, 230] {
        let everyone = Vec::from_iter((0..size).map(|number| format!("user{number}")));
        let groups = vec![
            group("empty", 30_000, NOBODY),
            group("everyone", 30_001, &everyone),
            group("few", 30_002, &["user1"]),
        ];
        let server = dialect(StandIn::plain(numbered_users(size), groups)).start();
        for keys in [String::new(), format!("preset = '{preset}'")] {
            let site = synced(&server, &keys);
            assert_eq!(site.user_count(), everyone.len(), "{keys}");
            assert_eq!(
                site.members_of("everyone").split(',').count(),
                everyone.len(),
                "{keys}"
            );
            assert_eq!(
                [site.members_of("few"), site.members_of("empty")],
                ["user1", ""]
            );
        }
    }
}

#[test]
fn a_server_like_entra_is_read_whole() {
    reads_whole("entra", StandIn::like_entra);
}

#[test]
fn a_server_like_aws_is_read_whole() {
    reads_whole("aws", StandIn::like_aws);
}

#[test]
fn a_server_like_keycloak_is_read_whole() {
    reads_whole("keycloak", StandIn::like_keycloak);
}

#[test]
fn aws_is_recognised_whatever_it_makes_of_the_total_and_of_start_index() {
    for (total, refuses_index) in [(100, true), (230, true), (230, false)] {
        let aws = with_users(230).like_aws();
        let server = ScriptedHttp::start(move |request| match aws.answer(request) {
            _ if refuses_index && start_index(request) > 1 => Reply::status(400),
            Ok(mut page) if page["totalResults"] == 100 => {
                page["totalResults"] = total.into();
                Reply::json(&page)
            }
            _ => aws.reply(request),
        });
        assert_eq!(synced(&server, "").user_count(), 230);
    }
}

#[test]
fn more_than_a_page_of_groups_is_read_from_aws() {
    let groups =
        (0..120).map(|number| group(&format!("team{number}"), 30_000 + number, &["user0"]));
    let server = StandIn::plain(numbered_users(1), groups.collect())
        .like_aws()
        .start();
    assert_eq!(synced(&server, "").members_of("team119"), "user0");
}

const COREWEAVE_USER: &str =
    "urn:coreweave:params:scim:schemas:extension:coreweave:2.0:CoreWeaveUser";

fn coreweave_user(name: &str, uid: u32) -> Value {
    json!({
        "id": format!("id-{name}"),
        "userName": format!("someone{uid}@example.org"),
        COREWEAVE_USER: {
            "sunkPosixUsername": name, "sunkPosixUserId": uid, "sunkPosixGroupId": uid,
            "sunkLoginShell": "/bin/zsh", "sunkSshKeys": [ssh_key(uid.into())],
        },
    })
}

/// The shipped example, pointed at a stand-in whose `slurm-users` has these members.
fn synced_with_coreweave(members: Value) -> (Site, ScriptedHttp) {
    let users = [("alice", 20_001), ("bob", 20_002), ("outsider", 20_003)];
    let groups = vec![
        json!({ "id": "1", "displayName": "Slurm Users", "sunkPosixGroupName": "slurm-users",
                "sunkPosixGroupId": 30_000, "members": members }),
        json!({ "id": "2", "displayName": "slurm-admins", "sunkPosixGroupId": "30001", "members": null }),
    ];
    let directory = StandIn {
        ignores_filters: true,
        endpoints: ["/Users", "/CoreWeaveGroups"],
        ..StandIn::plain(
            users.map(|(name, uid)| coreweave_user(name, uid)).into(),
            groups,
        )
    };
    let (server, site) = (directory.start(), Site::new());
    let example = std::fs::read_to_string(artifacts::checkout().join("examples/coreweave.toml"));
    let example = example.unwrap();
    let url = example
        .lines()
        .find(|line| line.starts_with("url = "))
        .unwrap();
    site.write(
        "sup.toml",
        example.replace(url, &format!("url = '{}'", server.url())),
    );
    site.write("scim-token", TOKEN)
        .sync()
        .succeeds()
        .has_no_complaint_but_of_members();
    (site, server)
}

#[test]
fn the_coreweave_example_gives_accounts_and_sends_sunks_parameters() {
    let (site, server) = synced_with_coreweave(json!([{ "value": "id-alice" }]));
    site.getent(&["passwd"])
        .prints("alice:x:20001:20001::/mnt/home/alice:/bin/zsh\n");
    site.builder(&["keys", "alice"])
        .run()
        .says(&ssh_key(20_001));
    site.getent(&["group"])
        .says("slurm-users:x:30000:alice\n")
        .says("slurm-admins:x:30001:\n");
    assert_eq!(
        requests_for(&server, "/Users")[0].query,
        "filter=active%20eq%20%22true%22&groups=slurm-users%2Cslurm-admins&count=100"
    );
}

#[test]
fn coreweaves_members_may_come_by_id_by_name_or_both() {
    let name = "sunkPosixUsername";
    for members in [
        json!([{ "value": "id-alice" }, { "value": "id-bob" }]),
        json!([{ name: "alice" }, { COREWEAVE_USER: { name: "bob" } }]),
        json!([{ "value": "id-alice", name: "outsider" }, { name: "bob" }]),
        json!([{ "value": "other-1", name: "alice" }, { "value": "other-2", name: "bob" }]),
        json!(["id-alice", "bob"]),
    ] {
        assert_eq!(
            synced_with_coreweave(members).0.members_of("slurm-users"),
            "alice,bob"
        );
    }
}

#[test]
fn a_member_who_was_filtered_out_passes_nothing_to_a_namesake() {
    let members =
        json!([{ "value": "id-alice" }, { "value": "id-gone", "sunkPosixUsername": "bob" }]);
    assert_eq!(
        synced_with_coreweave(members).0.members_of("slurm-users"),
        "alice"
    );
}

#[test]
fn a_user_whose_state_keycloak_hides_is_parked() {
    let hidden = json!({ "id": "id-admin", "userName": "boss" });
    let directory = StandIn::plain(vec![user("ana", 20_001), hidden], Vec::new());
    let server = directory.like_keycloak().start();
    let site = Site::of_scim(&server.url());
    site.configure("source.preset = 'keycloak'\naccounts.id_pool = '200000-299999'");
    site.sync().succeeds().says("2 users (1 parked)");
    site.getent(&["passwd", "boss"]).says("nologin");
}

#[test]
fn a_user_whom_entra_has_deleted_leaves_under_the_old_name_and_can_be_restored() {
    let users = Arc::new(Mutex::new(numbered_users(3)));
    let served = users.clone();
    let server = ScriptedHttp::start(move |request| {
        StandIn::plain(served.lock().unwrap().clone(), Vec::new()).reply(request)
    });
    let site = synced(&server, "");

    let (mut deleted, mut newcomer) = (user("user0", 20_000), user("user0", 20_009));
    deleted["userName"] = "3f2504e04f8941d39a0c0305e82c3301user0@example.org".into();
    (deleted["active"], newcomer["id"]) = (false.into(), "id-newcomer".into());
    users.lock().unwrap().splice(..1, [deleted, newcomer]);
    let sync = site.sync().succeeds().never_shows("renamed");
    sync.complains("that name is kept for somebody else");
    (site.getent(&["passwd", "user0"]))
        .prints("user0:x:20000:20000::/home/user0:/usr/sbin/nologin\n");

    users.lock().unwrap().splice(..2, [user("user0", 20_000)]);
    site.sync().succeeds().has_no_complaint();
    (site.getent(&["passwd", "user0"])).prints("user0:x:20000:20000::/home/user0:/bin/bash\n");
}
