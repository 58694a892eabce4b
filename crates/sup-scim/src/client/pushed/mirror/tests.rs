use std::fs;
use std::path::Path;

use fastrand::Rng;
use rusqlite::{Connection, params};
use serde_json::json;
use sup_config::{Section, Tree};
use sup_store::Store;

use super::*;
use crate::client::preset;

/// Few, so that names clash, and a member is now known and now not.
const IDS: u32 = 8;

struct Site(Store);

impl Drop for Site {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.0.folder());
    }
}

impl Site {
    fn new(name: &str) -> Self {
        let folder = format!("sup-mirror-{}-{name}", std::process::id());
        let store = Store::at(std::env::temp_dir().join(folder));
        fs::create_dir_all(store.state_dir()).unwrap();
        Database::create(&store).unwrap();
        Self(store)
    }

    fn execute(&self, statement: &str, values: impl rusqlite::Params) {
        let connection = Connection::open(Database::path(&self.0)).unwrap();
        connection
            .pragma_update(None, "synchronous", "OFF")
            .unwrap();
        connection.execute(statement, values).unwrap();
    }

    fn put(&self, kind: Kind, resource: &Value) {
        let (id, body) = (resource["id"].as_str(), resource.to_string());
        self.execute(
            "INSERT INTO resources (kind, id, folded_name, body, checksum) VALUES (?, ?2, ?2, ?, ?)
             ON CONFLICT DO UPDATE SET body = excluded.body, checksum = excluded.checksum",
            params![kind.name(), id, body, crc32fast::hash(body.as_bytes())],
        );
    }

    fn read(&self, mirror: &Mirror, attributes: &Attributes, now: i64) -> Parsed {
        let database = Database::open(&self.0).unwrap();
        let read = Parsed::read(&database, mirror.take(), attributes, Quota::AMPLE, now);
        read.unwrap().1.unwrap()
    }

    fn read_whole(&self, attributes: &Attributes) -> RawRecords {
        let (mut users, mut groups) = (Vec::new(), Vec::new());
        let scanned = Database::open(&self.0).unwrap().scan(|row| {
            match row.kind {
                Kind::User => users.push(parse(row, attributes)?),
                Kind::Group => groups.push(parse(row, attributes)?),
            }
            Ok(())
        });
        scanned.unwrap();
        join::records(users, groups)
    }
}

fn attributes(toml: &str) -> Attributes {
    let file = Path::new("sup.toml");
    let tree = Tree::new(
        file,
        sup_config::parse(file, &format!("[a]\n{toml}")).unwrap(),
    );
    let section = Section::root(&tree, &["a"]).unwrap().unchecked_section("a");
    Attributes::new(section.unwrap().read().unwrap(), &preset::PUSHED, "").unwrap()
}

fn user(rng: &mut Rng) -> Value {
    let id = rng.u32(..IDS);
    let name = if rng.bool() { id } else { rng.u32(..IDS) };
    json!({
        "id": id.to_string(), "userName": format!("u{name}"), "nickName": format!("n{id}"),
        "active": ([json!(true), json!(false), json!(null)][rng.usize(..3)]),
    })
}

fn group(rng: &mut Rng) -> Value {
    let members = Vec::from_iter((0..rng.usize(..3)).map(|_| {
        let id = rng.u32(..IDS).to_string();
        match rng.u8(..5) {
            0 => json!({"value": id}),
            1 => json!({"value": id, "type": "Group"}),
            2 => json!({"userName": format!("u{id}")}),
            _ => json!({"value": "gone", "display": format!("u{id}")}),
        }
    }));
    json!({"id": rng.u32(..3).to_string(), "displayName": "g", "members": members})
}

#[test]
fn after_each_step_of_a_random_history_it_gives_the_records_of_a_whole_read() {
    let settings = ["", "name = 'nickName'", "member_name = 'members/display'"].map(attributes);
    for seed in 0..4 {
        let (site, other) = (Site::new("history"), Site::new("other"));
        let (path, mirror) = (Database::path(&site.0), Mirror::default());
        let (rng, mut backup) = (&mut Rng::with_seed(seed), fs::read(&path).unwrap());
        let mut attributes = &settings[2];
        for step in 0..200 {
            for _ in 0..rng.usize(1..3) {
                match rng.u8(..25) {
                    0 => attributes = rng.choice(&settings).unwrap(),
                    1 => backup = fs::read(&path).unwrap(),
                    2 => fs::write(&path, &backup).unwrap(),
                    3 => {
                        other.put(Kind::User, &user(rng));
                        other.put(Kind::Group, &group(rng));
                        fs::copy(Database::path(&other.0), &path).unwrap();
                    }
                    4..8 => site.execute("DELETE FROM resources WHERE key = ?", [rng.u32(..12)]),
                    8..16 => site.put(Kind::Group, &group(rng)),
                    _ => site.put(Kind::User, &user(rng)),
                }
            }
            let records = mirror.keep(site.read(&mirror, attributes, 0));
            let [ours, whole] = [records, site.read_whole(attributes)].map(|it| format!("{it:?}"));
            assert_eq!(ours, whole, "seed {seed}, step {step}");
        }
    }
}

#[test]
fn only_a_row_that_has_changed_or_whose_start_has_come_is_parsed_again() {
    let (site, mirror) = (Site::new("changed"), Mirror::default());
    let attributes = attributes("valid_from = 'from'");
    site.put(Kind::User, &json!({"id": "a"}));
    site.put(Kind::User, &json!({"id": "b", "from": "2999-01-01"}));
    site.put(Kind::User, &json!({"id": "c"}));
    let parsed = site.read(&mirror, &attributes, 0);
    let start = parsed.next_start().unwrap();
    mirror.keep(parsed);

    site.put(Kind::User, &json!({"id": "c", "active": false}));
    for (now, changed) in [(1, &[2][..]), (start - 1, &[]), (start, &[1])] {
        let parsed = site.read(&mirror, &attributes, now);
        assert_eq!(parsed.users.changed, changed);
        assert!(!parsed.users.has_other_names);
        mirror.keep(parsed);
    }
    let after_the_clock_went_back = site.read(&mirror, &attributes, 0);
    assert!(after_the_clock_went_back.joined.is_none());
}
