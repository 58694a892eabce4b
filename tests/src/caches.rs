//! Caches written without the builder, so that the module can be tested on any bytes.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;
use std::{fs, thread};

use rustix::time::{ClockId, clock_gettime};
use sup_cache::file::LEASE_NANOS;
use sup_cache::{Account, Contents, Grant, GroupEntry, UserEntry};

use crate::Site;

pub const ALICE: &str = "alice:x:2001:3000:Alice Ames:/home/alice:/bin/bash";
pub const BOB: &str = "bob:x:2002:3000::/home/bob:/bin/sh";
pub const STAFF: &str = "staff:x:3000:";
pub const TEAM: &str = "team:x:3001:alice,bob";

/// The cache that holds these lines of passwd and group.
pub fn encode(users: &[impl AsRef<str>], groups: &[impl AsRef<str>]) -> Vec<u8> {
    contents(users, groups).encode().unwrap()
}

/// Alice and Bob, in the groups staff and team.
pub fn sample() -> Vec<u8> {
    encode(&[ALICE, BOB], &[STAFF, TEAM])
}

/// Alice's entry in [`version`] `n`. Its numbers, strings and length all depend on `n`.
pub fn alice_in_version(n: usize) -> String {
    let (id, gecos) = (10_000 + n, "a".repeat(n % 7));
    format!("alice:x:{id}:{id}:{gecos}:/{n}:/sh{n}")
}

/// One of a series of caches. In it Alice is a member of the group 20000 + `n`.
pub fn version(n: usize) -> Vec<u8> {
    let team = format!("team:x:{}:alice", 20_000 + n);
    encode(&[alice_in_version(n)], &[team])
}

pub fn contents<'a>(users: &'a [impl AsRef<str>], groups: &'a [impl AsRef<str>]) -> Contents<'a> {
    let mut users = Vec::from_iter(users.iter().map(|line| user(line.as_ref())));
    users.sort_by_key(|user| user.name);
    let mut groups = Vec::from_iter(groups.iter().map(|line| group(line.as_ref(), &users)));
    groups.sort_by_key(|group| group.name);
    Contents {
        users,
        groups,
        ..Contents::default()
    }
}

fn fields<const N: usize>(line: &str) -> [&str; N] {
    Vec::from_iter(line.split(':')).try_into().unwrap()
}

fn user(line: &str) -> UserEntry<'_> {
    let [name, _, uid, gid, gecos, home, shell] = fields(line);
    UserEntry {
        name,
        uid: uid.parse().unwrap(),
        gid: gid.parse().unwrap(),
        gecos,
        home,
        shell,
        account: Account {
            expiry: None,
            grant: Grant::Login,
        },
        keys: Vec::new(),
    }
}

fn group<'a>(line: &'a str, users: &[UserEntry]) -> GroupEntry<'a> {
    let [name, _, gid, members] = fields(line);
    let place = |name| users.binary_search_by_key(&name, |user| user.name).unwrap();
    let places = members.split_terminator(',').map(place);
    let mut members = Vec::from_iter(places.map(|place| u32::try_from(place).unwrap()));
    members.sort_unstable();
    let gid = gid.parse().unwrap();
    GroupEntry { name, gid, members }
}

/// Returns once the module's own clock says that every lease from before the call is over.
pub fn outlast_lease() {
    let now = || Duration::try_from(clock_gettime(ClockId::MonotonicCoarse)).unwrap();
    let end = now() + Duration::from_nanos(LEASE_NANOS);
    while now() < end {
        thread::sleep(Duration::from_millis(1));
    }
}

impl Site {
    pub fn with_cache(bytes: impl AsRef<[u8]>) -> Self {
        let site = Self::new();
        site.replace_cache(bytes);
        site
    }

    /// Renames a new cache into place. A running process may miss it until its lease ends.
    pub fn replace_cache(&self, bytes: impl AsRef<[u8]>) {
        self.write("var/draft", bytes);
        fs::rename(self.path("var/draft"), self.cache()).unwrap();
    }

    /// The same for the file of password hashes.
    pub fn replace_passwords(&self, bytes: impl AsRef<[u8]>) {
        let draft = self.write("var/draft", bytes).path("var/draft");
        fs::set_permissions(&draft, Permissions::from_mode(0o600)).unwrap();
        fs::rename(draft, self.path("var/shadow.db")).unwrap();
    }

    /// Replaces the cache and waits, as the builder does.
    pub fn publish(&self, bytes: impl AsRef<[u8]>) {
        self.replace_cache(bytes);
        outlast_lease();
    }
}
