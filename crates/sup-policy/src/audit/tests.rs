use sup_io::text::Text;
use sup_model::directory::{Directory, Standing};

use super::*;
use crate::fixtures::{TODAY, day, directory, group, group_without_gid, key, user};
use crate::plan::{BULK, Change, Plan};

fn lines(log: &RunLog<'_>) -> Vec<Entry> {
    let mut lines = Vec::new();
    log.write(&mut lines).unwrap();
    Vec::from_iter(lines.split(|&it| it == b'\n').filter_map(Entry::parse))
}

fn lines_of(plan: &Plan) -> Vec<Entry> {
    lines(&RunLog {
        plan: Some(plan),
        ..RunLog::default()
    })
}

#[test]
fn a_rename_is_found_under_both_names() {
    let mut plan = Plan::default();
    plan.users.changed.push(Change {
        name: "zoë".into(),
        former_name: Some("old".into()),
        ..Change::default()
    });
    let entry = lines_of(&plan).remove(0);
    let found = ["old", "ZOË", "other"].map(|name| entry.clone().about(name).is_some());
    assert_eq!(found, [true, true, false]);
}

#[test]
fn users_who_share_a_line_keep_their_own_keys() {
    let keys = |n: usize| vec![Text::from(n.to_string()); n % 3];
    let mut plan = Plan::default();
    plan.users.removed.extend((0..BULK).map(|n| Change {
        keys: (n % 3 > 0).then(|| (Vec::new(), keys(n)).into()),
        ..Change::default()
    }));
    let lines = lines_of(&plan);
    assert_eq!(lines.len(), 5);
    let lost = lines.into_iter().flat_map(Entry::unfold);
    assert!(lost.map(|it| it.keys_lost).eq((0..BULK).map(keys)));
}

#[test]
fn the_pieces_of_an_entry_have_each_member_and_key_once() {
    let entry = Entry {
        gains: vec!["ann".into(); 5],
        keys_lost: vec!["key".into(); 2],
        ..Entry::default()
    };
    let pieces = entry.in_pieces(12).into_iter();
    let sizes = Vec::from_iter(pieces.map(|it| (it.gains.len(), it.keys_lost.len())));
    assert_eq!(sizes, [(3, 0), (2, 1), (0, 1)]);
}

#[test]
fn only_an_entry_that_awaits_a_serial_gets_the_next_one() {
    let entry = |awaits_serial| Entry {
        awaits_serial,
        ..Entry::default()
    };
    let snapshot = |serial| Entry {
        kind: Kind::Snapshot,
        serial: Some(serial),
        ..Entry::default()
    };
    let log = [
        entry(false),
        entry(true),
        entry(false),
        snapshot(7),
        entry(true),
    ];
    let read = with_serials(log.into_iter().map(|it| ((), it)));
    let serials = Vec::from_iter(read.map(|it| it.1.serial));
    assert_eq!(serials, [None, Some(7), None, Some(7), None]);
}

#[test]
fn other_nodes_see_what_the_hosts_own_plan_does_not_tell() {
    let people = [user("a", 2001), user("b", 2002), user("c", 2003)];
    let old = directory(
        people,
        [group("in", 3001, &[0]), group_without_gid("out", &[])],
    );
    let mut new = old.clone();
    new.users[0].keys.push(key("second"));
    new.users[1].standing = Standing::Inactive;
    new.users.pop();
    new.groups[1].subgroups.push(0);
    let told = |own: &Plan, old: &Directory| {
        let log = RunLog {
            elsewhere: Some(own.elsewhere(old, &new, day(TODAY))),
            ..RunLog::default()
        };
        let words = |it: &Entry| {
            format!(
                "{} {} {}{}",
                it.event,
                it.name,
                it.details.join(", "),
                it.gains.join(" ")
            )
        };
        Vec::from_iter(lines(&log).iter().map(words))
    };
    let expected = [
        "removed c ",
        "changed a gains 1 key",
        "changed b access login -> parked, loses 1 key",
        "changed out a",
    ];
    assert_eq!(told(&Plan::default(), &old), expected);
    assert_eq!(told(&Plan::default(), &new), [""; 0]);
    let own = Plan::default().elsewhere(&old, &new, day(TODAY));
    assert_eq!(told(&own, &old), ["changed out a"]);
}
