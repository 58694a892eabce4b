//! Receipts through real nginx and MinIO, with the keys and the judgement of real OpenSSH.

use std::fs;

use sup_tests::minio::{BUCKET, KEY_ID, Minio, SECRET};
use sup_tests::{Nginx, Outcome, Run, Site, artifacts};

use crate::people::{run, with_users};
use crate::receipts::{collect, collecting, folder_url, node_to, receipt, states};

/// The first block of this language on a page of the manual.
fn block(page: &str, language: &str) -> String {
    let text = fs::read_to_string(artifacts::checkout().join("docs").join(page)).unwrap();
    let (_, rest) = text.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0.into()
}

#[track_caller]
fn sh(site: &Site, script: &str) -> Outcome {
    let mut shell = site.command("sh");
    shell.current_dir(site.path("")).args(["-ec", script]).run()
}

#[test]
fn nginx_takes_receipts_with_the_lines_of_the_guide_and_shows_them_to_nobody() {
    let publisher = collecting("");
    fs::create_dir(publisher.path("receipts")).unwrap();
    let lines = (block("guides/fleet.md", "nginx").replace("10.0.0.0/16", "127.0.0.1"))
        .replace("/srv/www", &publisher.path("").display().to_string());
    let nginx = Nginx::serve_with(&publisher.path("www"), &lines);
    let url = format!("{}receipts/", nginx.url());
    let node = node_to(&url, &publisher, "gpu-1.a", "");
    for users in [3, 4] {
        with_users(&publisher, users).sync().succeeds();
        node.sync().succeeds().has_no_complaint();
        assert_eq!(states(&publisher), "current gpu-1.a");
    }
    for request in [
        "gpu-1.a.receipt",
        "gpu-1.a.receipt -X DELETE",
        "a.html -X PUT -d a",
    ] {
        sh(
            &node,
            &format!("curl -sS --fail --noproxy '*' {url}{request}"),
        )
        .exits(22);
    }
}

#[test]
fn nginx_serves_the_receipts_of_the_nodes_that_are_named() {
    let publisher = collecting("");
    let nginx = Nginx::serve(&publisher.path("receipts"));
    let settings = format!("receipts_url = '{}'\nnodes = ['n[1-3]']", nginx.url());
    publisher.publish_to(&publisher.url(), &settings);
    let node = node_to(&folder_url(&publisher), &publisher, "n1", "");
    node.sync().succeeds();
    publisher.write("receipts/n2.receipt", [b'x'; 20_000]);
    assert_eq!(
        states(&publisher),
        "current n1; never_answered n3; untrusted n2"
    );

    publisher.publish_to(&publisher.url(), &settings.replace("n[1-3]", "n1"));
    with_users(&publisher, 4).sync().succeeds();
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| run(&publisher, "fleet --wait 2m").succeeds());
        nginx.replies(4);
        node.sync().succeeds();
        waiting.join().unwrap();
    });
}

#[test]
fn minio_takes_and_lists_receipts() {
    let (minio, publisher) = (Minio::start(), collecting(""));
    let url = format!("s3://{BUCKET}/east/receipts");
    let endpoint = minio.url();
    let keys = format!(
        "endpoint = '{endpoint}'\naccess_key_id = '{KEY_ID}'\nsecret_access_key_file = 'secret'"
    );
    let settings = format!("receipts_url = '{url}/'\n{keys}");
    publisher
        .publish_to(&publisher.url(), &settings)
        .write("secret", SECRET);
    run(&publisher, "fleet")
        .exits(1)
        .complains("no node has written");
    let nodes = ["n1", "n2"].map(|it| node_to(&url, &publisher, it, &keys));
    nodes[0]
        .write("secret", "wrong")
        .sync()
        .succeeds()
        .complains("403");
    for node in &nodes {
        node.write("secret", SECRET)
            .sync()
            .succeeds()
            .has_no_complaint();
    }
    // They fill the first page of the listing.
    let fill = format!(
        "curl -sS --fail --noproxy '*' --aws-sigv4 aws:amz:us-east-1:s3 -u {KEY_ID}:{SECRET} -X PUT -d '' \
         -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' '{endpoint}/{BUCKET}/east/receipts/a[1-1000]'"
    );
    sh(&publisher, &fill).succeeds();
    minio
        .put("east/receipts/old/n3.receipt", "")
        .put("east/receipts2/n4.receipt", "");
    assert_eq!(states(&publisher), "current n[1-2]");
    run(&publisher, "lock u1").succeeds();
    nodes[1].sync().succeeds();
    assert_eq!(states(&publisher), "current n2; lagging n1");
}

