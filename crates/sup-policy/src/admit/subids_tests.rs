//! Who has which subordinate ids, over several runs.

use sup_model::directory::Directory;
use sup_model::findings::IdField;
use sup_model::origin::Origin;
use sup_model::records::{Handle, Member, RawGroup, RawId, RawRecords, RawUser, StableId};
use sup_model::tables::subids::{RawSubids, Span, SubidRange};

use super::Admission;
use crate::accounts::{Accounts, SourceDefaults};
use crate::fixtures::settings;
use crate::ledger::{Book, Export, Published};
use crate::local_accounts::LocalAccounts;

/// Three ranges of ten, from 5000.
const POOL: &str = "subid_pool = '5000-5029'\nsubid_size = 10\n";

#[derive(Clone, Default)]
struct Site {
    keys: String,
    book: Book,
    directory: Directory,
}

fn rules(keys: &str) -> Result<Accounts, sup_config::ConfigError> {
    settings(&format!("[accounts]\n{keys}"), |root| {
        Accounts::read(root, SourceDefaults::NONE)
    })
}

/// `name/uid` is a user, whose stable id is the first letter, and who is disabled after a `!`.
/// `%name/gid/member` is a group, and `+name/first/count` a range of the source's.
fn records(text: &str) -> RawRecords {
    let mut raw = RawRecords::default();
    for record in text.split(' ') {
        let mut parts = record
            .trim_start_matches(['!', '%', '+'])
            .split('/')
            .chain([""; 2]);
        let [name, id, more] = [(); 3].map(|()| parts.next().unwrap());
        let (origin, handle) = (Origin::Named(record.into()), Handle(name.into()));
        if record.starts_with('+') {
            let span = Span::new(id.parse().unwrap(), more.parse().unwrap());
            raw.tables.gives_subids = true;
            raw.tables.subids.push(RawSubids {
                origin,
                owner: name.into(),
                spans: span.map(|it| [it; 2]),
            });
        } else if record.starts_with('%') {
            let mut group = RawGroup {
                origin,
                handle: None,
                stable_id: None,
                name: name.into(),
                gid: RawId::parse(id),
                alternatives: Vec::new(),
                members: Default::default(),
                may_grant: true,
            };
            group
                .members
                .extend((!more.is_empty()).then(|| Member::Name(more.into())));
            raw.groups.push(group);
        } else {
            raw.users.push(RawUser {
                handle: Some(handle),
                stable_id: Some(StableId(name[..1].into())),
                uid: RawId::parse(id),
                gid: RawId::parse(more),
                inactive: record.starts_with('!'),
                ..RawUser::new(origin, name.into())
            });
        }
    }
    raw
}

impl Site {
    /// A step is `= KEYS`, `- NAME` or `-s NAME` for a release, or `RECORDS -> RESULT`. The result
    /// is each range in force, and then the name and cause of each finding.
    #[track_caller]
    fn play(mut self, steps: &[&str]) -> Self {
        for step in steps {
            match step.split_once(' ').unwrap() {
                ("=", keys) => self.keys = keys.into(),
                ("-", name) => drop(self.book.release(name, &[IdField::Uid], false).unwrap()),
                ("-s", name) => self.book.release_subids(name, true).unwrap(),
                _ => {
                    let (given, expected) = step.split_once(" ->").unwrap();
                    assert_eq!(self.sync(given), expected.trim(), "{step} of {steps:?}");
                }
            }
        }
        self
    }

    fn sync(&mut self, given: &str) -> String {
        let mut local = LocalAccounts::parse("local:x:7005:7005", "");
        local.add_subids("local:7019:2");
        let admission = Admission {
            rules: &rules(&self.keys).unwrap(),
            local: &local,
            is_published: &|_| false,
            now: 0,
        };
        let admitted = admission.admit(records(given), &mut self.book).unwrap();
        self.directory = admitted.directory;
        let rows = self.directory.tables.rows::<SubidRange>().unwrap();
        let rows = rows
            .iter()
            .filter(|it| it.is_in_force)
            .map(|it| format!("{}:{it}", it.name));
        let findings = admitted
            .findings
            .iter()
            .map(|it| format!("{}:{}", it.name, it.problem.cause()));
        Vec::from_iter(rows.chain(findings)).join(" ")
    }
}

