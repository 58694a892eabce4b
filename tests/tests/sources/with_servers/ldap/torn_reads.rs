//! A directory that changes between the search for users and that for groups.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use sup_tests::ldap::{BASE, Entry, Slapd, before_each_group_search};
use sup_tests::loopback::Server;
use sup_tests::{Outcome, Run, Site};

/// `u0` to `u9` may log in. `u0` has sudo.
struct Moving {
    site: Site,
    slapd: Arc<Slapd>,
    changes: Arc<Mutex<VecDeque<String>>>,
    _relay: Server,
}

impl Moving {
    /// One with a change marker, and one without.
    fn both() -> [Self; 2] {
        [Slapd::setup().with_change_marker(), Slapd::setup()].map(|setup| {
            let names = Vec::from_iter((0..10).map(|it| format!("u{it}")));
            let users = names
                .iter()
                .zip(20000..)
                .map(|(name, uid)| Entry::user(name, uid));
            let groups = [
                Entry::group("hpc", 30001).with_all("memberUid", &names),
                Entry::group("admins", 30002).with("memberUid", "u0"),
            ];
            let slapd = Arc::new(setup.entries(users).entries(groups).start());
            let changes = Arc::<Mutex<VecDeque<String>>>::default();
            let (server, queue) = (Arc::downgrade(&slapd), changes.clone());
            let _relay = before_each_group_search(slapd.address(), move || {
                if let Some(change) = queue.lock().unwrap().pop_front() {
                    server.upgrade().unwrap().modify(&change);
                }
            });
            let site = Site::of_ldap(&format!("ldap://{}", _relay.address()));
            site.configure("[access]\nlogin = ['hpc']\nsudo = ['admins']")
                .sync()
                .succeeds();
            Self {
                site,
                slapd,
                changes,
                _relay,
            }
        })
    }

    fn reads(&self) -> usize {
        self.slapd
            .log()
            .matches("scope=2 deref=0 filter=\"(objectClass=posixAccount)")
            .count()
    }

    /// Makes one change in each read, and checks that there are so many reads.
    #[track_caller]
    fn sync_during(&self, changes: &[String], reads: usize) -> Outcome {
        *self.changes.lock().unwrap() = changes.iter().cloned().collect();
        let before = self.reads();
        let outcome = self.site.builder(&["sync", "--full"]).run();
        assert!(
            (changes.len()..=reads).contains(&(self.reads() - before)),
            "{outcome}"
        );
        outcome
    }
}

fn member(group: &str, change: &str, name: &str) -> String {
    format!(
        "dn: cn={group},ou=groups,{BASE}\nchangetype: modify\n{change}: memberUid\nmemberUid: {name}\n\n"
    )
}

fn rename(old: &str, new: &str) -> String {
    format!(
        "dn: uid={old},ou=people,{BASE}\nchangetype: modrdn\nnewrdn: uid={new}\ndeleteoldrdn: 1\n\n"
    ) + &member("hpc", "delete", old)
        + &member("hpc", "add", new)
}

#[test]
fn a_rename_between_the_searches_is_a_rename() {
    for moving in Moving::both() {
        let outcome = moving.sync_during(&[rename("u1", "anne")], 3);
        outcome
            .succeeds()
            .says("renamed from u1")
            .never_shows("- user");
    }
}

#[test]
fn a_name_that_is_reused_between_the_searches_gives_its_former_holder_nothing() {
    for moving in Moving::both() {
        let newcomer = Entry::user("u1", 20099).ldif() + &member("admins", "add", "u1");
        let outcome = moving.sync_during(&[rename("u1", "anne") + &newcomer], 3);
        outcome.succeeds().never_shows("login -> sudo");
        assert_eq!(moving.site.id_of("passwd", "u1"), 20099);
    }
}

#[test]
fn a_directory_that_never_stands_still_gets_its_revocations_published() {
    for moving in Moving::both() {
        moving.slapd.modify(&member("hpc", "delete", "u9"));
        let renames = [rename("u1", "a"), rename("u2", "b"), rename("u3", "c")];
        let outcome = moving.sync_during(&renames, 3).succeeds().says("- user u9");
        assert_eq!(outcome.stdout.matches("- user").count(), 1, "{outcome}");

        moving.slapd.modify(&member("admins", "delete", "u0"));
        let renames = [rename("a", "d"), rename("d", "e"), rename("e", "f")];
        let outcome = moving.sync_during(&renames, 3).succeeds();
        outcome.says("sudo -> login").never_shows("- user");
        moving
            .site
            .sync()
            .succeeds()
            .says("renamed from e")
            .never_shows("- user");
    }
}

#[test]
fn changes_that_concern_nobodys_access_cost_no_second_read() {
    for moving in Moving::both() {
        moving.sync_during(&[], 1).succeeds().says("No change");
        let gecos = format!(
            "dn: uid=u1,ou=people,{BASE}\nchangetype: modify\nreplace: gecos\ngecos: New\n"
        );
        moving.sync_during(&[gecos], 1).succeeds();
        moving.sync_during(&[], 1).succeeds().says("1 changed");
    }
}
