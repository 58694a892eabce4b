//! A publisher and one node, and the oracle: what the node's own sshd and sudo let somebody do.

use std::fs;

use sup_tests::host::{Host, Layer};
use sup_tests::{Outcome, Publisher, Run, Site};

use super::people::{KEYS_EACH, LOGIN_GROUP, NAMES, Person, SUDO_GROUP};

const STATUS: [&str; 2] = ["status", "--json"];

pub struct Cluster {
    pub publisher: Publisher,
    pub node: Host,
    was_publisher_healthy: bool,
    /// For each person, their keys.
    keys: Vec<[String; KEYS_EACH]>,
}

impl Cluster {
    pub fn new(site: Site) -> Self {
        let (publisher, node) = (Publisher::new(site), Host::new(&Layer::LOGIN));
        let (login, sudo) = (LOGIN_GROUP.0, SUDO_GROUP.0);
        publisher.configure(&format!(
            "access = {{ login = ['{login}'], sudo = ['{sudo}'] }}\n"
        ));
        node.write(
            "/etc/sup/sup.toml",
            publisher.source("file:///run/www/", ""),
        );
        node.configure(
            "node = { homes = true, sudo = true, ssh_keys = true, ssh_keys_method = 'file' }",
        );
        let keys =
            NAMES.map(|name| std::array::from_fn(|key| node.key_of(&format!("{name}.{key}"))));
        let keys = keys.into();
        Self {
            publisher,
            node,
            was_publisher_healthy: false,
            keys,
        }
    }

    pub fn key(&self, person: &Person, key: usize) -> &str {
        &self.keys[NAMES.iter().position(|it| *it == person.name).unwrap()][key]
    }

    /// `serve` may publish at any time, so the publisher's health counts as it was before this.
    pub fn deliver(&mut self) {
        self.was_publisher_healthy = is_healthy(&self.publisher.builder(&STATUS).run());
        (self.node).write("/run/www/sup.snapshot", self.publisher.snapshot());
    }

    /// Whether `status` passes on both hosts.
    pub fn is_healthy(&self) -> bool {
        self.was_publisher_healthy && is_healthy(&self.node.builder(&STATUS))
    }

    pub fn can_log_in(&self, person: &Person, key: usize) -> bool {
        // A login takes long, and needs the key to be there.
        let file = self
            .node
            .path(&format!("{}/.ssh/authorized_keys", person.home()));
        if !fs::read_to_string(file).is_ok_and(|it| it.contains(self.key(person, key))) {
            return false;
        }
        let name = person.name;
        (self
            .node
            .sh(&format!("cp /run/keys/{name}.{key} /run/keys/{name}")))
        .succeeds();
        self.node.ssh(name, "true").status.success()
    }

    /// From a session that is already open.
    pub fn can_sudo(&self, person: &Person) -> bool {
        let uid = format!("--reuid={}", person.uid);
        (self
            .node
            .run("setpriv", &[&uid, "sudo", "-n", "true"])
            .status)
            .success()
    }
}

fn is_healthy(status: &Outcome) -> bool {
    assert_eq!(
        status.json()["healthy"],
        status.status.success(),
        "{status}"
    );
    status.status.success()
}
