//! Snapshots through real nginx and MinIO, and onto a host with real sshd and sudo.

mod deltas;
mod lost_replies;
mod receipts;
mod roles;

use std::fs::File;
use std::io::{Read, Write};
use std::time::SystemTime;

use sup_tests::host::{Host, Layer};
use sup_tests::loopback::{Server, wait_until};
use sup_tests::minio::{BUCKET, KEY_ID, Minio, SECRET};
use sup_tests::{Nginx, Run, artifacts};

use crate::people::{count_users, publisher, with_users};
use crate::wrong_clock::{YEAR, run_at};

#[test]
fn nginx_sends_no_body_for_an_unchanged_poll_and_misses_no_quick_change() {
    let publisher = publisher(2);
    publisher.sync().succeeds();
    let nginx = Nginx::serve(&publisher.path("www"));
    let node = publisher.node_at(&nginx.url(), "");
    node.sync().succeeds();
    node.sync().succeeds();
    node.configure("access.others = 'park'").sync().succeeds();
    let replies = nginx.replies(6);
    assert_eq!(replies[0], (200, publisher.snapshot().len()));
    assert_eq!(replies[2..], [(304, 0); 4]);

    // Each has the same size as the last, and comes within the same second.
    for cluster in ["a", "b", "c", "d"] {
        let setting = format!("cluster = '{cluster}'");
        publisher
            .publish_to(&publisher.url(), &setting)
            .sync()
            .succeeds();
        node.configure(&format!("source.{setting}"))
            .sync()
            .succeeds();
    }
    node.configure("source.max_reply_size = 100");
    with_users(&publisher, 3).sync().succeeds();
    node.failing_sync().complains("larger than 100 B");
}

#[test]
fn nginx_on_a_mirror_hides_no_snapshot_with_the_second_and_the_size_of_the_last() {
    let publisher = publisher(50);
    let [first, second] = [(); 2].map(|()| {
        run_at(&publisher, 0, "sync --force").succeeds();
        publisher.snapshot()
    });
    assert_eq!(first.len(), second.len());
    publisher.write("mirror/sup.snapshot", "");
    let nginx = Nginx::serve(&publisher.path("mirror"));
    let copy = |snapshot: &[u8], time| {
        publisher.write("mirror/sup.snapshot", snapshot);
        let file = File::open(publisher.path("mirror/sup.snapshot"));
        file.unwrap().set_modified(time).unwrap();
    };
    let (mut node, mut time) = (publisher.node(), SystemTime::now());
    wait_until("a node has polled within a second of the copy", || {
        (node, time) = (publisher.node_at(&nginx.url(), ""), SystemTime::now());
        copy(&first, time);
        node.sync().succeeds();
        time.elapsed().unwrap().as_secs() == 0
    });
    copy(&second, time);
    node.sync().succeeds();
    assert_eq!(node.files()["var/state/snapshot"].bytes, second);
}

#[test]
fn nginx_sends_only_the_header_while_its_date_is_in_the_future() {
    let publisher = publisher(50);
    run_at(&publisher, YEAR, "sync").succeeds();
    let nginx = Nginx::serve_with(
        &publisher.path("www"),
        "etag off; if_modified_since before;",
    );
    let node = publisher.node_at(&nginx.url(), "");
    node.sync().succeeds();
    node.sync().succeeds();
    assert_eq!(nginx.replies(3)[2], (206, 512));
    with_users(&publisher, 49).sync().succeeds();
    publisher.offer_only(publisher.snapshot());
    let file = File::open(publisher.file()).unwrap();
    file.set_modified(SystemTime::now()).unwrap();
    node.sync().succeeds().says("- user u49");
}

#[test]
fn max_age_shuts_out_the_keys_that_sshd_asks_for_and_not_key_files() {
    let publisher = publisher(2);
    for (method, status) in [("command", 255), ("file", 0)] {
        let host = Host::new(&Layer::LOGIN);
        publisher.map("sshkey", format!("u0:{}\n", host.key_of("u0")));
        run_at(&publisher, -7200, "sync --force").succeeds();
        host.write("/run/sup.snapshot", publisher.snapshot());
        host.write("/etc/sup/sup.toml", publisher.source("file:///run/", ""));
        let switches =
            format!("node = {{ homes = true, ssh_keys = true, ssh_keys_method = '{method}' }}");
        host.configure(&switches).builder(&["setup"]).succeeds();
        host.sync().succeeds();
        let mut session = host.start_sshd().session("u0");
        assert_eq!(session.status_of("true"), Some(0));

        host.configure(&format!("source.max_age = '1h'\n{switches}"));
        host.sync().succeeds();
        host.ssh("u0", "true").exits(status);
        host.builder(&["status"]).exits(1).complains("max_age");
        assert_eq!(session.status_of("true"), Some(0));
    }
}

