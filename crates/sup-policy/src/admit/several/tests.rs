//! Random histories of three sources that all want the same few names and ids.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fastrand::Rng;
use sup_config::{Section, Tree};
use sup_io::quota::Quota;
use sup_model::checked::fold_case;
use sup_model::directory::{Directory, Standing};
use sup_model::encoding::{decode, encode};
use sup_model::origin::Origin;
use sup_model::records::{Member, RawGroup, RawId, RawRecords, RawUser, StableId};

use super::Part;
use crate::accounts::{Accounts, SourceDefaults};
use crate::admit::Admission;
use crate::ledger::Book;
use crate::local_accounts::LocalAccounts;
use crate::source_rules::SourceRules;

const NAMES: [&str; 7] = ["a", "b", "c", "d", "e", "A", "g"];

fn rules(rng: &mut Rng) -> (Accounts, Vec<SourceRules>) {
    let shaping = [
        "",
        "on_departure = 'disable'",
        "personal_groups = true",
        "on_id_mismatch = 'adopt'",
    ];
    let toml = format!(
        "[accounts]\nid_pool = '2008-9999'\n{}\n[s0]\n[s1]\n[s2]\nmay_join = ['g']",
        rng.choice(shaping).unwrap()
    );
    let file = Path::new("sup.toml");
    let tree = Tree::new(file, sup_config::parse(file, &toml).unwrap());
    let root = Section::root(&tree, &["accounts", "s0", "s1", "s2"]).unwrap();
    let site = Accounts::read(&root, SourceDefaults::NONE).unwrap();
    let sources = ["s0", "s1", "s2"].map(|name| {
        let section = root.unchecked_section(name).unwrap();
        SourceRules::read((name, &section), name == "s0", SourceDefaults::NONE, &site).unwrap()
    });
    (site, sources.into())
}

/// The source is written in each shell, so that the outcome shows who was given what.
fn change(records: &mut RawRecords, source: usize, rng: &mut Rng) {
    let id = |rng: &mut Rng| match rng.u32(1996..2012) {
        ..2000 => RawId::Missing,
        id => RawId::Number(id),
    };
    let (name, origin) = (
        rng.choice(NAMES).unwrap(),
        Origin::Named(rng.u64(..).to_string().into()),
    );
    match rng.u8(..7) {
        0 => records.users.retain(|it| it.name != name),
        1 => records.groups.retain(|it| it.name != name),
        2 => records.groups.push(RawGroup {
            origin,
            handle: None,
            stable_id: None,
            name: name.into(),
            gid: id(rng),
            alternatives: Vec::new(),
            members: NAMES
                .map(|it| Member::Name(it.into()))
                .into_iter()
                .collect(),
            may_grant: true,
        }),
        _ => {
            records.users.retain(|it| it.name != name);
            records.users.push(RawUser {
                stable_id: rng.bool().then(|| StableId(rng.u8(..6).to_string().into())),
                shell: format!("/{source}").into(),
                uid: id(rng),
                gid: if rng.bool() { id(rng) } else { RawId::Missing },
                ..RawUser::new(origin, name.into())
            });
        }
    }
}

fn assert_is_sound(directory: &Directory, book: &Book, seed: u64) {
    let names = BTreeSet::from_iter(directory.users.iter().map(|it| fold_case(it.name.as_str())));
    assert_eq!(names.len(), directory.users.len(), "seed {seed}");
    let held = Vec::from_iter(book.users.iter().flat_map(|it| it.ids()));
    assert_eq!(BTreeSet::from_iter(&held).len(), held.len(), "seed {seed}");
}

fn assert_travels(directory: &Directory, seed: u64) {
    let decoded = decode(&encode(directory, "").unwrap(), Quota::AMPLE);
    let decoded = decoded
        .unwrap_or_else(|it| panic!("seed {seed}: {it}"))
        .directory;
    assert_eq!(decoded.groups, directory.groups, "seed {seed}");
}

#[test]
fn no_name_uid_or_group_passes_to_a_later_source() {
    for seed in 0..80 {
        let mut rng = Rng::with_seed(seed);
        let (site, sources) = rules(&mut rng);
        let (mut records, mut book) = (vec![RawRecords::default(); 3], Book::default());
        let (mut names, mut uids) = (BTreeMap::new(), BTreeMap::new());
        for step in 1..=30 {
            let source = rng.usize(..3);
            change(&mut records[source], source, &mut rng);
            let parts = sources.iter().zip(&records);
            let parts = Vec::from_iter(parts.map(|(rules, it)| Part {
                rules,
                records: Some(it),
            }));
            let admission = Admission {
                rules: &site,
                local: &LocalAccounts::parse("", ""),
                is_published: &|_| false,
                now: 0,
            };
            let (admitted, _) = admission
                .admit_sources(&parts, [].into_iter(), &mut book)
                .unwrap();
            let directory = &admitted.directory;
            assert_is_sound(directory, &book, seed);
            if step == 30 {
                assert_travels(directory, seed);
            }
            let active = directory
                .users
                .iter()
                .zip(0..)
                .filter(|it| it.0.standing == Standing::Active);
            for (user, place) in active {
                let source = &user.shell.as_str()[1..];
                let by_name = names.insert(
                    fold_case(user.name.as_str()).into_owned(),
                    source.to_owned(),
                );
                for earlier in by_name
                    .into_iter()
                    .chain(uids.insert(user.uid, source.to_owned()))
                {
                    assert!(*source <= *earlier, "seed {seed}: {user:?}");
                }
                for (group, origin) in directory.groups.iter().zip(&admitted.group_origins) {
                    let is_in =
                        group.members.contains(&place) || group.identity.gid() == Some(user.gid);
                    let is_own = origin
                        .as_ref()
                        .unwrap()
                        .to_string()
                        .starts_with(&format!("s{source}"));
                    let may_join = source == "2" && group.identity.name() == "g";
                    assert!(
                        !is_in || is_own || may_join,
                        "seed {seed}: {user:?} in {group:?}"
                    );
                }
            }
        }
    }
}
