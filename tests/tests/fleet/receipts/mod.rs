//! Receipts, and `fleet`.

mod forging;
mod sending;
mod summing_up;

use std::fs;

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use sup_tests::{Publisher, Site};

use crate::people::{publisher, run};

pub fn folder_url(publisher: &Publisher) -> String {
    format!("file://{}/", publisher.path("receipts").display())
}

/// It has synced, and reads the receipts in its folder `receipts`.
pub fn collecting(settings: &str) -> Publisher {
    let publisher = publisher(3);
    collect(&publisher, settings).sync().succeeds();
    publisher
}

pub fn collect<'a>(publisher: &'a Publisher, settings: &str) -> &'a Publisher {
    let settings = format!("receipts_url = '{}'\n{settings}", folder_url(publisher));
    publisher.publish_to(&publisher.url(), &settings)
}

/// With a new key in `host-key`. It has not synced.
pub fn node_to(url: &str, publisher: &Publisher, name: &str, settings: &str) -> Site {
    let own =
        format!("receipts_url = '{url}'\nnode_name = '{name}'\nreceipt_key_file = 'host-key'");
    let node = publisher.node_at(&publisher.url(), &format!("{own}\n{settings}"));
    node.write("host-key", private_key());
    node
}

/// It has synced.
pub fn node(publisher: &Publisher, name: &str) -> Site {
    let node = node_to(&folder_url(publisher), publisher, name, "");
    node.sync().succeeds().has_no_complaint();
    node
}

pub fn receipt(publisher: &Publisher, name: &str) -> String {
    fs::read_to_string(publisher.path(&format!("receipts/{name}.receipt"))).unwrap()
}

/// Such as `current a[1-2]; lagging b`. The exit status must agree.
#[track_caller]
pub fn states(publisher: &Publisher) -> String {
    let outcome = run(publisher, "fleet --json");
    let json = outcome.json();
    outcome.exits(i32::from(json["up_to_date"] != Value::Bool(true)));
    let mut lists = Vec::from_iter(json["hostlists"].as_object().unwrap());
    lists.retain(|it| it.1 != "");
    lists.sort_by_key(|it| it.0);
    let line = |(state, nodes): &(_, &Value)| format!("{state} {}", nodes.as_str().unwrap());
    Vec::from_iter(lists.iter().map(line)).join("; ")
}

/// As OpenSSH's PROTOCOL.key has it, so that these tests need no ssh-keygen.
fn private_key() -> String {
    let mut seed = [0; 32];
    aws_lc_rs::rand::fill(&mut seed).unwrap();
    let pair = Ed25519KeyPair::from_seed_unchecked(&seed).unwrap();
    let point = pair.public_key().as_ref();
    let string = |it: &[u8]| [&u32::try_from(it.len()).unwrap().to_be_bytes(), it].concat();
    let public = [string(b"ssh-ed25519"), string(point)].concat();
    let secret = string(&[&seed, point].concat());
    let private = [
        &[0; 8],
        &public[..],
        &secret,
        &string(b""),
        &[1, 2, 3, 4, 5],
    ]
    .concat();
    let header = [string(b"none"), string(b"none"), string(b"")].concat();
    let keys = [vec![0, 0, 0, 1], string(&public), string(&private)].concat();
    let text = BASE64_STANDARD.encode([&b"openssh-key-v1\0"[..], &header, &keys].concat());
    let lines = Vec::from_iter(text.as_bytes().chunks(70).map(String::from_utf8_lossy));
    let label = "OPENSSH PRIVATE KEY-----";
    format!(
        "-----BEGIN {label}\n{}\n-----END {label}\n",
        lines.join("\n")
    )
}
