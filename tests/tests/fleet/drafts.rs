//! Drafts in a folder that other publishers write too.

use std::fs;

use sup_tests::{Run, artifacts};

use crate::people::{count_users, publisher, with_users};

#[test]
fn a_killed_runs_draft_is_removed_and_another_hosts_is_left() {
    let publisher = publisher(2);
    publisher.sync().succeeds();
    let foreign = [".sup.snapshot.new", ".sup.snapshot.new-abc-7-0000000a"];
    for name in foreign {
        publisher.write(&format!("www/{name}"), "half of theirs");
    }
    let count_files = || fs::read_dir(publisher.path("www")).unwrap().count();
    let (mut step, mut drafts_left) = (0, 0);
    while drafts_left < 2 {
        step += 1;
        let mut sync = publisher.builder(&["sync", "--force"]);
        sync.env("LD_PRELOAD", artifacts::saboteur())
            .envs([("SABOTAGE", "kill"), ("SABOTAGE_AT", &step.to_string())]);
        assert!(!sync.run().status.success(), "no kill left a draft");
        drafts_left += count_files() - 4;
        publisher.builder(&["sync", "--force"]).run().succeeds();
        assert_eq!(count_files(), 4);
    }
    for name in foreign {
        let draft = fs::read(publisher.path("www").join(name));
        assert_eq!(draft.unwrap(), b"half of theirs");
    }
    with_users(&publisher, 3).sync().succeeds();
    let node = publisher.node();
    node.sync().succeeds();
    assert_eq!(count_users(&node), 3);
}
