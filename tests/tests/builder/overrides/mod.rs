//! Locks, grants, and the disabled who pass a guard that refuses.

mod disabled;
mod grants;
mod locks;

use std::fs;

use sup_tests::{Outcome, Run, Site, ssh_key};

use crate::{group, users};

const HASH: &str = "$6$salt$0123456789abcdef";

/// `u0` to `u99`, each with a key. All but the last ten are in `lab`, and `u1` has a password.
fn campus(settings: &str) -> Site {
    let site = Site::new();
    let keys = (0..100).map(|n| format!("u{n}:{}\n", ssh_key(n)));
    site.map("passwd", users(0..100))
        .map("group", group("lab", 800_000, 0..90))
        .map("shadow", format!("u1:{HASH}:19000::::::\n"))
        .map("sshkey", String::from_iter(keys));
    site.configure(&format!("{settings}\nsource.password_hashes = true\n"));
    site.sync().succeeds();
    site
}

#[track_caller]
fn run(site: &Site, words: &str) -> Outcome {
    site.builder(&Vec::from_iter(words.split(' '))).run()
}

/// By the key that sshd would get, and the expiry that PAM would.
#[track_caller]
fn is_in(site: &Site, name: &str) -> bool {
    let has_key = !run(site, &format!("keys {name}"))
        .succeeds()
        .stdout
        .is_empty();
    let shadow = site.getent(&["shadow", name]).stdout;
    let expiry = shadow.split(':').nth(7);
    assert_eq!(has_key, expiry.is_some_and(|it| it != "1"), "{shadow}");
    has_key
}

/// Until what is returned is called.
fn take_source_down(site: &Site) -> impl FnOnce() {
    let (up, down) = (site.path("source"), site.path("away"));
    fs::rename(&up, &down).unwrap();
    || fs::rename(down, up).unwrap()
}

fn generation(site: &Site) -> [Option<Vec<u8>>; 2] {
    ["cache.db", "shadow.db"].map(|name| fs::read(site.path("var").join(name)).ok())
}

/// Waits for the end of the one override that `command` lists.
fn wait_out(site: &Site, command: &str) {
    while run(site, &format!("{command} --list"))
        .succeeds()
        .stdout
        .contains("until")
    {
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
}
