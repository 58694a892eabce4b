//! The head and the deltas: what travels in them, and what comes of pieces that are wrong or missing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use sup_tests::{Publisher, Run, Site, artifacts};

use crate::people::{count_users, fleet, is_in, publisher, run, with_users};
use crate::wrong_clock::{HOUR, has_keys_at, run_at};

/// By name.
type Pieces = BTreeMap<String, Vec<u8>>;

const SNAPSHOT: &str = "sup.snapshot";
const HEAD: &str = "sup.snapshot.head";

fn pieces(publisher: &Publisher) -> Pieces {
    let files = fs::read_dir(publisher.path("www")).unwrap().flatten();
    let named = files.map(|it| (it.file_name().into_string().unwrap(), it.path()));
    let named = named.filter(|(name, _)| !name.starts_with('.'));
    (named.map(|(name, path)| (name, fs::read(path).unwrap()))).collect()
}

fn offer(publisher: &Publisher, pieces: &Pieces) {
    fs::remove_dir_all(publisher.path("www")).unwrap();
    for (name, bytes) in pieces {
        publisher.write(&format!("www/{name}"), bytes);
    }
}

fn cache(site: &Site) -> Vec<u8> {
    fs::read(site.cache()).unwrap()
}

/// With the snapshot out of reach, so that only deltas can have brought the change.
#[track_caller]
fn sync_by_deltas(publisher: &Publisher, node: &Site) {
    fs::rename(publisher.file(), publisher.path("away")).unwrap();
    node.sync().succeeds().never_shows("delta");
    fs::rename(publisher.path("away"), publisher.file()).unwrap();
}

fn copy_of(node: &Site) -> Site {
    let copy = Site::new();
    let mut cp = node.command("cp");
    (cp.arg("-a").arg(node.path(".")).arg(copy.path("")).run()).succeeds();
    copy
}

#[test]
fn all_that_a_snapshot_carries_travels_by_deltas_and_a_rollback_too() {
    let (publisher, node) = fleet(4);
    let steps: [&dyn Fn(); _] = [
        &|| _ = with_users(&publisher, 11).sync().succeeds(),
        &|| {
            _ = publisher
                .map("netgroup", "lab (n1,u0,)\n")
                .sync()
                .succeeds()
        },
        &|| _ = run(&publisher, "lock u1").succeeds(),
        &|| _ = run(&publisher, "unlock u1").succeeds(),
        &|| _ = (publisher.configure("access = { login = ['core'], deny_users = ['u1'] }")).sync(),
        &|| _ = run(&publisher, "grant u5 --until 1h").succeeds(),
        &|| _ = run(&publisher, "rollback").succeeds(),
        &|| _ = run(with_users(&publisher, 10), "sync --force").succeeds(),
    ];
    for (number, step) in steps.iter().enumerate() {
        step();
        sync_by_deltas(&publisher, &node);
        let fresh = publisher.node();
        fresh.sync().succeeds();
        assert!(cache(&node) == cache(&fresh), "step {number}");
    }
    assert!(is_in(&node, "u5") && !is_in(&node, "u1") && !is_in(&node, "u6"));

    // Its copy is a snapshot like any other, and the same as the whole one of that serial.
    let copy = format!("file://{}", node.path("var/state/snapshot").display());
    let second = publisher.node_at(&copy, "");
    second.sync().succeeds();
    assert!(cache(&second) == cache(&node));
    fs::remove_file(node.path("var/state/state.db")).unwrap();
    run(&node, "sync --full").succeeds().says("No change");
    node.sync().succeeds().says("No change");
}

#[test]
fn signing_again_takes_only_the_head_and_renews_max_age() {
    let (publisher, node) = fleet(2);
    node.configure("source.max_age = '3h'");
    run_at(&publisher, 2 * HOUR, "sync").says("sign again");
    assert_eq!(pieces(&publisher).len(), 2);
    fs::remove_file(publisher.file()).unwrap();
    run_at(&node, 2 * HOUR, "sync").succeeds().says("No change");
    assert!(has_keys_at(&node, 4 * HOUR) && !has_keys_at(&node, 6 * HOUR));
}