#[test]
fn ssh_keygen_makes_the_keys_verifies_the_receipts_and_hashes_the_names() {
    let publisher = collecting("known_hosts_file = 'known_hosts'");
    let node = node_to(&folder_url(&publisher), &publisher, "gpu001", "");
    let make = |kind: &str| {
        sh(
            &node,
            &format!("rm -f host-key*; ssh-keygen -q -N '' -f host-key -t {kind}"),
        )
        .succeeds();
        node.sync().succeeds()
    };
    make("rsa -b 1024").complains("neither an Ed25519 nor an ECDSA");
    make("ed25519 -N secret").complains("passphrase");
    for kind in ["ecdsa -b 256", "ecdsa -b 384", "ecdsa -b 521", "ed25519"] {
        make(kind).has_no_complaint();
        let key = fs::read_to_string(node.path("host-key.pub")).unwrap();
        publisher.write("known_hosts", format!("gpu001 {key}"));
        publisher.write("gpu001.receipt", receipt(&publisher, "gpu001"));
        sh(&publisher, &block("development/receipt-format.md", "sh")).succeeds();
        let json = run(&publisher, "fleet --json").succeeds().json();
        sh(&node, "ssh-keygen -lf host-key").says(json["nodes"][0]["key"].as_str().unwrap());
        assert_eq!(json["taken_on_trust"], "");
    }

    sh(
        &publisher,
        "sed -i s/^gpu001/gpu001.example.org/ known_hosts; ssh-keygen -Hf known_hosts",
    )
    .succeeds();
    run(&publisher, "fleet").exits(1).says("known_hosts_domain");
    collect(
        &publisher,
        "known_hosts_file = 'known_hosts'\nknown_hosts_domain = 'example.org'",
    );
    assert_eq!(states(&publisher), "current gpu001");

    let key = node.path("host-key").display().to_string();
    let elsewhere = format!(
        "head -n 1 gpu001.receipt >line; ssh-keygen -Y sign -n file -f {key} line
         cat line line.sig >receipts/gpu001.receipt"
    );
    sh(&publisher, &elsewhere).succeeds();
    assert_eq!(states(&publisher), "untrusted gpu001");
}

#[test]
fn a_host_certificate_counts_only_from_its_authority_for_its_names_and_in_its_time() {
    let publisher = collecting("known_hosts_file = 'known_hosts'");
    let node = node_to(&folder_url(&publisher), &publisher, "n1", "");
    let make = "rm host-key; make() { ssh-keygen -q -N '' -f \"$@\"; }
        make host-key -t ed25519; make rsa -t rsa -b 2048; make ecdsa -t ecdsa; make rogue -t ed25519";
    sh(&node, make).succeeds();
    let public = |name| fs::read_to_string(node.path(&format!("{name}.pub"))).unwrap();
    let lines = ["rsa", "ecdsa"].map(|it| format!("@cert-authority *.example.org {}", public(it)));
    publisher.write("known_hosts", lines.concat());
    for (options, state) in [
        ("-s rogue -h -n n1.example.org", "untrusted"),
        ("-s rsa -h -n n2.example.org", "untrusted"),
        ("-s rsa -h -n n1.example.net", "untrusted"),
        ("-s rsa -h", "untrusted"),
        ("-s rsa -n n1.example.org -O clear", "untrusted"),
        ("-s rsa -h -n n1.example.org -V -2d:-1d", "untrusted"),
        ("-s ecdsa -h -n n1.example.org -V -1d:+1d", "current"),
        ("-s rsa -h -n n1.example.org,n1", "current"),
    ] {
        sh(
            &node,
            &format!("ssh-keygen -q -I id {options} host-key.pub"),
        )
        .succeeds();
        node.sync().succeeds();
        assert_eq!(states(&publisher), format!("{state} n1"), "{options}");
    }
    for revoked in ["rsa", "host-key", "host-key-cert"] {
        publisher.write(
            "known_hosts",
            format!("{}@revoked * {}", lines[0], public(revoked)),
        );
        run(&publisher, "fleet").exits(1).says("has revoked");
    }
}
