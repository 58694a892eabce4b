//! The guard, when changes arrive a few to a run.

use std::ops::Range;
use std::thread;
use std::time::Duration;

use serde_json::json;
use sup_tests::loopback::wait_until;
use sup_tests::scim::{Pusher, Receiver};
use sup_tests::{Outcome, Run, Site};

use super::PARKED;

/// Forty users, so that the guard lets ten go.
struct Tenant {
    provider: Pusher,
    ids: Vec<String>,
    receiver: Receiver,
    site: Site,
}

impl Tenant {
    fn start(site: Site) -> Self {
        let receiver = site.serve(&[]);
        let mut provider = receiver.connect();
        let ids = Vec::from_iter((0..40).map(|number| provider.add_user(&format!("u{number}"))));
        Self {
            provider,
            ids,
            receiver,
            site,
        }
    }

    fn with(settings: &str) -> Self {
        let site = Site::for_pushes();
        site.configure(settings);
        let tenant = Self::start(site);
        tenant.site.sync().succeeds();
        tenant
    }

    /// With a new server, since a run of the old one may have loaded the old settings.
    fn reconfigured(self, settings: &str) -> Self {
        assert!(self.receiver.terminate().success());
        let receiver = self.site.configure(settings).serve(&[]);
        Self {
            provider: receiver.connect(),
            receiver,
            ..self
        }
    }

    fn push_active(&mut self, users: Range<usize>, is_active: bool) {
        for id in &self.ids[users] {
            let change = json!([{"op": "replace", "value": {"active": is_active}}]);
            self.provider.patch(&format!("/Users/{id}"), change, 200);
        }
    }

    /// With a `sync`, so that a run has weighed it whether or not the server's came first.
    fn set_active(&mut self, users: Range<usize>, is_active: bool) -> Outcome {
        self.push_active(users, is_active);
        self.site.sync()
    }

    fn group(&mut self, name: &str, users: Range<usize>) -> String {
        let group = json!({"displayName": name, "members": self.ids[users]});
        format!("/Groups/{}", self.provider.create("/Groups", group))
    }

    fn parked(&self) -> usize {
        self.site.getent(&["passwd"]).stdout.matches(PARKED).count()
    }
}

#[test]
fn users_unassigned_one_by_one_stop_at_the_guard_until_force() {
    let mut tenant = Tenant::with("");
    for user in 0..10 {
        tenant.push_active(user..user + 1, false);
        wait_until("the user is parked", || tenant.parked() == user + 1);
    }
    tenant.push_active(10..11, false);
    let objection = "with the runs of the last 1h, it would take away 11 of 40 active users";
    let site = &tenant.site;
    wait_until("the guard refuses", || site.serve_log().contains(objection));
    site.builder(&["status"])
        .run()
        .exits(1)
        .complains(objection);
    site.builder(&["sync", "--dry-run"])
        .run()
        .exits(3)
        .complains(objection);
    assert_eq!(tenant.parked(), 10);

    site.builder(&["sync", "--force"]).run().succeeds();
    site.builder(&["status"]).run().succeeds();
    tenant.set_active(11..12, false).succeeds();
    assert_eq!(tenant.parked(), 12);
}

#[test]
fn removals_age_out_of_the_window_but_a_refusal_stands_until_it_is_mended() {
    const PAST_THE_WINDOW: Duration = Duration::from_secs(2);
    let mut tenant = Tenant::with("guard.push_window = '1s'");
    tenant.set_active(0..8, false).succeeds();
    thread::sleep(PAST_THE_WINDOW);
    tenant.site.sync().succeeds();
    tenant.site.configure("");
    tenant.set_active(8..16, false).succeeds();

    tenant.set_active(16..20, false).exits(3);
    tenant.site.configure("guard.push_window = '1s'");
    thread::sleep(PAST_THE_WINDOW);
    tenant.site.sync().exits(3);

    tenant.site.configure("");
    tenant.set_active(8..20, true).succeeds();
    tenant.set_active(8..12, false).succeeds();
    assert_eq!(tenant.parked(), 12);
}