#[test]
fn the_deltas_are_few_and_a_node_that_is_further_behind_takes_the_snapshot() {
    let (publisher, far) = fleet(2);
    let near = publisher.node();
    for count in 3..69 {
        with_users(&publisher, count).sync().succeeds();
        if count == 5 {
            near.sync().succeeds();
        }
    }
    assert_eq!(pieces(&publisher).len(), 2 + 64);
    sync_by_deltas(&publisher, &near);
    far.sync().succeeds().has_no_complaint();
    assert!(cache(&near) == cache(&publisher) && cache(&far) == cache(&publisher));
}

#[test]
fn no_piece_that_is_wrong_gives_a_state_that_the_publisher_did_not_have() {
    let ((publisher, node), (stranger, _)) = (fleet(2), fleet(2));
    let [middle, latest] = [3, 4].map(|count| {
        with_users(&stranger, count).sync().succeeds();
        with_users(&publisher, count).sync().succeeds();
        pieces(&publisher)
    });
    let [first, second] = ["sup.snapshot.delta-0", "sup.snapshot.delta-1"];
    let (forged, stale) = (pieces(&stranger), &middle[SNAPSHOT]);
    for (name, other) in [
        (HEAD, &middle[HEAD]),
        (first, &latest[second]),
        (second, &latest[first]),
    ] {
        let sound = &latest[name];
        let mut flipped = sound.clone();
        flipped[20] ^= 1;
        let cut = sound[..sound.len() - 1].to_vec();
        let wrong = [
            other.clone(),
            forged[name].clone(),
            flipped,
            cut,
            b"<html>".into(),
        ];
        for (number, bytes) in wrong.map(Some).into_iter().chain([None]).enumerate() {
            let (node, mut offered) = (copy_of(&node), latest.clone());
            offered.remove(name);
            offered.extend(bytes.map(|it| (name.into(), it)));
            offered.insert(SNAPSHOT.into(), stale.clone());
            offer(&publisher, &offered);
            node.sync().succeeds();
            // The older snapshot needs only the head and the second delta.
            let expected = if name == first { 4 } else { 3 };
            assert_eq!(count_users(&node), expected, "{name} {number}");
            publisher.write("www/sup.snapshot", &latest[SNAPSHOT]);
            node.sync().succeeds();
            assert_eq!(count_users(&node), 4, "{name} {number}");
        }
    }
    offer(&publisher, &latest);
    node.sync().succeeds();
    offer(&publisher, &middle);
    node.failing_sync().complains("it is an old copy");
}

#[test]
fn a_head_that_is_left_behind_holds_no_node_back_and_the_next_run_mends_it() {
    let (publisher, node) = fleet(2);
    let left = fs::read(publisher.head()).unwrap();
    for count in [3, 4] {
        with_users(&publisher, count).sync().succeeds();
        fs::write(publisher.head(), &left).unwrap();
        node.sync().succeeds().has_no_complaint();
        assert_eq!(count_users(&node), count as usize);
    }
    let snapshot = publisher.snapshot();
    publisher.sync().succeeds().says("sup.snapshot.head");
    assert_eq!(publisher.snapshot(), snapshot);
    with_users(&publisher, 5).sync().succeeds();
    sync_by_deltas(&publisher, &node);
    assert_eq!(count_users(&node), 5);
}

#[test]
fn a_copy_that_is_damaged_gives_way_to_the_snapshot() {
    let (publisher, node) = fleet(2);
    with_users(&publisher, 3).sync().succeeds();
    node.sync().succeeds();
    let mut copy = fs::read(node.path("var/state/snapshot")).unwrap();
    let at = copy.windows(6).position(|it| it == b"User 1").unwrap();
    copy[at] = b'L';
    node.write("var/state/snapshot", copy);
    with_users(&publisher, 4).sync().succeeds();
    node.sync()
        .succeeds()
        .complains("Trying the whole snapshot");
    assert!(cache(&node) == cache(&publisher));
}

