//! The entries of the text maps, and the reasons for which two sets of them may differ.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use sup_tests::Site;

/// A map, the name of an entry, and the row of the manual's differences that explains it.
pub type Known = (&'static str, &'static str, &'static str);

/// In `Known`, stands for each map.
pub const ANY: &str = "any";
const MAPS: [&str; 5] = ["passwd", "group", "shadow", "sshkey", "netgroup"];

/// Each line by its map and name.
#[derive(Debug, PartialEq)]
pub struct Answers(BTreeMap<(&'static str, String), String>);

impl Answers {
    pub fn of_maps(site: &Site) -> Self {
        let mut lines = BTreeMap::new();
        for map in MAPS {
            let read = |suffix| fs::read_to_string(site.path(&format!("maps/{map}{suffix}"))).ok();
            let text = [".cache", ".txt", ""].into_iter().find_map(read);
            for line in text.unwrap_or_default().lines() {
                let name = line.split(if map == "netgroup" { ' ' } else { ':' }).next();
                lines.insert((map, name.unwrap().to_owned()), line.to_owned());
            }
        }
        Self(lines)
    }

    fn lines(&self, map: &str) -> BTreeSet<&str> {
        let of_map = self.0.iter().filter(|((it, _), _)| *it == map);
        of_map.map(|(_, line)| line.as_str()).collect()
    }

    #[track_caller]
    pub fn assert_glibc_agrees(&self, site: &Site) {
        for map in ["passwd", "group", "shadow"] {
            let lines = self.lines(map);
            if !lines.is_empty() {
                assert_eq!(lines, site.getent(&[map]).stdout.lines().collect());
            }
        }
    }

    /// Of nsscache's with SUP's, whose passwd is `users`. The error lists what nothing explains.
    pub fn compare(
        &self,
        ours: &Self,
        users: &str,
        known: &[Known],
    ) -> Result<BTreeSet<Known>, String> {
        let active = users
            .lines()
            .filter(|it| !it.ends_with(":/usr/sbin/nologin"));
        let active = BTreeSet::from_iter(active.filter_map(|it| it.split(':').next()));
        let is_user = |name: &str| users.lines().any(|it| it.starts_with(&format!("{name}:")));
        let (mut found, mut unexplained) = (BTreeSet::new(), String::new());
        for key in BTreeSet::from_iter(self.0.keys().chain(ours.0.keys())) {
            let (map, name) = (key.0, key.1.as_str());
            let lines = [self, ours].map(|it| it.0.get(key).map(String::as_str));
            if lines[0] == lines[1] {
                continue;
            }
            let row = match (map, lines) {
                ("group", [Some(theirs), Some(ours)]) if tidy_group(theirs, |_| true) == ours => {
                    Some("Text maps")
                }
                ("group", [Some(theirs), Some(ours)])
                    if tidy_group(theirs, |it| active.contains(it)) == ours =>
                {
                    Some("Members")
                }
                ("shadow", [Some(theirs), Some(ours)]) if theirs == without_idle_zeros(ours) => {
                    Some("Ageing")
                }
                ("shadow", [None, Some(_)]) if self.0.contains_key(&("passwd", name.into())) => {
                    Some("Shadow entries")
                }
                ("shadow" | "sshkey", [Some(_), None]) if !is_user(name) => Some("Text maps"),
                ("sshkey", [Some(theirs), None]) if theirs.ends_with(':') => Some("Text maps"),
                _ => None,
            };
            let listed = || {
                known
                    .iter()
                    .find(|it| [map, ANY].contains(&it.0) && it.1 == name)
            };
            match row.map(|row| (map, ANY, row)).or_else(|| listed().copied()) {
                Some(reason) => _ = found.insert(reason),
                None => {
                    unexplained += &format!("{map}: nsscache {:?}, SUP {:?}\n", lines[0], lines[1])
                }
            }
        }
        if unexplained.is_empty() {
            Ok(found)
        } else {
            Err(unexplained)
        }
    }
}

/// As SUP writes it, with the members that pass.
fn tidy_group(line: &str, stays: impl Fn(&str) -> bool) -> String {
    let fields = Vec::from_iter(line.split(':'));
    let members = BTreeSet::from_iter(fields[3].split(',').filter(|it| stays(it)));
    format!(
        "{}:x:{}:{}",
        fields[0],
        fields[2],
        Vec::from_iter(members).join(",")
    )
}

/// A minimum or a warning of 0 days means the same as none.
fn without_idle_zeros(line: &str) -> String {
    let blank = |(field, place)| {
        if matches!((field, place), ("0", 3 | 5)) {
            ""
        } else {
            field
        }
    };
    Vec::from_iter(line.split(':').zip(0..).map(blank)).join(":")
}
