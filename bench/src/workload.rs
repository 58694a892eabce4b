//! What is looked up, with the answers that the driver is to expect.

use std::fmt::Display;
use std::iter::repeat_with;

use fastrand::Rng;

use crate::population::{self, Group, Population, User};

const HOT_USERS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Workload {
    ByName,
    ByNameInTwoThreads,
    ByUid,
    Miss,
    GroupByGid,
    Everyone,
    GroupList,
    FirstCall,
    FirstCallForRoot,
    Hot,
    HotInTwoThreads,
    Direct,
    DirectInTwoThreads,
}

impl Workload {
    pub const THROUGH_GLIBC: [Self; 10] = [
        Self::ByName,
        Self::ByNameInTwoThreads,
        Self::ByUid,
        Self::Miss,
        Self::GroupByGid,
        Self::Everyone,
        Self::GroupList,
        Self::FirstCall,
        Self::Hot,
        Self::HotInTwoThreads,
    ];

    pub const DIRECT: [Self; 2] = [Self::Direct, Self::DirectInTwoThreads];

    pub fn label(self) -> &'static str {
        match self {
            Self::ByName => "user by name",
            Self::ByNameInTwoThreads => "user by name, two threads",
            Self::ByUid => "user by uid",
            Self::Miss => "unknown name",
            Self::GroupByGid => "group by gid",
            Self::Everyone => "group of everyone",
            Self::GroupList => "`getgrouplist`",
            Self::FirstCall => "first call of a process",
            Self::FirstCallForRoot => "first call of a process, for root",
            Self::Hot => "1,000 hot users",
            Self::HotInTwoThreads => "1,000 hot users, two threads",
            Self::Direct => "hot users without glibc",
            Self::DirectInTwoThreads => "hot users without glibc, two threads",
        }
    }

    /// The driver's name for the call, and the number of threads or processes that make it.
    pub fn call(self) -> (&'static str, u32) {
        match self {
            Self::ByName | Self::Miss | Self::Hot => ("pwnam", 1),
            Self::ByNameInTwoThreads | Self::HotInTwoThreads => ("pwnam", 2),
            Self::Direct => ("direct", 1),
            Self::DirectInTwoThreads => ("direct", 2),
            Self::ByUid => ("pwuid", 1),
            Self::GroupByGid | Self::Everyone => ("grgid", 1),
            Self::GroupList => ("grouplist", 1),
            Self::FirstCall | Self::FirstCallForRoot => ("first", 25),
        }
    }

    /// The driver's file of queries, in random order.
    pub fn queries(self, population: &Population) -> String {
        let mut rng = Rng::with_seed(2);
        let mut users = Vec::from_iter(&population.users);
        let mut groups = Vec::from_iter(&population.groups);
        rng.shuffle(&mut users);
        rng.shuffle(&mut groups);
        match self {
            Self::ByName | Self::ByNameInTwoThreads | Self::FirstCall => {
                users.into_iter().map(by_name).collect()
            }
            Self::FirstCallForRoot => query("local0", 0, [""; 0]),
            Self::ByUid => users.into_iter().map(by_uid).collect(),
            Self::Miss => {
                let names = repeat_with(|| population::word(&mut rng) + "_");
                let names = names.take(users.len());
                names.map(|name| query(name, 0, [""; 0])).collect()
            }
            Self::GroupByGid => groups.into_iter().map(by_gid).collect(),
            Self::Everyone => by_gid(&population.everyone),
            Self::GroupList => users.into_iter().map(group_list).collect(),
            // Drawn many times over, so that a branch predictor cannot learn the order.
            Self::Hot | Self::HotInTwoThreads | Self::Direct | Self::DirectInTwoThreads => {
                let draws = repeat_with(|| users[rng.usize(..HOT_USERS)]);
                draws.take(10 * HOT_USERS).map(by_name).collect()
            }
        }
    }
}

fn by_name(user: &User) -> String {
    query(&user.name, user.uid, [&user.line])
}

fn by_uid(user: &User) -> String {
    query(user.uid, user.uid, [&user.line])
}

fn by_gid(group: &Group) -> String {
    query(group.gid, group.gid, [&group.line])
}

fn group_list(user: &User) -> String {
    query(&user.name, user.gids.len(), &user.gids)
}

fn query(
    key: impl Display,
    number: impl Display,
    answer: impl IntoIterator<Item: Display>,
) -> String {
    let text = String::from_iter(answer.into_iter().map(|line| format!("{line}\n")));
    let fnv_1a = text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    });
    format!("{key} {number} {fnv_1a}\n")
}
