//! Makes one set of records from three reads of a source that never stands still.
//!
//! What was so before the first read is in all three, and what a change has torn is in only one. So
//! each record is as two of them have it, and what only the last one shows waits for the next sync.

use foldhash::HashMap;
use sup_model::records::RawRecords;
use sup_model::tables::{RawRow, RawTables};

use super::fingerprint::{AsRecord, Record};
use super::identity::{Identity, Key, Keys, shared_uids};
use super::memberships::{Memberships, Unsettled};

/// The reads are in the order in which they were made.
pub fn majority(mut reads: [RawRecords; 3]) -> Result<RawRecords, Unsettled> {
    let mut keys = Keys::default();
    let shared_uids = shared_uids(&reads);
    let user_keys = (reads.each_ref()).map(|it| {
        keys.of(it
            .users
            .iter()
            .map(|user| Identity::of_user(user, &shared_uids)))
    });
    let group_keys = (reads.each_ref()).map(|it| keys.of(it.groups.iter().map(Identity::of_group)));
    let netgroup_keys = (reads.each_ref()).map(|it| {
        keys.of(it
            .netgroups
            .iter()
            .map(|it| Identity::named(&it.name, None)))
    });
    let projects = (reads.each_mut()).map(|it| Vec::from_iter(it.projects.drain()));
    let project_keys = (projects.each_ref())
        .map(|it| keys.of(it.iter().map(|(name, _)| Identity::named(name, None))));
    let memberships = Memberships::count(&reads, &user_keys, &group_keys)?;

    let [first, second, last] = reads;
    let users = elect([first.users, second.users, last.users], user_keys);
    let mut groups = elect([first.groups, second.groups, last.groups], group_keys);
    memberships.fill_in(&users, &mut groups);
    let netgroups = [first.netgroups, second.netgroups, last.netgroups];
    let (a, b, c) = (first.tables, second.tables, last.tables);
    Ok(RawRecords {
        users: without_keys(users),
        groups: without_keys(groups),
        netgroups: without_keys(elect(netgroups, netgroup_keys)),
        projects: without_keys(elect(projects, project_keys)),
        tables: RawTables {
            subids: elect_rows([a.subids, b.subids, c.subids]),
            gives_subids: c.gives_subids,
            mounts: elect_rows([a.mounts, b.mounts, c.mounts]),
            sudo_rules: elect_rows([a.sudo_rules, b.sudo_rules, c.sudo_rules]),
            host_rules: elect_rows([a.host_rules, b.host_rules, c.host_rules]),
        },
        findings: last.findings,
        cursor: None,
    })
}

fn elect_rows<R: RawRow>(lists: [Vec<R>; 3]) -> Vec<R> {
    let mut known = Keys::default();
    let identity = |row: &R| Identity::named(&row.origin().to_string(), None);
    let keys = lists.each_ref().map(|it| known.of(it.iter().map(identity)));
    let lists = lists.map(|it| it.into_iter().map(AsRecord).collect());
    elect(lists, keys).into_iter().map(|it| it.1.0).collect()
}

/// The last read's records, except where the other two agree against it.
fn elect<T: Record>(lists: [Vec<T>; 3], keys: [Vec<Key>; 3]) -> Vec<(Key, T)> {
    // Standing and details. A read that lacks the record leaves zeros.
    let mut ballots = HashMap::<Key, [[u64; 3]; 2]>::default();
    for (read, (list, keys)) in lists.iter().zip(&keys).enumerate() {
        for (record, key) in list.iter().zip(keys) {
            let [standing, details] = ballots.entry(*key).or_default();
            (standing[read], details[read]) = (record.standing(), record.details());
        }
    }
    let is_outvoted = |key: &Key| {
        let mut ballots = ballots.get(key).into_iter().flatten();
        ballots.any(|[first, second, last]| first == second && second != last)
    };
    let ([_, second, last], [_, second_keys, last_keys]) = (lists, keys);
    let of_last = last_keys
        .into_iter()
        .zip(last)
        .filter(|it| !is_outvoted(&it.0));
    let of_second = second_keys
        .into_iter()
        .zip(second)
        .filter(|it| is_outvoted(&it.0));
    of_last.chain(of_second).collect()
}

fn without_keys<T, C: FromIterator<T>>(records: Vec<(Key, T)>) -> C {
    records.into_iter().map(|(_, record)| record).collect()
}