#[test]
fn sudoers_added_a_few_at_a_time_count_together_unless_they_are_the_first() {
    let mut tenant = Tenant::with("access.sudo = ['admins']");
    let group = tenant.group("admins", 0..0);
    let mut promote = |users: Range<usize>, flags: &[&str]| {
        let add = json!([{"op": "add", "path": "members", "value": tenant.ids[users]}]);
        tenant.provider.patch(&group, add, 204);
        tenant.site.builder(flags).run()
    };
    promote(0..6, &["sync"]).succeeds();
    promote(6..12, &["sync"]).succeeds();
    promote(12..13, &["sync", "--force"]).succeeds();
    promote(13..19, &["sync"]).succeeds();
    promote(19..25, &["sync"])
        .exits(3)
        .complains("sudoers to the present 13");
}

/// Its own cache holds only the last user.
fn publisher() -> Tenant {
    let site = Site::for_pushes();
    site.builder(&["keygen"])
        .arg(site.path("signing.key"))
        .run()
        .succeeds();
    std::fs::create_dir(site.path("www")).unwrap();
    site.configure(&format!(
        "access.login = ['staff']
        [target.snapshot]
        cluster = 'test'
        url = 'file://{}'
        signing_key_file = 'signing.key'",
        site.path("www/people").display()
    ));
    let mut tenant = Tenant::start(site);
    tenant.group("staff", 39..40);
    tenant.site.sync().succeeds();
    tenant
}

#[test]
fn a_publisher_counts_those_whom_only_its_nodes_let_in() {
    let mut tenant = publisher();
    tenant.set_active(0..6, false).succeeds();
    tenant
        .set_active(6..12, false)
        .exits(3)
        .complains("12 of 40 active users");
}

#[test]
fn losses_count_once_whether_or_not_their_snapshot_could_be_written() {
    let mut tenant = publisher();
    let (www, away) = (tenant.site.path("www"), tenant.site.path("away"));
    std::fs::rename(&www, &away).unwrap();
    tenant.site.write("www", "not a folder");
    tenant.set_active(0..6, false).exits(4);
    tenant.set_active(6..10, false).exits(4);
    tenant.site.sync().exits(4);
    tenant
        .set_active(10..11, false)
        .exits(3)
        .complains("11 of 40 active users");
    tenant.set_active(10..11, true).exits(4);

    std::fs::remove_file(&www).unwrap();
    std::fs::rename(&away, &www).unwrap();
    tenant.site.sync().succeeds();
    tenant.site.sync().succeeds();
    tenant
        .set_active(10..11, false)
        .exits(3)
        .complains("11 of 40 active users");
}

#[test]
fn a_mistake_can_be_undone_but_older_deactivations_return_ten_at_most() {
    let mut tenant = Tenant::with("guard.max_removed_percent = 50");
    tenant.set_active(0..18, false).succeeds();
    let mut tenant = tenant.reconfigured("");
    tenant.set_active(18..19, false).exits(3);
    tenant.set_active(18..19, true).succeeds();
    tenant.set_active(0..18, true).succeeds();

    tenant.push_active(0..20, false);
    tenant.site.builder(&["sync", "--force"]).run().succeeds();
    tenant.set_active(0..6, true).succeeds();
    tenant
        .set_active(6..12, true)
        .exits(3)
        .complains("parked users back in");
}

#[test]
fn a_refusal_outlives_the_loss_of_its_entry_but_not_a_reset() {
    let mut tenant = Tenant::with("");
    tenant.set_active(0..6, false).succeeds();
    tenant.set_active(6..12, false).exits(3);
    let Tenant { receiver, site, .. } = tenant;
    receiver.terminate();
    std::fs::remove_file(site.path("var/state/state.db")).unwrap();
    site.sync().exits(3).complains("lost or damaged");
    site.write("var/state/recent-losses.json", "{");
    site.sync().exits(3).complains("lost or damaged");
    site.builder(&["state", "reset", "guard-window"])
        .run()
        .succeeds();
    site.sync().succeeds();
}

#[test]
fn a_damaged_memory_is_started_afresh_with_a_warning() {
    let site = Site::for_pushes();
    site.serve(&[]).connect().add_user("u1");
    site.write("var/state/recent-losses.json", "{");
    site.sync()
        .succeeds()
        .complains("the guard forgets the earlier runs");
    site.sync().succeeds().has_no_complaint();
}
