use serde_json::{Value, json};
use sup_tests::http::{Reply, ScriptedHttp};
use sup_tests::{Run, Site, ssh_key};

const EXTENSION: &str = "urn:coreweave:params:scim:schemas:extension:coreweave:2.0:CoreWeaveUser";
/// nsscache would send the number 7.
const TOKEN: &str = "007";

fn list(resources: &[Value]) -> Reply {
    Reply::json(&json!({"totalResults": resources.len(), "startIndex": 1, "Resources": resources}))
}

/// It ignores `groups=`, and so also returns `eve`, who is in no group.
fn server() -> ScriptedHttp {
    let user = |name: &str, uid: u32| {
        json!({"id": name, "userName": format!("{name}@example.org"), "active": true, EXTENSION: {
            "sunkPosixUsername": name, "sunkPosixUserId": uid, "sunkPosixGroupId": uid, "sunkSshKeys": [ssh_key(1)],
        }})
    };
    let group = |name: &str, gid: u32, member: &str| {
        json!({"id": name, "displayName": name, "sunkPosixGroupName": name, "sunkPosixGroupId": gid,
            "members": [{"sunkPosixUsername": member}]})
    };
    ScriptedHttp::start(move |request| match request.path.as_str() {
        _ if request.header("authorization") != Some(&format!("Bearer {TOKEN}")) => {
            Reply::status(401)
        }
        "/Users" => list(&[
            user("ann", 700_001),
            user("bob", 700_002),
            user("eve", 700_003),
        ]),
        "/CoreWeaveGroups" => list(&[
            group("slurm-users", 800_001, "ann"),
            group("slurm-admins", 800_002, "bob"),
        ]),
        _ => Reply::status(404),
    })
}

fn site_of(server: &ScriptedHttp, options: &str) -> Site {
    Site::of_nsscache(&format!(
        "source = scim\nmaps = passwd, group, shadow, sshkey\nscim_base_url = {}\n\
         scim_users_parameters = filter=active eq \"true\"&groups=slurm-users\n{options}\n",
        server.url()
    ))
}

#[test]
fn only_the_named_groups_get_in_even_if_the_server_sends_everyone() {
    let server = server();
    let site = site_of(
        &server,
        "scim_override_home_directory = /mnt/home/%%u\nscim_verify_ssl = true",
    );
    (site
        .nsscache_command(&["update"])
        .env("NSSCACHE_SCIM_AUTH_TOKEN", TOKEN)
        .run())
    .succeeds();
    assert_eq!(
        site.read("maps/passwd.cache"),
        "ann:x:700001:700001::/mnt/home/ann:/bin/bash\n"
    );
    assert_eq!(
        site.read("maps/sshkey.cache"),
        format!("ann:['{}']\n", ssh_key(1))
    );
    let requests = server.take_requests();
    let users = requests.iter().find(|it| it.path == "/Users").unwrap();
    assert_eq!(users.parameter("filter").unwrap(), "active eq \"true\"");
}

#[test]
fn paths_in_per_map_sections_are_followed() {
    let server = server();
    let site = site_of(
        &server,
        &format!(
            "scim_auth_token = {TOKEN}\nscim_groups_endpoint = CoreWeaveGroups\nscim_path_username = {EXTENSION}/sunkPosixUsername\n\
         [passwd]\nscim_path_uid = {EXTENSION}/sunkPosixUserId\nscim_path_gid = absent\n\
         [group]\nscim_path_gid = sunkPosixGroupId\nscim_path_username = members/sunkPosixUsername\n\
         [sshkey]\nscim_path_ssh_keys = {EXTENSION}/sunkSshKeys"
        ),
    );
    site.nsscache(&["update"]).succeeds();
    site.getent(&["passwd"])
        .prints("ann:x:700001:700001::/home/ann:/bin/bash\n");
    site.getent(&["group", "800001"])
        .prints("slurm-users:x:800001:ann\n");
    site.builder(&["keys", "ann"]).run().says(&ssh_key(1));
}

#[test]
fn a_refused_token_is_located_but_not_shown_and_a_drop_in_can_replace_it() {
    let server = server();
    let site = site_of(&server, "scim_auth_token = hunter2");
    (site.nsscache(&["update"]).exits(75))
        .complains("nsscache.conf:9 (scim_auth_token)")
        .never_shows("hunter2");
    site.configure_source("token_env = 'TOKEN'");
    site.nsscache_command(&["update"])
        .env("TOKEN", TOKEN)
        .run()
        .succeeds();
}

#[test]
fn a_missing_token_names_its_variable() {
    let server = server();
    let site = site_of(&server, "");
    let outcome = site
        .nsscache_command(&["update"])
        .env_remove("NSSCACHE_SCIM_AUTH_TOKEN")
        .run();
    outcome
        .exits(2)
        .complains("NSSCACHE_SCIM_AUTH_TOKEN, which is not set");
}

#[test]
fn sunks_example_values_sync_once_migrated() {
    let (server, site) = (server(), Site::new());
    let values = include_str!("../samples/sunk-scim.yaml");
    site.write(
        "values.yaml",
        values.replace("https://scim.example.org/scim/<org>", &server.url()),
    );
    site.migrate("values.yaml");
    site.configure("[target.text]\ndir = 'maps'")
        .write("maps/.keep", "");
    site.builder(&["sync"])
        .env("NSSCACHE_SCIM_AUTH_TOKEN", TOKEN)
        .run()
        .succeeds();
    site.getent(&["passwd"])
        .says("/mnt/home/ann")
        .says("/mnt/home/bob")
        .never_shows("eve");
}
