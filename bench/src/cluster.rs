//! A publisher, nginx and nodes on one machine, with receipts.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::thread::sleep;
use std::time::Duration;

use sup_tests::loopback::wait_until;
use sup_tests::{Nginx, Publisher, Run, Running, Site};

/// A node's default.
pub const POLL: Duration = Duration::from_secs(1);
pub const HEAD: &str = "sup.snapshot.head";
pub const TAKE_RECEIPTS: &str =
    "location /receipts/ { dav_methods PUT; client_max_body_size 16k; }";

/// A publisher that expects receipts from so many nodes.
pub fn publisher(site: Site, nodes: usize) -> Publisher {
    let publisher = Publisher::new(site);
    fs::create_dir_all(publisher.path("www/receipts")).unwrap();
    let url = publisher.url();
    let settings = format!("receipts_url = '{url}receipts/'\nnodes = ['n[00001-{nodes:05}]']");
    publisher.publish_to(&url, &settings);
    publisher
}

pub fn node_name(number: usize) -> String {
    format!("n{number:05}")
}

/// A node that follows what is at `url`, and leaves its receipts there.
pub fn node(publisher: &Publisher, url: &str, number: usize) -> Site {
    let name = node_name(number);
    let settings = format!(
        "receipts_url = '{url}receipts/'\nnode_name = '{name}'\nreceipt_key_file = 'host-key'"
    );
    let node = publisher.node_at(url, &settings);
    let mut keygen = Command::new("ssh-keygen");
    keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]);
    keygen.arg(node.path("host-key")).run().succeeds();
    node
}

/// All of them run `sync --watch`.
pub struct Cluster {
    /// The nodes' and then the publisher's. They end before their folders go.
    watchers: Vec<Running>,
    pub nginx: Nginx,
    pub nodes: Vec<Site>,
    pub publisher: Publisher,
}

impl Cluster {
    /// Returns once every node has the directory.
    pub fn start(source: Site, count: usize) -> Self {
        let publisher = publisher(source, count);
        publisher.sync().succeeds();
        let nginx = Nginx::serve_many(&publisher.path("www"), TAKE_RECEIPTS, 512 + 2 * count);
        let nodes = Vec::from_iter((1..=count).map(|it| node(&publisher, &nginx.url(), it)));
        let sites = nodes.iter().chain([&*publisher]);
        let watchers = sites.map(|site| Running::start(site, "sync --watch"));
        let cluster = Self {
            watchers: watchers.collect(),
            nginx,
            nodes,
            publisher,
        };
        cluster.await_receipts();
        cluster
    }

    pub fn node_pids(&self) -> Vec<u32> {
        let watchers = self.watchers.iter().take(self.nodes.len());
        watchers.map(Running::id).collect()
    }

    pub fn head(&self) -> Vec<u8> {
        fs::read(self.publisher.path("www").join(HEAD)).unwrap()
    }

    /// Until then, `fleet` takes the change before for the newest.
    pub fn await_head_after(&self, old: &[u8]) {
        wait_until("there is a new head", || self.head() != old);
    }

    pub fn await_receipts(&self) {
        let mut fleet = self.publisher.builder(&["fleet", "--wait", "2m"]);
        fleet.run().succeeds();
    }
}

/// So that the next change falls at any point between two polls.
pub fn pause_at_random() {
    sleep(POLL.mul_f64(fastrand::f64()));
}

pub fn refuses(site: &Site, name: &str) -> bool {
    let entry = site.getent(&["passwd", name]).succeeds();
    entry.stdout.ends_with("/nologin\n")
}

/// It asks glibc only when a cache is new, so as to leave the cores to what is being timed.
pub struct Refusal<'a> {
    name: &'a str,
    /// With the time of the cache that last let the user in.
    waiting: Vec<(&'a Site, (i64, i64))>,
}

impl<'a> Refusal<'a> {
    pub fn expect(sites: &'a [Site], name: &'a str) -> Self {
        assert!(sites.iter().all(|site| !refuses(site, name)));
        let waiting = sites.iter().map(|site| (site, cache_time(site))).collect();
        Self { name, waiting }
    }

    /// Returns once the last site refuses.
    pub fn wait(mut self) {
        wait_until("every site refuses", || {
            self.waiting.retain_mut(|(site, seen)| {
                let now = cache_time(site);
                std::mem::replace(seen, now) == now || !refuses(site, self.name)
            });
            self.waiting.is_empty()
        });
    }
}

fn cache_time(site: &Site) -> (i64, i64) {
    let metadata = site.cache().metadata().unwrap();
    (metadata.ctime(), metadata.ctime_nsec())
}
