//! The `s3` source against a real MinIO.

use std::process::Command;

use serde_json::json;
use sup_tests::minio::{BUCKET, KEY_ID, Minio, SECRET};
use sup_tests::{Run, Running, Site, ssh_key};

fn site(minio: &Minio) -> Site {
    let passwd = json!([
        {"Key": "u0", "Value": {"uid": 700_000, "gid": "800000", "comment": "Zoë: lab", "shell": "/bin/sh"}},
        {"Key": "u1", "Value": {"uid": "700001", "gid": 800_000}},
        {"Key": "no-uid", "Value": {}},
    ]);
    minio.put("nss/passwd.json", passwd.to_string());
    let site = Site::new();
    let url = minio.url();
    let source = format!(
        "type = 's3'\nendpoint = '{url}'\nbucket = '{BUCKET}'\npasswd_object = 'nss/passwd.json'"
    );
    site.write("sup.toml", format!("[source]\nretries = 0\n{source}"));
    site
}

/// With none of the host's AWS settings.
fn sync(site: &Site, variables: &[(&str, &str)]) -> Command {
    let mut builder = site.builder(&["sync"]);
    builder
        .env_clear()
        .env("SUP_DIR", site.path("var"))
        .env("HOME", site.path(""));
    builder.envs(variables.iter().copied());
    builder
}

const KEY: [(&str, &str); 2] = [
    ("AWS_ACCESS_KEY_ID", KEY_ID),
    ("AWS_SECRET_ACCESS_KEY", SECRET),
];

#[test]
fn all_four_maps_are_read_from_a_bucket() {
    let minio = Minio::start();
    let site = site(&minio);
    let item = |name, value| json!([{"Key": name, "Value": value}]).to_string();
    minio
        .put(
            "group",
            item("lab", json!({"gid": 800_000, "members": "u0\nu1"})),
        )
        .put("shadow", item("u1", json!({"passwd": "*", "expire": 1})))
        .put("sshkey", item("u0", json!({"sshPublicKey": ssh_key(1)})));
    site.configure(
        "[source]\ngroup_object = 'group'\nshadow_object = 'shadow'\nsshkey_object = 'sshkey'",
    );
    sync(&site, &KEY)
        .run()
        .succeeds()
        .complains("passwd.json, item 3) is refused: it has no uid");
    site.getent(&["passwd", "u0"])
        .prints("u0:x:700000:800000:Zoë  lab:/home/u0:/bin/sh\n");
    site.getent(&["shadow", "u1"]).prints("u1:*::::::1:\n");
    site.getent(&["group", "lab"]).prints("lab:x:800000:u0\n");
    site.builder(&["keys", "u0"])
        .run()
        .prints(&(ssh_key(1) + "\n"));
}

#[test]
fn a_watch_notices_a_new_object() {
    let minio = Minio::start();
    let site = site(&minio);
    site.configure("[source]\npoll = '50ms'");
    let mut builder = sync(&site, &KEY);
    builder.arg("--watch");
    let watcher = Running::of(&site, builder);
    for uid in [700_002, 700_003] {
        let name = format!("u{uid}");
        let passwd = json!([{"Key": name, "Value": {"uid": uid, "gid": 800_000}}]);
        minio.put("nss/passwd.json", passwd.to_string());
        watcher.until("it arrives", || {
            site.getent(&["passwd", &name]).status.success()
        });
    }
    assert!(!watcher.output().contains("cannot watch"));
}

#[test]
fn credentials_come_from_the_configuration_or_the_shared_file_and_are_never_guessed() {
    let minio = Minio::start();
    let site = site(&minio);
    sync(&site, &[])
        .run()
        .exits(2)
        .complains("instance_credentials = true");

    let profile = format!(
        "[other]\naws_access_key_id = x\n[hpc]\naws_access_key_id = {KEY_ID}\naws_secret_access_key={SECRET}\n"
    );
    sync(
        site.write(".aws/credentials", profile),
        &[("AWS_PROFILE", "hpc")],
    )
    .run()
    .succeeds();

    site.configure(&format!(
        "[source]\naccess_key_id = '{KEY_ID}'\nsecret_access_key_file = 'secret'"
    ));
    sync(site.write("secret", format!("{SECRET}\n")), &[])
        .run()
        .succeeds();
}

#[test]
fn a_wrong_key_or_a_missing_or_broken_object_keeps_the_cache() {
    let minio = Minio::start();
    let site = site(&minio);
    sync(&site, &KEY).run().succeeds();
    let failing = |variables: &[(&str, &str)]| {
        let outcome = site
            .unchanged_by(|site| sync(site, variables).run())
            .exits(1);
        outcome.never_shows(SECRET).never_shows("Signature=")
    };
    failing(&[KEY[0], ("AWS_SECRET_ACCESS_KEY", "wrong")])
        .complains("403")
        .complains("AWS_ACCESS_KEY_ID");
    site.configure("source.shadow_object = 'shadow'");
    failing(&KEY).complains("404");
    minio.put("shadow", "\"$6$hash\"");
    failing(&KEY)
        .complains("s3://identities/shadow cannot be read")
        .never_shows("$6$");
}

#[test]
fn a_bucket_in_the_host_name_is_signed_for() {
    let minio = Minio::start();
    let (site, url) = (site(&minio), minio.url());
    // As its own proxy, MinIO is reached without a lookup of the name.
    site.configure(&format!(
        "[source]\naddressing_style = 'virtual'\nproxy = '{url}'\nendpoint = '{}'",
        url.replace("127.0.0.1", "localhost")
    ));
    sync(&site, &KEY).run().succeeds().says("2 users");
}