fn site() -> Site {
    Site {
        keys: POOL.into(),
        ..Site::default()
    }
}

#[test]
#[rustfmt::skip]
fn a_range_stays_its_owners_until_it_is_released() {
    for steps in [
        // A rename, a departure, a namesake and a return.
        &["al/1001 -> al:5000-5009", "anna/1001 -> anna:5000-5009", "bo/1002 -> bo:5010-5019",
          "al/1001 bo/1002 -> al:5000-5009 bo:5010-5019"][..],
        &["al/1001 -> al:5000-5009", "= subid_pool = '6000-6999'\nsubid_size = 100",
          "al/1001 bo/1002 -> al:5000-5009 bo:6000-6099", "= ", "al/1001 bo/1002 ->",
          "= subid_pool = '5000-5999'\nsubid_size = 7", "al/1001 cy/1003 -> al:5000-5009 cy:5014-5020"],
        &["= subid_pool = '5000-5029'\nsubid_size = 10\non_id_mismatch = 'adopt'", "al/1001 -> al:5000-5009",
          "al/1009 -> al:5000-5009 al:renumbered", "- 1001", "al/1009 bo/1001 -> al:5000-5009 bo:5010-5019"],
        &["= subid_pool = '5000-5029'\nsubid_size = 10\nsubid_groups = ['Lab']",
          "al/1001 bo/1002 %lab/2000/bo -> bo:5000-5009", "al/1001/2000 bo/1002 %lab/2000 -> al:5010-5019",
          "al/1001 bo/1002 -> Lab:unknown-subid-group", "al/1001 bo/1002 %lab/2000/bo -> bo:5000-5009"],
        // The disabled get none, but keep one.
        &["!al/1001 bo/1002 -> bo:5000-5009", "al/1001 !bo/1002 -> bo:5000-5009 al:5010-5019"],
        // A released range is given out last.
        &["al/1001 bo/1002 -> al:5000-5009 bo:5010-5019", "bo/1002 -> bo:5010-5019", "- al",
          "bo/1002 cy/1003 di/1004 ed/1005 -> di:5000-5009 bo:5010-5019 cy:5020-5029 ed:subid-pool-full",
          "-s 5025", "bo/1002 di/1004 ed/1005 -> di:5000-5009 bo:5010-5019 ed:5020-5029"],
    ] {
        site().play(steps);
    }
}

#[test]
#[rustfmt::skip]
fn no_range_meets_a_real_id_now_or_later() {
    for steps in [
        &["al/5003 %lab/5019 -> al:5020-5029"][..],
        &["al/1001/5009 -> al:5010-5019"],
        &["a:l/5003 bo/1002 -> bo:5010-5019 a:l:bad-name"],
        &["= subid_pool = '7000-7039'\nsubid_size = 10", "al/1001 -> al:7030-7039"],
        &["= subid_pool = '65530-65549'\nsubid_size = 5", "al/1001 -> al:65540-65544"],
        &["al/1001 -> al:5000-5009", "= ",
          "bo/5009 cy/1003/5000 %lab/5001 -> bo:id-in-subid-range cy:id-in-subid-range lab:id-in-subid-range"],
        &["al/1001 -> al:5000-5009", "= id_pool = '5000-5010'", "bo -> ", "bo cy/5010 -> cy:id-held"],
    ] {
        site().play(steps);
    }
}