#[test]
fn a_download_that_is_cut_is_refused_whether_or_not_its_length_was_announced() {
    let publisher = publisher(50);
    publisher.sync().succeeds();
    let node = publisher.node();
    node.sync().succeeds();
    with_users(&publisher, 51).sync().succeeds();
    for length in [
        format!("Content-Length: {}\r\n", publisher.snapshot().len()),
        String::new(),
    ] {
        let start = publisher.snapshot()[..900].to_vec();
        let server = Server::start(move |mut client| {
            assert!(client.read(&mut [0; 4096]).unwrap() > 0);
            client
                .write_all(
                    &[
                        format!("HTTP/1.1 200 OK\r\n{length}\r\n").as_bytes(),
                        &start,
                    ]
                    .concat(),
                )
                .unwrap();
        });
        node.configure(&format!("source.url = 'http://{}/'", server.address()));
        node.failing_sync().complains("cut short");
    }
}

#[test]
fn a_bucket_carries_it_and_keeps_a_second_publisher_out() {
    let (minio, first, second) = (Minio::start(), publisher(2), publisher(3));
    let url = format!("s3://{BUCKET}/east/people");
    let endpoint = format!("endpoint = '{}'\n", minio.url());
    let keys = format!("{endpoint}access_key_id = '{KEY_ID}'\nsecret_access_key_file = 'secret'");
    first.write("secret", "wrong");
    first
        .publish_to(&url, &keys)
        .sync()
        .exits(4)
        .complains("403 Forbidden");
    first
        .write("secret", SECRET)
        .sync()
        .succeeds()
        .says("> snapshot: write s3://");
    first.sync().succeeds().never_shows("> snapshot");

    let node = first.node_at(&url, &endpoint);
    let sync = || {
        let variables = [
            ("AWS_ACCESS_KEY_ID", KEY_ID),
            ("AWS_SECRET_ACCESS_KEY", SECRET),
        ];
        node.builder(&["sync"]).envs(variables).run().succeeds()
    };
    sync();
    node.configure("source.max_reply_size = 1");
    sync().says("No change");
    node.configure("");
    with_users(&first, 4).sync().succeeds();
    sync();
    assert_eq!(count_users(&node), 4);

    second.write("secret", SECRET);
    second
        .publish_to(&url, &keys)
        .sync()
        .exits(4)
        .complains("did not write");
    // Both start from the same object, so one of them must lose.
    for round in 0..5 {
        let mut runs = [&first, &second].map(|it| {
            with_users(it, 5 + round);
            it.builder(&["-q", "sync", "--force"]).spawn().unwrap()
        });
        assert!(
            runs.iter_mut()
                .filter_map(|run| run.wait().unwrap().success().then_some(()))
                .count()
                > 0
        );
        let content = [&first, &second].map(|it| it.sync().status.success());
        assert!(content[0] != content[1], "{content:?}");
    }
}

#[test]
fn a_host_that_was_set_up_follows_the_clusters_switches_and_its_revocations() {
    let (publisher, host) = (publisher(3), Host::new(&Layer::LOGIN));
    publisher.map(
        "sshkey",
        format!("u0:{}\nu2:{}\n", host.key_of("u0"), host.key_of("u2")),
    );
    let publish = |node: &str| {
        publisher.configure(&format!(
            "access = {{ login = ['all'], sudo = ['core'] }}\n[node]\n{node}"
        ));
        // `end_processes` applies on the publisher too, which must not see the host's.
        let mut apart = publisher.command("unshare");
        apart.args(["--pid", "--fork", "--mount-proc"]);
        apart.arg(artifacts::builder()).arg("-c");
        let sync = apart.arg(publisher.path("sup.toml")).arg("sync");
        sync.run().succeeds();
        host.write("/run/sup.snapshot", publisher.snapshot());
    };
    host.write("/etc/sup/sup.toml", publisher.source("file:///run/", ""));
    let before = host.files("/etc");
    publish("ssh_keys = true");
    host.builder(&["setup"]).succeeds().has_no_complaint();
    host.start_sshd().ssh("u0", "sudo -n true").exits(1);

    let all = "ssh_keys = true\nhomes = true\nsudo = true\nend_processes = true";
    publish(all);
    host.sync()
        .succeeds()
        .has_no_complaint()
        .says("> node: write /etc/sudoers.d/sup");
    host.ssh("u0", "sudo -n true && pwd").prints("/home/u0\n");
    host.configure("node.sudo = false").sync().succeeds();
    host.ssh("u0", "sudo -n true").exits(1);
    host.builder(&["doctor"]).succeeds().never_shows("warning");

    let mut session = host.session("u2");
    publisher.map(
        "passwd",
        "u0:x:61000:62000::/:/bin/sh\nu2:x:bad:62000::/:/bin/sh\n",
    );
    publish(all);
    let sync = host.sync().succeeds().says("access login -> parked");
    sync.complains("the processes of u2 stay");
    assert_eq!(session.status_of("true"), Some(0));
    with_users(&publisher, 2);
    publish(all);
    host.sync().succeeds();
    wait_until("the session has ended", || {
        session.status_of("true").is_none()
    });

    host.builder(&["teardown"]).succeeds();
    host.sync().succeeds().complains("not set up");
    host.files("/etc").assert_same(&before);
}
