//! As with an edit of /etc/passwd, a running process sees a change as soon as it has been made.

use sup_tests::{FIRST_ORDER, PrivateEtc, Run, Site};

#[test]
fn once_sync_has_returned_a_busy_process_sees_the_new_data() {
    sees_each_sync("files sup");
}

#[test]
fn it_does_in_the_first_order_too() {
    sees_each_sync(FIRST_ORDER);
}

fn sees_each_sync(services: &str) {
    let alice = |round| format!("alice:x:2001:3000:round {round}:/home/alice:/bin/sh");
    let team = |round| format!("team:x:{}:alice", 4000 + round);
    let site = Site::new();
    site.configure("accounts.on_id_mismatch = 'adopt'");
    let etc = PrivateEtc::new(&site).services(services);
    let mut probe = etc.probe();
    // The thread renews each lease as it ends, so one is always running when the cache changes.
    probe.tell("spin 1 pwnam alice");
    for round in 0..25 {
        site.map("passwd", alice(round)).map("group", team(round));
        etc.builder(&["sync"]).run().succeeds();
        probe
            .expect("pwnam alice", &alice(round))
            .expect("grnam team", &team(round))
            .expect("grouplist 3000 alice", &format!("3000,{}", 4000 + round));
    }
}