#[test]
fn a_publisher_that_is_killed_between_two_files_leaves_no_node_stuck() {
    let (publisher, node) = fleet(2);
    let mut stages = BTreeSet::new();
    // More calls than this lie between the renames of any two of its files.
    for (step, count) in (1..).step_by(12).zip(3..) {
        let before = pieces(&publisher);
        let mut sync = with_users(&publisher, count).builder(&["sync"]);
        sync.env("LD_PRELOAD", artifacts::saboteur())
            .envs([("SABOTAGE", "kill"), ("SABOTAGE_FROM", "publish")]);
        sync.env("SABOTAGE_AT", step.to_string()).run();
        let after = pieces(&publisher);
        let [has_head, has_snapshot] = [HEAD, SNAPSHOT].map(|it| after[it] != before[it]);
        if after != before && stages.insert((has_head, has_snapshot)) {
            for node in [&node, &publisher.node()] {
                node.sync().succeeds().has_no_complaint();
                assert_eq!(count_users(node), count as usize - usize::from(!has_head));
            }
        }
        publisher.sync().succeeds();
        if has_snapshot {
            break;
        }
    }
    let order = [(false, false), (true, false), (true, true)];
    assert_eq!(Vec::from_iter(stages), order);
    node.sync().succeeds().has_no_complaint();
    assert!(cache(&node) == cache(&publisher));
}

#[test]
fn a_restore_takes_the_lock_that_only_a_head_and_its_delta_have() {
    let (publisher, node) = fleet(3);
    let backup = publisher.path("backup").display().to_string();
    run(&publisher, &format!("backup {backup}")).succeeds();
    let earlier = publisher.snapshot();
    run(&publisher, "lock u1").succeeds();
    publisher.write("www/sup.snapshot", earlier);
    node.sync().succeeds();
    fs::remove_dir_all(publisher.path("var")).unwrap();

    let (whole, restore) = (pieces(&publisher), format!("restore {backup}"));
    fs::remove_file(publisher.path("www/sup.snapshot.delta-0")).unwrap();
    (run(&publisher, &restore).exits(1)).complains("older than its head");
    offer(&publisher, &whole);
    run(&publisher, &restore).succeeds().says("the lock of u1");
    with_users(&publisher, 4).sync().succeeds();
    sync_by_deltas(&publisher, &node);
    assert!(is_in(&node, "u3") && !is_in(&node, "u1"));
}

#[test]
fn nodes_that_took_a_rivals_head_get_a_later_one_from_the_owner_of_the_snapshot() {
    let ((owner, node), rival) = (fleet(2), publisher(3));
    fs::copy(owner.path("signing-key"), rival.path("signing-key")).unwrap();
    run_at(&rival, 60, "sync").succeeds();
    let own = owner.snapshot();
    offer(&owner, &pieces(&rival));
    node.sync().succeeds();
    owner.write("www/sup.snapshot", own);
    owner.sync().succeeds();
    node.sync().succeeds();
    assert_eq!(count_users(&node), 2);
}

#[test]
fn deltas_go_on_across_a_new_key_and_under_any_name() {
    let (publisher, next) = (publisher(2), publisher(0));
    let url = format!("{}east%20side.bin", publisher.url());
    publisher.publish_to(&url, "").sync().succeeds();
    let (node, keys) = (publisher.node_at(&url, ""), [&publisher, &next]);
    let keys = keys.map(|it| &it.public_key);
    (node
        .configure(&format!("source.public_keys = {keys:?}"))
        .sync())
    .succeeds();
    with_users(&publisher, 3).sync().succeeds();
    fs::copy(next.path("signing-key"), publisher.path("signing-key")).unwrap();
    with_users(&publisher, 4).sync().succeeds();
    fs::remove_file(publisher.path("www/east side.bin")).unwrap();
    node.sync().succeeds();
    assert_eq!(count_users(&node), 4);
}

#[test]
fn a_stale_mirror_is_refused_by_its_header_alone() {
    let (publisher, node) = fleet(3);
    let mut stale = pieces(&publisher);
    with_users(&publisher, 4).sync().succeeds();
    node.sync().succeeds();
    // A node that downloaded it would complain of this.
    *stale.get_mut(SNAPSHOT).unwrap().last_mut().unwrap() ^= 1;
    offer(&publisher, &stale);
    node.sync().exits(1).complains("it is an old copy");
    assert!(is_in(&node, "u3"));
}
