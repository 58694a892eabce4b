//! Snapshots that are small and properly signed, but unpack to a great deal.

use std::fs;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use base64::prelude::{BASE64_STANDARD, Engine};
use sup_tests::{Publisher, Site};

use super::{ANN, Capped, MIB, write_sparse};

const RAISE: &str = "raise [source] max_records";

fn synced_pair() -> (Publisher, Site) {
    let publisher = Publisher::new(Site::new());
    publisher.map("passwd", ANN).sync().succeeds();
    let node = publisher.node();
    node.capped_sync().succeeds();
    (publisher, node)
}

/// A zstd frame (RFC 8878) of `start` and then `zeros`, which says that it holds `claimed` bytes.
fn frame(start: &[u8], zeros: usize, claimed: usize) -> Vec<u8> {
    const BLOCK: usize = 128 << 10;
    let (raw, repeated, last) = (0, 2, 1);
    let block = |size: usize, flags: usize, bytes: &[u8]| {
        [&(size << 3 | flags).to_le_bytes()[..3], bytes].concat()
    };
    let mut frame = [
        &b"\x28\xb5\x2f\xfd\xc0\x38"[..],
        &(claimed as u64).to_le_bytes(),
    ]
    .concat();
    frame.extend(block(start.len(), raw, start));
    for done in (0..zeros).step_by(BLOCK) {
        frame.extend(block(BLOCK.min(zeros - done), repeated, &[0]));
    }
    frame.extend(block(0, raw | last, &[]));
    frame
}

/// After `before`, a list or string of `length`, and so many `zeros`.
fn listing(before: &[u8], length: u64, zeros: usize) -> Vec<u8> {
    let start = [before, &[253], &length.to_le_bytes()].concat();
    frame(&start, zeros, start.len() + zeros)
}

/// Puts `body` in place of the publisher's, with a later serial.
fn sign(publisher: &Publisher, body: &[u8]) {
    let pem = fs::read_to_string(publisher.path("signing-key")).unwrap();
    let der = BASE64_STANDARD.decode(pem.lines().nth(1).unwrap()).unwrap();
    let (key, old) = (
        Ed25519KeyPair::from_pkcs8(&der).unwrap(),
        publisher.snapshot(),
    );
    let serial = u64::from_le_bytes(old[12..20].try_into().unwrap()) + 1;
    let header = [
        &old[..12],
        &serial.to_le_bytes(),
        &old[20..28],
        &(body.len() as u64).to_le_bytes(),
        digest(&SHA256, body).as_ref(),
        key.public_key().as_ref(),
        &old[100..=100 + usize::from(old[100])],
    ]
    .concat();
    fs::write(
        publisher.file(),
        [&header, key.sign(&header).as_ref(), body].concat(),
    )
    .unwrap();
}

#[test]
fn every_list_is_counted_before_it_is_built() {
    let (publisher, node) = synced_pair();
    let (records, items) = (
        "more than 2000000 records",
        "more than 20000000 members and keys",
    );
    // Each zero stands for a field that is empty, and each one for a list of one.
    for (before, cause) in [
        (&[0][..], records),
        (&[0; 2], items),
        (&[0; 3], records),
        (&[0, 0, 0, 1, 0, 0, 0], items),
        (&[0, 0, 0, 1, 0, 0, 0, 0], items),
        (&[0; 4], records),
        (&[0, 0, 0, 0, 1, 0], items),
        (&[0, 0, 0, 0, 1, 0, 0], items),
        (&[0; 5], records),
        (&[0; 6], records),
        (&[0; 7], records),
        (&[0; 8], records),
        (&[0; 9], records),
    ] {
        sign(&publisher, &listing(before, 20_000_001, 64 * MIB));
        node.refuses(cause, RAISE);
    }
    sign(&publisher, &listing(&[0], u64::MAX, 0));
    node.refuses(records, RAISE);
    sign(&publisher, &listing(&[0], 2_000_000, 0));
    node.refuses("cannot be read", "Check the publisher");
    sign(&publisher, &listing(&[], 2 << 20, 3 * MIB));
    node.refuses("defaults are longer than 1 MiB", "Check the publisher");
}

#[test]
fn a_snapshot_has_a_size_packed_and_unpacked() {
    let (publisher, node) = synced_pair();
    for (zeros, claimed, cause) in [
        (1024 * MIB + 1, 1024 * MIB + 1, "at most 1 GiB"),
        // It is within the limit, and beyond the cap.
        (0, 1024 * MIB, "cannot be unpacked"),
        (1024 * MIB, MIB, "cannot be unpacked"),
    ] {
        sign(&publisher, &frame(&[], zeros, claimed));
        node.refuses(cause, "Check the publisher");
    }
    sign(&publisher, &frame(&[], 4097, 4097));
    node.configure("source.max_records = 1")
        .refuses("more than 4096 bytes in all", RAISE);
    write_sparse(&publisher, "www/sup.snapshot", 256 * MIB + 1);
    node.refuses("larger than 256 MiB", "raise [source] max_reply_size");
}

#[test]
fn a_node_takes_as_many_users_as_max_records() {
    let (publisher, node) = synced_pair();
    publisher
        .map("passwd", format!("{ANN}bo:x:70002:70002:::\n"))
        .sync()
        .succeeds();
    node.configure("source.max_records = 1")
        .refuses("more than 1 records", RAISE);
    node.configure("source.max_records = 2")
        .capped_sync()
        .succeeds()
        .says("2 users");
}
