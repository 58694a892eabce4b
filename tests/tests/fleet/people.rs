//! The directory that the snapshot tests publish.

use std::fs;

use sup_tests::{Outcome, Publisher, Run, Site, ssh_key};

/// `u0` and on, each with a key. The first two are in `core`, and all in `all`.
pub fn with_users(site: &Site, count: u32) -> &Site {
    let line = |n| format!("u{n}:x:{}:62000:User {n}:/home/u{n}:/bin/sh\n", 61000 + n);
    let all = Vec::from_iter((0..count).map(|n| format!("u{n}"))).join(",");
    site.map("passwd", String::from_iter((0..count).map(line)))
        .map(
            "sshkey",
            String::from_iter((0..count).map(|n| format!("u{n}:{}\n", ssh_key(n.into())))),
        )
        .map("group", format!("all:x:62001:{all}\ncore:x:62002:u0,u1\n"))
}

pub fn publisher(users: u32) -> Publisher {
    let publisher = Publisher::new(Site::new());
    with_users(&publisher, users);
    publisher
}

/// With a node. Both have synced.
pub fn fleet(users: u32) -> (Publisher, Site) {
    let publisher = publisher(users);
    publisher.sync().succeeds();
    let node = publisher.node();
    node.sync().succeeds();
    (publisher, node)
}

#[track_caller]
pub fn count_users(node: &Site) -> usize {
    node.getent(&["passwd"]).succeeds().stdout.lines().count()
}

#[track_caller]
pub fn run(site: &Site, command: &str) -> Outcome {
    site.builder(&Vec::from_iter(command.split(' '))).run()
}

/// By the key that sshd would get.
#[track_caller]
pub fn is_in(site: &Site, name: &str) -> bool {
    !run(site, &format!("keys {name}")).stdout.is_empty()
}

/// Puts a file in the place of a folder, until what is returned is called.
pub fn take_down(site: &Site, folder: &str) -> impl FnOnce() + use<> {
    let (up, away) = (site.path(folder), site.path(&format!("{folder}-away")));
    fs::rename(&up, &away).unwrap();
    site.write(folder, "no folder");
    || {
        fs::remove_file(&up).unwrap();
        fs::rename(away, up).unwrap();
    }
}
