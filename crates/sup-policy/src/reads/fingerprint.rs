//! What two reads must share to confirm each other: all that bears on who is who, and who gets in.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};
use sup_model::records::{Project, RawGroup, RawId, RawNetgroup, RawPassword, RawRecords, RawUser};
use sup_model::tables::{RawRow, RawTables};

/// It does not depend on the order of records or members. One from another release may differ,
/// which costs a read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(u64);

impl Fingerprint {
    pub fn of(records: &RawRecords) -> Self {
        let parts = records.users.iter().map(Self::part_of);
        Self::with_users(parts.fold(0, u64::wrapping_add), records)
    }

    pub(super) fn part_of(user: &RawUser) -> u64 {
        hash(user.details())
    }

    /// `users` is the sum of their parts.
    pub(super) fn with_users(users: u64, records: &RawRecords) -> Self {
        let with_members = |group: &RawGroup| {
            let members = &group.members;
            hash((
                group.details(),
                set(members.names.iter()),
                set(&members.handles),
            ))
        };
        Self(hash([
            users,
            set(records.groups.iter().map(with_members)),
            set(records.netgroups.iter().map(Record::details))
                .wrapping_add(tables(&records.tables)),
            set(records
                .projects
                .iter()
                .map(|(name, it)| (name, project(it)))),
        ]))
    }
}

pub(super) trait Record {
    /// Of all that matters in it, but a group's members.
    fn details(&self) -> u64;

    /// Of the part that says whether it counts at all.
    fn standing(&self) -> u64 {
        1
    }
}

impl Record for RawUser {
    fn details(&self) -> u64 {
        let password = |it: &RawPassword| (it.checked().map(|it| hash(it.hash())), it.ageing);
        hash((
            (&self.handle, &self.stable_id, &self.name, &self.email),
            (id(&self.uid), id(&self.gid), &self.home, &self.shell),
            (self.standing(), set(&self.keys), set(&self.alternatives)),
            set(self.passwords.iter().map(password)),
        ))
    }

    fn standing(&self) -> u64 {
        hash((
            self.inactive,
            self.expiry.map(|it| it.second()),
            self.flaw.is_some(),
        ))
    }
}

impl Record for RawGroup {
    fn details(&self) -> u64 {
        hash((
            &self.handle,
            &self.stable_id,
            &self.name,
            id(&self.gid),
            self.may_grant,
            set(&self.alternatives),
        ))
    }
}

impl Record for RawNetgroup {
    fn details(&self) -> u64 {
        hash((&self.name, set(&self.triples), set(&self.netgroups)))
    }
}

pub(super) struct AsRecord<R>(pub R);

impl<R: RawRow> Record for AsRecord<R> {
    fn details(&self) -> u64 {
        hash(&self.0)
    }
}

fn tables(tables: &RawTables) -> u64 {
    let RawTables {
        subids,
        gives_subids: _,
        mounts,
        sudo_rules,
        host_rules,
    } = tables;
    let each = [set(subids), set(mounts), set(sudo_rules), set(host_rules)];
    each.into_iter().fold(0, u64::wrapping_add)
}

impl Record for (String, Project) {
    fn details(&self) -> u64 {
        project(&self.1)
    }
}

fn project(project: &Project) -> u64 {
    hash((
        &project.organization,
        set(&project.offerings),
        project.is_served_here,
    ))
}

fn id(id: &RawId) -> (Option<u32>, bool) {
    (id.number(), *id == RawId::Missing)
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

fn set(values: impl IntoIterator<Item: Hash>) -> u64 {
    values.into_iter().map(hash).fold(0, u64::wrapping_add)
}
