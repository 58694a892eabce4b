//! Seeded histories of a directory that uses every addition.

use fastrand::Rng;

use super::body::{encode, encode_with};
use super::bulletin::Bulletin;
use super::patch::{apply, between};
use super::stand_in::StandIn;
use super::user_row::UserRow;
use crate::checked::{Gid, GroupName, Moment, NetgroupName, Triple};
use crate::directory::{Directory, Group, GroupIdentity, Netgroup, Standing, User};
use crate::findings::{Finding, IdField, Kind, Problem};
use crate::lineage::RecentId;
use crate::overrides::{Effect, Override};
use crate::reason::Reason;
use crate::standstill::{Cause, Standstill};

const NOW: i64 = 1_893_456_000;
const GROUPS: u32 = 60;

/// It goes by ids, and has places only once it is encoded. Group 0 is that of everyone.
struct World {
    rng: Rng,
    /// Each with their groups.
    users: Vec<(User, Vec<u32>)>,
    groups: Vec<u32>,
    locked: Vec<u32>,
    last_id: u32,
    has_extras: bool,
}

impl World {
    fn new(seed: u64, users: usize, has_extras: bool) -> Self {
        let mut world = Self {
            rng: Rng::with_seed(seed),
            users: Vec::new(),
            groups: (0..GROUPS).collect(),
            locked: Vec::new(),
            last_id: 60_000,
            has_extras,
        };
        (0..users).for_each(|_| world.join());
        world
    }

    fn user(&mut self, uid: u32) -> User {
        let name = String::from_iter((0..8).map(|_| self.rng.lowercase()));
        let comment = format!("{} {uid}", "the same for all ".repeat(20));
        let key = format!(
            "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{} {comment}",
            "A".repeat(43)
        );
        let row = UserRow {
            name: &name,
            uid,
            gid: 100,
            gecos: "Somebody of the Institute of Long Names",
            home: &format!("/home/{name}"),
            shell: "/bin/sh",
            expiry: None,
            standing: 0,
            has_personal_group: false,
            key_count: 1,
        };
        User {
            expiry: Some(Moment::of_second(NOW + self.rng.i64(0..3))),
            ..row.check(&mut &[&*key][..]).unwrap()
        }
    }

    fn join(&mut self) {
        self.last_id += 1;
        let groups = vec![0, self.rng.u32(..GROUPS), self.rng.u32(..GROUPS)];
        let user = self.user(self.last_id);
        self.users.push((user, groups));
    }

    fn change_one_thing(&mut self) {
        let (kind, place) = (self.rng.u8(..9), self.rng.usize(..self.users.len().max(1)));
        let Some(uid) = self.users.get(place).map(|it| it.0.uid.get()) else {
            return self.join();
        };
        match kind {
            0 => self.join(),
            1 => drop(self.users.remove(place)),
            2 => self.users[place].0 = self.user(uid),
            3 => self.users[place].0.standing = Standing::Inactive,
            4 => self.users[place].0.keys.clear(),
            5 => drop(self.users[place].1.pop()),
            6 => self.users[place].1.push(self.rng.u32(..GROUPS)),
            7 => self.locked.push(uid),
            _ => {
                self.last_id += 1;
                self.groups.insert(0, self.last_id);
            }
        }
    }

    fn group(&self, id: u32) -> Group {
        let gid = Gid::new(5000 + id).unwrap();
        let posix = |name: String| GroupIdentity::Posix {
            name: GroupName::new(&name, true).unwrap(),
            gid,
        };
        let users = self.users.iter().zip(0..);
        let subgroups = self.groups.iter().zip(0..);
        let is_below = |it: u32| (1..GROUPS).contains(&id) && it < GROUPS && it / 2 == id;
        Group {
            identity: match id % 10 {
                7 if self.has_extras => posix(format!("R&D {id}")),
                8 if self.has_extras => GroupIdentity::Refused {
                    name: "twin".into(),
                    gid: Some(id),
                    carries: true,
                },
                9 => GroupIdentity::Label(format!("label {id}").into()),
                _ => posix(format!("g{id}")),
            },
            may_grant: true,
            members: (users.filter(|it| it.0.1.contains(&id)).map(|it| it.1)).collect(),
            subgroups: (subgroups.filter(|it| is_below(*it.0)).map(|it| it.1)).collect(),
        }
    }

