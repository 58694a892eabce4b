//! Replaces the cache again and again under `tests/c/soak.c`, which checks every answer.

use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::process::Command;

use sup_cache::{NetgroupEntry, PasswordEntry};

use crate::{FIRST_ORDER, Outcome, PrivateEtc, Probe, Site, caches};

const FIRST_UID: u32 = 100_000;
const FIRST_GID: u32 = 1_000_000;

/// What the threads have done since the program began.
#[derive(Debug)]
pub struct Work {
    pub versions_met: u64,
    pub lookups: u64,
    pub walks: u64,
    pub forks: u64,
    pub cancellations: u64,
}

/// Which of the module's two names answers.
#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    AfterFiles,
    /// It needs a mount namespace.
    First,
}

impl Order {
    pub fn command(self, site: &Site, program: impl AsRef<OsStr>) -> Command {
        match self {
            Self::AfterFiles => site.command(program),
            Self::First => PrivateEtc::new(site).services(FIRST_ORDER).command(program),
        }
    }
}

pub struct Soak<'a> {
    site: &'a Site,
    order: Order,
    pub host: Probe,
    pub most_mapped_caches: usize,
}

impl<'a> Soak<'a> {
    /// `command` comes from `order`, runs the program, and has no arguments for it yet.
    pub fn new(site: &'a Site, order: Order, mut command: Command, clock_speed: u32) -> Self {
        put_version(site, 0);
        command.arg(clock_speed.to_string()).arg(match order {
            Order::AfterFiles => "sup",
            // Without `files`, whose use of the heap would look like growth.
            Order::First => "sup_first sup",
        });
        Self {
            site,
            order,
            host: Probe::spawn(command),
            most_mapped_caches: 0,
        }
    }

    /// Each version stays until a thread has met it. The threads run only during this call.
    pub fn run(&mut self, versions: RangeInclusive<u32>) -> Work {
        self.host.tell("start");
        self.host.tell(format!("meet {}", versions.start() - 1));
        for version in versions {
            put_version(self.site, version);
            if self.order == Order::First {
                for file in ["passwd", "group"] {
                    self.host
                        .replace_in_etc(file, format!("# {version}\nroot:x:0:\n"));
                }
            }
            self.host.tell(format!("meet {version}"));
            self.most_mapped_caches = self.most_mapped_caches.max(self.host.mapped_caches());
        }
        let counts = self.host.ask("stop");
        let mut counts = counts.split(' ').map(|count| count.parse().unwrap());
        let mut next = || counts.next().unwrap();
        Work {
            versions_met: next(),
            lookups: next(),
            walks: next(),
            forks: next(),
            cancellations: next(),
        }
    }

    pub fn finish(mut self) -> Outcome {
        self.host.finish()
    }
}

/// Every entry, and the number and length of entries, depend on `version`.
fn put_version(site: &Site, version: u32) {
    let gid = FIRST_GID + version;
    let names = Vec::from_iter((0..3 + version % 41).map(|place| format!("u{place:02}")));
    let users = Vec::from_iter((0..).zip(&names).map(|(place, name)| {
        let (uid, width) = (FIRST_UID + place, ((version + place) % 97) as usize);
        format!("{name}:x:{uid}:{gid}:{version:0width$}:/{version}/{place}:/sh{version}")
    }));
    let (members, host) = (names.join(","), version.to_string());
    let groups = [
        format!("team:x:{gid}:{members}"),
        format!("v{version}:x:5000:{members}"),
    ];
    let hashes = [0, 1, 2].map(|place| format!("${version}${place}"));

    let mut contents = caches::contents(&users, &groups);
    for user in &mut contents.users {
        user.account.expiry = Some(gid.cast_signed());
    }
    contents.netgroups.push(NetgroupEntry {
        name: "team",
        triples: names.iter().map(|name| [&*host, name, ""]).collect(),
        netgroups: Vec::new(),
    });
    for (user, hash) in contents.users.iter().zip(&hashes) {
        contents.passwords.push(PasswordEntry {
            name: user.name,
            uid: user.uid,
            hash,
            ageing: [Some(version.cast_signed()), None, None, None, None],
        });
    }
    site.replace_passwords(contents.encode_passwords().unwrap().unwrap());
    site.replace_cache(contents.encode().unwrap());
}
