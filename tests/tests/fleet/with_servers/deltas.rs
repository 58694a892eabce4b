//! Heads and deltas through real nginx and MinIO, from cron and under `--watch`.

use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread;

use sup_tests::loopback::Server;
use sup_tests::minio::{BUCKET, KEY_ID, Minio, SECRET};
use sup_tests::{Nginx, Running, Site};

use crate::people::{count_users, publisher, with_users};

/// A relay that counts what passes it, both ways.
struct Meter {
    relay: Server,
    bytes: Arc<AtomicUsize>,
    connections: Arc<AtomicUsize>,
}

impl Meter {
    fn before(nginx: &Nginx) -> Self {
        let address = nginx.url()["http://".len()..].replace('/', "");
        let [bytes, connections] = [(); 2].map(|()| Arc::new(AtomicUsize::new(0)));
        let (passed, opened) = (bytes.clone(), connections.clone());
        let relay = Server::start(move |client| {
            opened.fetch_add(1, SeqCst);
            let server = TcpStream::connect(&address).unwrap();
            let back = (server.try_clone().unwrap(), client.try_clone().unwrap());
            for (mut from, mut to) in [(client, server), back] {
                let (passed, mut buffer) = (passed.clone(), [0; 4096]);
                thread::spawn(move || {
                    while let Ok(length @ 1..) = from.read(&mut buffer) {
                        passed.fetch_add(length, SeqCst);
                        let _ = to.write_all(&buffer[..length]);
                    }
                    to.shutdown(Shutdown::Both)
                });
            }
        });
        Self {
            relay,
            bytes,
            connections,
        }
    }

    fn url(&self) -> String {
        format!("http://{}/", self.relay.address())
    }

    fn take_bytes(&self) -> usize {
        self.bytes.swap(0, SeqCst)
    }
}

fn wait_for_users(watch: &Running, node: &Site, count: u32) {
    watch.until("the node has the change", || {
        node.cache().exists() && count_users(node) == count as usize
    });
}

#[test]
fn a_join_or_a_leaver_costs_a_node_under_4_kb_and_a_watch_keeps_its_connection() {
    let publisher = publisher(500);
    publisher.sync().succeeds();
    assert!(publisher.snapshot().len() > 16_000);
    let nginx = Nginx::serve(&publisher.path("www"));
    let meter = Meter::before(&nginx);
    let node = publisher.node_at(&meter.url(), "poll = '50ms'");
    node.sync().succeeds();
    for count in [501, 500] {
        meter.take_bytes();
        with_users(&publisher, count).sync().succeeds();
        node.sync().succeeds().has_no_complaint();
        assert_eq!(count_users(&node), count as usize);
        assert!(meter.take_bytes() < 4000);
    }

    meter.connections.store(0, SeqCst);
    let watch = Running::start(&node, "sync --watch");
    for count in [501, 502] {
        with_users(&publisher, count).sync().succeeds();
        wait_for_users(&watch, &node, count);
    }
    let copy = fs::read(node.path("var/state/snapshot")).unwrap();
    assert!(copy != publisher.snapshot(), "it came whole");
    // nginx closes each after 1,000 requests, which a very slow run may reach.
    assert!(meter.connections.load(SeqCst) <= 1 + meter.take_bytes() / 100_000);
}

#[test]
fn a_watch_follows_the_snapshot_where_the_head_is_refused_a_page_or_left_behind() {
    let publisher = publisher(2);
    publisher.sync().succeeds();
    let left = publisher.path("left");
    fs::copy(publisher.head(), &left).unwrap();
    let heads = [
        "return 403",
        "return 500",
        "return 200 '<html>$request_id</html>'",
        &format!("alias {}", left.display()),
    ];
    let places = heads.iter().enumerate().map(|(number, head)| {
        let www = publisher.path("www").display().to_string();
        format!(
            "location /{number}/ {{ alias {www}/; }} \
             location = /{number}/sup.snapshot.head {{ {head}; }}"
        )
    });
    let nginx = Nginx::serve_with(&publisher.path("www"), &String::from_iter(places));
    let nodes =
        [0, 1, 2, 3].map(|it| publisher.node_at(&format!("{}{it}/", nginx.url()), "poll = '50ms'"));
    let watches = nodes
        .each_ref()
        .map(|it| Running::start(it, "sync --watch"));
    for count in 2..5 {
        with_users(&publisher, count).sync().succeeds();
        for (watch, node) in watches.iter().zip(&nodes) {
            wait_for_users(watch, node, count);
        }
    }
    for watch in watches {
        assert!(!watch.output().contains("warning"), "{}", watch.output());
    }
}

#[test]
fn a_watch_takes_deltas_from_a_bucket() {
    let (minio, publisher) = (Minio::start(), publisher(2));
    let url = format!("s3://{BUCKET}/east/people");
    let keys = format!(
        "endpoint = '{}'\naccess_key_id = '{KEY_ID}'\nsecret_access_key_file = 'secret'\n",
        minio.url()
    );
    let node = publisher.node_at(&url, &format!("{keys}poll = '50ms'"));
    for site in [&publisher, &node] {
        site.write("secret", SECRET);
    }
    publisher.publish_to(&url, &keys).sync().succeeds();
    let watch = Running::start(&node, "sync --watch");
    for count in 2..5 {
        (with_users(&publisher, count).sync().succeeds()).has_no_complaint();
        wait_for_users(&watch, &node, count);
    }
    // Only a copy that was made from deltas has its text unpacked.
    let copy = || fs::read(node.path("var/state/snapshot")).unwrap();
    watch.until("it has kept its copy", || {
        String::from_utf8_lossy(&copy()).contains("User 3\u{8}/home/u3")
    });
    publisher.sync().succeeds().never_shows("> snapshot");
}
