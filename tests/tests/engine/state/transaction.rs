//! The ledger and the state change together, and before the cache.

use std::cell::RefCell;
use std::collections::BTreeSet;

use sup_tests::Site;

use super::{entry, kill_at_each_step, run};

#[test]
fn a_departure_is_in_the_ledger_and_the_guards_window_or_in_neither() {
    let origin = Site::for_pushes();
    let receiver = origin.serve(&[]);
    let mut provider = receiver.connect();
    let [_, leaver] = ["stayer", "leaver"].map(|name| provider.add_user(name));
    origin.sync().succeeds();
    let lock = std::fs::File::open(origin.path("var/state/lock")).unwrap();
    lock.lock().unwrap();
    provider.send(&format!("DELETE /Users/{leaver}"), "", 204);
    drop((receiver, lock));

    let files = origin.files();
    let start = || {
        let site = Site::for_pushes();
        for (path, file) in files.iter().filter(|(path, _)| origin.path(path).is_file()) {
            site.write(path, &file.bytes);
        }
        site
    };
    let seen = RefCell::new(BTreeSet::new());
    kill_at_each_step("sync", start, |site| {
        let is_in_window = run(site, "state show guard-window").status.success();
        let has_left = run(site, "ids list leaver")
            .succeeds()
            .stdout
            .contains(" left ");
        let is_published = !run(site, "show passwd leaver").status.success();
        seen.borrow_mut()
            .insert([has_left, is_in_window, is_published]);

        site.sync().succeeds().has_no_complaint();
        let counted = entry(site, "guard-window")["cache"].take();
        assert_eq!(counted.as_array().unwrap().len(), 1, "{counted}");
        let mut names = site.files().into_keys();
        assert_eq!(
            names.find(|it| it.contains("-mj") || it.contains(".new")),
            None
        );
    });
    let in_order = [
        [false, false, false],
        [true, true, false],
        [true, true, true],
    ];
    assert_eq!(seen.into_inner(), BTreeSet::from(in_order));
}