#[test]
#[rustfmt::skip]
fn the_sources_ranges_count_unless_they_overlap_anything() {
    for steps in [
        &["al/1001 bo/1002 cy/1003 +al/5020/10 +nobody/5010/10 -> bo:5000-5009 al:5020-5029 cy:subid-pool-full"][..],
        &["al/1001 -> al:5000-5009", "al/1001 bo/1002 +bo/5005/10 -> al:5000-5009 bo:5020-5029 bo:subid-overlap",
          "al/1001 +al/8000/10 -> al:8000-8009", "al/1001 +al/8000/20 -> al:8000-8019", "al/1001 -> al:5000-5009"],
        &["= ", "al/1001 bo/1002 cy/1003 +al/8000/10 +bo/8009/10 +cy/9000/5 +cy/9000/5 -> cy:9000-9004 al:subid-overlap bo:subid-overlap",
          "al/1001 +al/9004/5 -> al:subid-overlap", "cy/1003 +cy/9000/5 +cy/9001/5 -> cy:9000-9004 cy:subid-overlap"],
        &["= id_pool = '9000-9999'",
          "al/1001 +al/0/9 +al/500/9 +al/65000/999 +al/1000/5 +al/7000/9 +al/8999/2 -> al:bad-subid-range al:bad-subid-range \
           al:bad-subid-range al:subid-overlap al:subid-overlap al:subid-overlap"],
        &["= ledger = false", "al/1001 bo/2147483650 +al/2147483648/10 -> al:2147483648-2147483657 bo:id-in-subid-range"],
        &["= ", "bo/2147483650 ->", "al/1001 bo/2147483650 +al/2147483648/10 -> al:subid-overlap"],
    ] {
        site().play(steps);
    }
}

#[test]
fn a_restored_or_imported_ledger_gives_what_the_lost_one_would() {
    let backup = site().play(&["al/1001 bo/1002 -> al:5000-5009 bo:5010-5019"]);
    let lost = backup.clone().play(&[
        "-s al",
        "bo/1002 cy/1003 di/1004 -> di:5000-5009 bo:5010-5019 cy:5020-5029",
        "di/1004 -> di:5000-5009",
    ]);
    assert!(lost.book.continues(&backup.book) && !backup.book.continues(&lost.book));
    let earlier = backup.directory.tables.rows().unwrap();
    assert_eq!(
        lost.book.notes.subids.reassigned(&earlier).unwrap().name,
        "al"
    );

    let (mut restored, mut imported) = (backup.clone(), site());
    restored.book.catch_up(&Published {
        directory: &lost.directory,
        rules: &rules(POOL).unwrap(),
        are_records_lost: false,
        now: 0,
    });
    imported.book.import(Export::of(&lost.book), false).unwrap();
    assert!(
        imported
            .book
            .clone()
            .import(Export::of(&backup.book), false)
            .is_err()
    );
    for site in [lost, restored, imported] {
        site.play(&["al/1001 cy/1003 di/1004 -> di:5000-5009 cy:5020-5029 al:subid-pool-full"]);
    }
}

#[test]
fn a_subuid_file_is_imported_whole_or_not_at_all() {
    let mut site = site().play(&["al/1001 bo/1002 -> al:5000-5009 bo:5010-5019"]);
    let import = |book: &mut Book, text| book.import(Export::parse(text, 0)?, false);
    for (text, complaint) in [
        ("cy:8000:10", "whom the ledger lacks"),
        ("al:5015:10", "would overlap"),
        ("al:1002:1", "would overlap"),
        ("cy:x:5001:100:::", "would overlap"),
        ("al:8000:10\nbo:8009:10", "overlap at"),
        ("al:0:10", "line 1"),
    ] {
        let error = import(&mut site.book.clone(), text)
            .unwrap_err()
            .to_string();
        assert!(error.contains(complaint), "{text}: {error}");
    }
    import(&mut site.book, "1001:8000:10\r\nbo:5010:10\r\n").unwrap();
    site.play(&["al/1001 bo/1002 -> bo:5010-5019 al:8000-8009"]);
}

#[test]
fn a_pool_that_cannot_work_is_refused() {
    for (keys, complaint) in [
        (
            "subid_pool = '100000-999999'\nid_pool = '999999-1999999'",
            "overlaps id_pool",
        ),
        (
            "subid_pool = '100000-999999'\nprimary_gid = 100000",
            "overlaps primary_gid",
        ),
        ("subid_pool = '0-999999'", "below min_id"),
        ("subid_pool = '100000-165534'", "too small"),
        (
            "subid_pool = '100000-165535'\nledger = false",
            "needs the ledger",
        ),
        ("subid_size = 0", "above 0"),
    ] {
        let error = rules(keys).err().unwrap().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}
