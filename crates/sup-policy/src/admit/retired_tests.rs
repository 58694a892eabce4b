use sup_model::directory::Standing;
use sup_model::records::{RawUser, StableId};

use super::retired::before_deletion;
use super::*;
use crate::accounts::{IdRange, NamePolicy, OnDeparture, SourceDefaults};

const DELETED: &str = "3f2504e04f8941d39a0c0305e82c3301ana";

struct Site {
    rules: Accounts,
    has_stable_ids: bool,
    book: Book,
}

/// The person, their name in the source, and whether they are active.
type Record<'a> = (u8, &'a str, bool);

impl Site {
    fn new(names: NamePolicy, on_departure: OnDeparture, has_stable_ids: bool) -> Self {
        let rules = Accounts {
            id_pool: Some(IdRange(5000..=5999)),
            names,
            on_departure,
            ..sup_config::defaults(|root| Accounts::read(root, SourceDefaults::NONE)).unwrap()
        };
        let book = Book::default();
        Self {
            rules,
            has_stable_ids,
            book,
        }
    }

    fn plain() -> Self {
        Self::new(NamePolicy::Attribute, OnDeparture::Remove, true)
    }

    /// Each account as `name uid home`, with `parked` after it if it is. A second run must agree.
    fn sync(&mut self, records: &[Record<'_>]) -> Vec<String> {
        let first = self.sync_once(records);
        assert_eq!(self.sync_once(records), first);
        first
    }

    fn sync_once(&mut self, records: &[Record<'_>]) -> Vec<String> {
        let user = |&(person, name, is_active): &Record<'_>| RawUser {
            stable_id: (self.has_stable_ids).then(|| StableId(person.to_string().into())),
            email: format!("{name}@example.org").into(),
            gecos: "Ana".into(),
            inactive: !is_active,
            ..RawUser::new(Origin::Named(person.to_string().into()), name.into())
        };
        let raw = RawRecords {
            users: records.iter().map(user).collect(),
            ..RawRecords::default()
        };
        let admission = Admission {
            rules: &self.rules,
            local: &LocalAccounts::parse("", ""),
            is_published: &|_| false,
            now: 0,
        };
        let users = admission
            .admit(raw, &mut self.book)
            .unwrap()
            .directory
            .users;
        let lines = users.iter().map(|it| {
            let parked = if it.standing == Standing::Active {
                ""
            } else {
                " parked"
            };
            format!(
                "{} {} {}{parked}",
                it.name.as_str(),
                it.uid.get(),
                it.home.as_str()
            )
        });
        lines.collect()
    }
}

#[test]
fn a_deletion_is_a_departure_under_the_old_name_and_a_restore_undoes_it() {
    let (renamed, deleted, newcomer) = ((1, DELETED, true), (1, DELETED, false), (2, "ana", true));
    let histories: [&[&[Record<'_>]]; 4] = [
        &[&[deleted], &[deleted, newcomer]],
        &[&[deleted, newcomer]],
        &[&[renamed], &[renamed, newcomer], &[deleted, newcomer]],
        &[&[(1, "ana", false)], &[deleted, newcomer], &[renamed]],
    ];
    for (names, name) in [
        (NamePolicy::Attribute, "ana"),
        (NamePolicy::Email, "ana"),
        (NamePolicy::FullName, "ana_01"),
        (NamePolicy::PrefixAndUid("u".into()), "u5000"),
    ] {
        for on_departure in [OnDeparture::Remove, OnDeparture::Disable] {
            for (history, has_stable_ids) in
                histories.iter().flat_map(|it| [(it, true), (it, false)])
            {
                // Only a stable id tells a deletion that is still active from a newcomer.
                if !has_stable_ids && history.iter().any(|it| it.contains(&renamed)) {
                    continue;
                }
                let mut site = Site::new(names.clone(), on_departure, has_stable_ids);
                let account = format!("{name} 5000 /home/{name}");
                assert_eq!(site.sync(&[(1, "ana", true)]), [&*account]);
                for records in *history {
                    let accounts = site.sync(records);
                    assert_eq!(accounts[0], format!("{account} parked"), "{records:?}");
                    assert!(
                        accounts[1..].iter().all(|it| !it.contains(name)),
                        "{accounts:?}"
                    );
                }
                // Without stable ids, a newcomer who has got another name answers to `ana` too.
                if has_stable_ids || name == "ana" {
                    assert_eq!(site.sync(&[(1, "ana", true)])[0], account);
                }
            }
        }
    }
}

#[test]
fn a_parked_user_keeps_a_name_that_is_only_added_to_and_gives_up_one_that_is_replaced() {
    for moved_aside in ["deleted_ana", "ana.old", "ANA-2026"] {
        let mut site = Site::plain();
        site.sync(&[(1, "ana", true)]);
        let records = [(1, moved_aside, false), (2, "ana", true)];
        assert_eq!(site.sync(&records), ["ana 5000 /home/ana parked"]);
        assert_eq!(
            site.sync(&[(1, "x17", false), (2, "ana", true)]),
            ["ana 5001 /home/ana", "x17 5000 /home/x17 parked"]
        );
    }
    let mut site = Site::plain();
    site.sync(&[(1, "ana", true)]);
    site.sync(&[(1, "ana.li", false)]);
    assert_eq!(
        site.sync(&[(1, "ana.li", true)]),
        ["ana.li 5000 /home/ana.li"]
    );
}

#[test]
fn the_name_is_free_once_the_record_has_gone_unless_leavers_are_kept() {
    for (on_departure, expected) in [
        (OnDeparture::Remove, "ana 5001 /home/ana"),
        (OnDeparture::Disable, "ana 5000 /home/ana parked"),
    ] {
        let mut site = Site::new(NamePolicy::Attribute, on_departure, true);
        site.sync(&[(1, "ana", true)]);
        site.sync(&[(1, DELETED, false)]);
        assert_eq!(site.sync(&[(2, "ana", true)]), [expected]);
    }
}

#[test]
fn one_who_is_first_seen_deleted_has_the_old_name_too() {
    for names in [NamePolicy::Attribute, NamePolicy::Email] {
        let mut site = Site::new(names, OnDeparture::Remove, true);
        assert_eq!(
            site.sync(&[(1, DELETED, false)]),
            ["ana 5000 /home/ana parked"]
        );
        assert_eq!(site.sync(&[(1, "ana", true)]), ["ana 5000 /home/ana"]);
    }
}

/// An active user may have such a name, which leaves the ledger as release 0.1.0 did.
#[test]
fn a_recorded_rename_is_undone_unless_a_newcomer_has_the_name_already() {
    let (deleted, newcomer) = ((1, DELETED, false), (2, "ana", true));
    let mut site = Site::plain();
    assert_eq!(
        site.sync(&[(1, DELETED, true)]),
        [format!("{DELETED} 5000 /home/{DELETED}")]
    );
    assert_eq!(
        site.sync(&[deleted, newcomer]),
        ["ana 5000 /home/ana parked"]
    );

    for has_stable_ids in [true, false] {
        let mut site = Site::new(NamePolicy::Attribute, OnDeparture::Remove, has_stable_ids);
        site.sync(&[(1, DELETED, true), newcomer]);
        let leaver = format!("{DELETED} 5000 /home/{DELETED} parked");
        assert_eq!(
            site.sync(&[deleted, newcomer]),
            [&leaver, "ana 5001 /home/ana"]
        );
    }
}

#[test]
fn only_32_hex_digits_before_a_name_mark_a_deletion() {
    let id = &DELETED[..32];
    for (name, old) in [
        (
            format!("{}ada@example.org", id.to_uppercase()),
            Some("ada@example.org"),
        ),
        (format!("{id}zoë"), Some("zoë")),
        (id.to_owned(), None),
        (format!("{id}@example.org"), None),
        (format!("{id}{id}"), None),
        (format!("{}éna", &id[1..]), None),
    ] {
        assert_eq!(before_deletion(&name), old, "{name}");
    }
}

#[test]
fn an_active_record_with_such_a_name_takes_nobodys_account() {
    let mut site = Site::new(NamePolicy::Attribute, OnDeparture::Remove, false);
    site.sync(&[(1, "ana", true)]);
    let accounts = site.sync(&[(1, "ana", true), (2, DELETED, true)]);
    assert_eq!(accounts[1], "ana 5000 /home/ana");
}
