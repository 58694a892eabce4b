//! The generated directory. It is the same in every run.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::sync::LazyLock;

use fastrand::Rng;
use sup_tests::{Site, ssh_key};

const USERS: u32 = 100_000;
const USERS_PER_GROUP: u32 = 10;
const FIRST_UID: u32 = 100_000;
const FIRST_GID: u32 = 300_000;

pub struct User {
    pub name: String,
    pub uid: u32,
    /// Of the groups that list this user, ascending.
    pub gids: Vec<u32>,
    pub line: String,
}

pub struct Group {
    pub gid: u32,
    pub line: String,
}

/// In order of id, which has nothing to do with the order of names.
pub struct Population {
    pub users: Vec<User>,
    pub groups: Vec<Group>,
    /// Last in the group file, where it slows a scan the least.
    pub everyone: Group,
}

impl Population {
    pub fn generate() -> Self {
        Self::of(USERS, 0)
    }

    /// A debug build only shows that a suite works, so it gets few users.
    pub fn or_few(&self) -> &Self {
        static FEW: LazyLock<Population> = LazyLock::new(|| Population::of(200, 0));
        if cfg!(debug_assertions) { &FEW } else { self }
    }

    /// So many different users, from all over the directory.
    pub fn sample(&self, count: usize) -> impl Iterator<Item = &User> {
        let step = self.users.len() / count;
        self.users.iter().skip(step / 2).step_by(step).take(count)
    }

    /// The first user is in the first `joined` groups, besides those that fall to them.
    pub fn of(count: u32, joined: u32) -> Self {
        let gids = FIRST_GID..FIRST_GID + count / USERS_PER_GROUP;
        let mut rng = Rng::with_seed(1);
        let mut taken = HashSet::new();
        let uids = FIRST_UID..FIRST_UID + count;
        let mut users =
            Vec::from_iter(uids.map(|uid| user(uid, gids.end - FIRST_GID, &mut rng, &mut taken)));
        let everybody = 0..users.len();
        let groups = Vec::from_iter(gids.clone().map(|gid| {
            let members = (0..rng.u32(25..=75)).map(|_| rng.usize(everybody.clone()));
            let members =
                BTreeSet::from_iter(members.chain((gid < FIRST_GID + joined).then_some(0)));
            group(&format!("team{gid}"), gid, members, &mut users)
        }));
        let everyone = group("everyone", gids.end, everybody, &mut users);
        Self {
            users,
            groups,
            everyone,
        }
    }

    pub fn passwd_lines(&self) -> Vec<&str> {
        self.users.iter().map(|user| &*user.line).collect()
    }

    /// A `files` source of these people.
    pub fn site(&self) -> Site {
        let site = Site::new();
        site.map("passwd", self.passwd_lines().join("\n") + "\n")
            .map("group", self.group_lines().join("\n") + "\n");
        site
    }

    /// Each user's key is `ssh_key` of their place.
    pub fn site_with_keys(&self) -> Site {
        let users = self.users.iter().zip(0..);
        let keys = users.map(|(user, place)| format!("{}:{}\n", user.name, ssh_key(place)));
        let site = self.site();
        site.map("sshkey", String::from_iter(keys));
        site
    }

    pub fn group_lines(&self) -> Vec<&str> {
        let groups = self.groups.iter().chain([&self.everyone]);
        groups.map(|group| &*group.line).collect()
    }
}

impl fmt::Display for Population {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (users, groups) = (self.users.len(), self.groups.len());
        write!(f, "{users} users in {groups} groups of about 50, ")?;
        write!(f, "and one group of everyone.")
    }
}

/// Letters only, and of uneven length, as real names are.
pub fn word(rng: &mut Rng) -> String {
    (0..rng.u32(4..=12)).map(|_| rng.lowercase()).collect()
}

fn user(uid: u32, groups: u32, rng: &mut Rng, taken: &mut HashSet<String>) -> User {
    // The digit keeps these apart from local accounts and from the names that are to miss.
    let mut candidates = std::iter::repeat_with(|| format!("{}{}", word(rng), rng.digit(10)));
    let name = candidates.find(|name| taken.insert(name.clone())).unwrap();
    let (gid, gecos) = (
        FIRST_GID + rng.u32(..groups),
        [word(rng), word(rng)].join(" "),
    );
    User {
        line: format!("{name}:x:{uid}:{gid}:{gecos}:/home/{name}:/bin/bash"),
        name,
        uid,
        gids: Vec::new(),
    }
}

fn group(
    name: &str,
    gid: u32,
    members: impl IntoIterator<Item = usize>,
    users: &mut [User],
) -> Group {
    let mut names = Vec::new();
    for member in members {
        users[member].gids.push(gid);
        names.push(users[member].name.clone());
    }
    names.sort_unstable();
    let line = format!("{name}:x:{gid}:{}", names.join(","));
    Group { gid, line }
}
