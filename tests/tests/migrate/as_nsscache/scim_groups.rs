//! `groups=` and members, in a file of the shape of the fork's SCIM example.

use serde_json::{Value, json};
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::{Outcome, Run, Site, ssh_key};

const POSIX: &str = "urn:example:posix:User";

/// What a server does with `groups=`.
#[derive(Clone, Copy)]
enum Server {
    Ignores,
    /// Whatever its groups show, it knows `user7` and `user8` as their members.
    Heeds,
    RefusesUnknownNames,
}

fn user(n: u32) -> Value {
    json!({"id": format!("id{n}"), "userName": format!("person{n}@example.org"), "active": true, POSIX: {
        "login": format!("user{n}"), "uid": 700_000 + n, "gid": 700_000 + n, "keys": [ssh_key(n.into())],
    }})
}

fn group(name: &str, gid: u32, members: &Value) -> Value {
    json!({"id": format!("id-{name}"), "displayName": name, "members": members, POSIX: {"gid": gid}})
}

/// A filter on groups finds only `lab`.
fn serve(server: Server, groups: Vec<Value>) -> ScriptedHttp {
    ScriptedHttp::start(move |request| {
        let is_unknown = (request.parameter("groups")).is_some_and(|it| it.starts_with("0000"));
        let resources = match (request.path.as_str(), server) {
            ("/Users", Server::Ignores) => vec![user(7), user(8), user(9)],
            ("/Users", Server::Heeds) if is_unknown => Vec::new(),
            ("/Users", Server::RefusesUnknownNames) if is_unknown => return Reply::status(400),
            ("/Users", _) => vec![user(7), user(8)],
            ("/Groups", _) => {
                let is_found = |it: &&Value| {
                    request.parameter("filter").is_none() || it["displayName"] == "lab"
                };
                groups.iter().filter(is_found).cloned().collect()
            }
            _ => return Reply::status(404),
        };
        Reply::json(&json!({"totalResults": resources.len(), "Resources": resources}))
    })
}

/// Runs the file as it is and after `migrate`, which must agree. `of_group` goes on in `[group]`.
#[track_caller]
fn updated(server: &ScriptedHttp, maps: &str, chosen: &str, of_group: &str) -> (Site, Outcome) {
    let [site, migrated] = [(); 2].map(|()| {
        Site::of_nsscache(&format!(
            "source = scim\nmaps = {maps}\nscim_base_url = {}\nscim_auth_token = <token>\nscim_verify_ssl = True\n\
             scim_users_parameters = groups={chosen}&filter=active eq \"true\"\n\
             [passwd]\nscim_path_username = {POSIX}/login\nscim_path_uid = {POSIX}/uid\nscim_path_gid = {POSIX}/gid\n\
             [sshkey]\nscim_path_username = {POSIX}/login\nscim_path_ssh_keys = {POSIX}/keys\n\
             [shadow]\nscim_path_username = {POSIX}/login\n\
             [group]\nscim_path_gid = {POSIX}/gid\nscim_path_groupname = posixName\n{of_group}\n",
            server.url()
        ))
    });
    let update = site.nsscache(&["update"]).succeeds();
    migrated.migrate("nsscache.conf");
    migrated.configure_source("token_file = 'token'");
    migrated.write("token", "t").sync().succeeds();
    for map in ["passwd", "group"] {
        migrated.getent(&[map]).prints(&site.getent(&[map]).stdout);
    }
    (site, update)
}

const ALL: &str = "passwd, group, shadow, sshkey";

#[track_caller]
fn assert_has_the_two(site: &Site) {
    assert_eq!(
        site.read("maps/passwd.cache"),
        "user7:x:700007:700007::/home/user7:/bin/bash\nuser8:x:700008:700008::/home/user8:/bin/bash\n"
    );
    site.builder(&["keys", "user7"]).run().says(&ssh_key(7));
}

#[test]
fn a_group_chooses_users_although_no_node_could_have_it_under_that_name() {
    let members = json!([{"value": "id7"}, {"value": "id8"}]);
    let mut renamed = group("Cluster Users", 800_001, &members);
    renamed["posixName"] = "cluster".into();
    let groups = vec![
        renamed,
        group("admin", 800_002, &members),
        group("root", 0, &members),
        group("low", 40, &members),
        group(
            "outer",
            800_003,
            &json!([{"value": "id-admin"}, {"value": "id-outer"}]),
        ),
        group("seven", 700_007, &json!([{"value": "id8"}])),
    ];
    let server = serve(Server::Ignores, groups);
    for chosen in [
        "admin",
        "ADMIN",
        "root",
        "low",
        "Cluster Users",
        "cluster",
        "id-low",
        "outer",
        "seven",
    ] {
        let (site, _) = updated(&server, ALL, chosen, "");
        assert_has_the_two(&site);
        site.getent(&["group", "admin"]).exits(2);
    }
}

#[test]
fn a_chosen_group_that_the_filter_for_groups_hides_is_still_found() {
    let members = json!([{"userName": "user7"}, {"userName": "user8"}]);
    let groups = vec![
        group("lab", 800_001, &members),
        group("admin", 800_002, &members),
    ];
    let filter = "scim_groups_parameters = filter=displayName eq \"lab\"";
    let (site, update) = updated(&serve(Server::Ignores, groups), ALL, "admin, gone", filter);
    update.complains("no single group of its own is called gone");
    assert_has_the_two(&site);
    assert_eq!(site.read("maps/group.cache"), "lab:x:800001:user7,user8\n");
}

#[test]
fn a_server_that_heeds_the_parameter_is_believed_without_its_groups() {
    for server in [Server::Heeds, Server::RefusesUnknownNames] {
        let groups = vec![group("lab", 800_001, &json!([{"value": "id7"}]))];
        let (site, update) = updated(&serve(server, groups), ALL, "unlisted", "");
        update.has_no_complaint();
        assert_has_the_two(&site);
    }
}

#[test]
fn members_are_found_in_every_form_that_nsscache_reads() {
    let own_path = format!("scim_path_username = {POSIX}/login");
    for (member, option) in [
        (json!({"userName": "user7"}), ""),
        (
            json!({"userName": "user7"}),
            "scim_path_username = userName",
        ),
        (json!({"userName": "user7"}), &own_path),
        (json!({"userName": "Person7@example.org"}), ""),
        (json!({"userName": "user7", "value": "elsewhere"}), ""),
        (json!({POSIX: {"login": "user7"}}), &own_path),
        (
            json!({"login": "user7"}),
            "scim_path_username = members/login",
        ),
        (json!("user7"), ""),
    ] {
        let server = serve(Server::Heeds, vec![group("lab", 800_001, &json!([member]))]);
        let (site, _) = updated(&server, ALL, "lab", option);
        assert_eq!(
            site.read("maps/group.cache"),
            "lab:x:800001:user7\n",
            "{member} {option}"
        );
    }
}

#[test]
fn the_group_map_can_stand_alone() {
    let server = serve(
        Server::Heeds,
        vec![group("lab", 800_001, &json!(["user7"]))],
    );
    let (site, _) = updated(&server, "group", "lab", "");
    assert_eq!(site.read("maps/group.cache"), "lab:x:800001:user7\n");
    assert!(!site.path("maps/passwd.cache").exists());
    site.builder(&["keys", "user7"]).run().prints("");
}