    fn encode(&mut self) -> Vec<u8> {
        self.users.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        let users = || self.users.iter().map(|it| &it.0);
        let mut directory = Directory {
            users: users().cloned().collect(),
            groups: self.groups.iter().map(|it| self.group(*it)).collect(),
            ..Directory::default()
        };
        if !self.has_extras {
            return encode(&directory, "").unwrap();
        }
        let triple = |it: &User| Triple::new(&format!("(,{},)", it.name.as_str())).unwrap();
        directory.nesting_depth = Some(2);
        directory.netgroups = vec![Netgroup {
            name: NetgroupName::new("all").unwrap(),
            triples: users().map(triple).collect(),
            netgroups: vec![NetgroupName::new("other").unwrap()],
        }];
        for user in users().filter(|it| it.uid.get() % 2 == 0) {
            let (name, id) = (user.name.as_str(), user.uid.get());
            let (refused, lineage) = (&mut directory.refused, &mut directory.lineage);
            refused.users.insert(name.into());
            refused.plain.ended_users.insert(name.into());
            (refused.reasons).push(Reason::of(&Finding::new(Kind::User, name, Problem::NoUid)));
            lineage.renumbered.insert((id, id + 100_000));
            lineage.released.insert((id, name.into()));
            lineage.recent.push(RecentId {
                field: IdField::Uid,
                id,
                fingerprint: None,
            });
        }
        let every = |nth| {
            let chosen = users().zip(0..).filter(|it| it.0.uid.get() % nth == 0);
            Vec::from_iter(chosen.map(|it| it.1))
        };
        let stand_in = StandIn {
            barred: Vec::new(),
            defaults: "[access]".into(),
            groups: vec![("login_users".into(), every(2))],
            denied: every(3),
        };
        let mut plain = encode_with(&stand_in, &directory, "[access]\ndeny = ['x']").unwrap();
        let (lock, now) = (Effect::Lock { ends_work: false }, Moment::of_second(NOW));
        let locks = (self.locked.iter()).map(|it| Override::new("ann", *it, lock.clone(), now));
        let stuck = (self.locked.len() % 2 == 1).then(|| Standstill::new(Cause::Guard, NOW, "x"));
        (Bulletin::new(&Vec::from_iter(locks), stuck).put_into(&mut plain)).unwrap();
        plain
    }
}

#[test]
fn a_base_and_its_patches_give_the_result_one_by_one_and_all_at_once() {
    for seed in 0..24_u8 {
        let mut world = World::new(
            seed.into(),
            [0, 1, 20][usize::from(seed % 3)],
            seed % 2 == 0,
        );
        let first = world.encode();
        let (mut last, mut patches) = (first.clone(), Vec::new());
        for step in 0..6 {
            (0..step * step).for_each(|_| world.change_one_thing());
            let next = world.encode();
            let patch = [between(&last, &next, usize::MAX).unwrap()];
            assert!(apply(last, &patch).unwrap() == next, "{seed} {step}");
            patches.extend(patch);
            last = next;
        }
        assert!(apply(first, &patches).unwrap() == last, "{seed}");
    }
}

#[test]
fn one_change_takes_few_bytes_though_it_shifts_every_place() {
    let mut world = World::new(1, 600, true);
    let mut last = world.encode();
    for step in 0..24 {
        world.change_one_thing();
        let next = world.encode();
        let patch = between(&last, &next, usize::MAX).unwrap();
        assert!(patch.len() < 1500, "{step}: {}", patch.len());
        assert_eq!(between(&last, &next, patch.len() - 1), None);
        assert!(apply(last, &[patch]).unwrap() == next, "{step}");
        last = next;
    }
}

#[test]
fn no_damage_to_a_patch_or_a_base_causes_a_panic() {
    let mut world = World::new(2, 4, true);
    let base = world.encode();
    (0..5).for_each(|_| world.change_one_thing());
    let result = world.encode();
    let (patch, mut rng) = (between(&base, &result, usize::MAX).unwrap(), world.rng);
    let refused = (0..2000).filter(|round| {
        let mut both = [base.clone(), patch.clone()];
        let bytes = &mut both[round % 2];
        for _ in 0..3 {
            let at = rng.usize(..bytes.len());
            bytes[at] = rng.choice([0, 1, 5, 250, 251, 252, 253, 255]).unwrap();
        }
        let [base, patch] = both;
        apply(base, &[patch]).is_none()
    });
    assert!(refused.count() > 200);
}
