//! Laying SUP's answers beside SSSD's. Each difference needs a row in the manual's table.

use std::collections::BTreeSet;

use super::answers::{Answers, Topic};

/// A line `# Row: subject; subject/part`, where `%` starts the name of a group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Known {
    pub row: String,
    subject: String,
    part: Option<String>,
}

impl Known {
    pub fn all_in(text: &str) -> Vec<Self> {
        let lines = text.lines().filter_map(|it| it.strip_prefix("# "));
        let rows = lines.filter_map(|line| line.split_once(": "));
        let known = rows.flat_map(|(row, topics)| {
            topics.split("; ").map(move |topic| {
                let mut pieces = topic.split('/');
                Self {
                    row: row.into(),
                    subject: stem(pieces.next().unwrap()),
                    part: pieces.next().map(String::from),
                }
            })
        });
        known.collect()
    }
}

/// What stays of a name, whatever a file says of case, spaces and domains.
fn stem(name: &str) -> String {
    let name = name.to_lowercase().replace(' ', "_");
    let ends = ["@example.org", "@example", ".example"];
    let short = ends.iter().find_map(|end| name.strip_suffix(end));
    short.unwrap_or(&name).into()
}

#[derive(Default)]
pub struct Verdict {
    /// The rows that account for a difference.
    pub rows: BTreeSet<String>,
    pub used: BTreeSet<Known>,
    pub unexplained: Vec<String>,
}

pub struct Comparison<'a> {
    pub sssd: &'a Answers,
    pub sup: &'a Answers,
    pub known: &'a [Known],
    /// Those whom SUP parks whatever `[access]` says. All others have to resolve as under SSSD.
    pub parked: &'a BTreeSet<String>,
}

fn get<'a>(answers: &'a Answers, subject: &str, part: &'static str) -> Option<&'a str> {
    answers.get(&(subject.into(), part)).map(String::as_str)
}

impl Comparison<'_> {
    pub fn verdict(&self) -> Verdict {
        let mut verdict = Verdict::default();
        for topic in BTreeSet::from_iter(self.sssd.keys().chain(self.sup.keys())) {
            let (sssd, sup) = (self.sssd.get(topic), self.sup.get(topic));
            if sssd != sup && !self.explain(topic, &mut verdict) {
                let (subject, part) = topic;
                let line = format!("{subject}/{part}: SSSD {sssd:?}, SUP {sup:?}");
                verdict.unexplained.push(line);
            }
        }
        verdict
    }

    fn explain(&self, (subject, part): &Topic, verdict: &mut Verdict) -> bool {
        let [sssd, sup] = [self.sssd, self.sup].map(|it| get(it, subject, part));
        // Somebody whom only SUP lets in is never covered by a word on their whole entry.
        if (*part, sup) == ("login", Some("yes")) {
            return self.is_known(subject, Some(part), verdict);
        }
        let by_rule = match (*part, sssd, sup) {
            ("shell" | "groups", Some(_), Some(_)) if self.is_parked(subject) => "Parked users",
            ("login", Some("refused" | "no-shell"), Some("refused" | "no-shell")) => return true,
            ("shell", Some(""), Some("/bin/sh")) => "Empty fields",
            ("home", Some(""), Some(home)) if home.starts_with("/home/") => "Empty fields",
            _ if self.is_known(subject, None, verdict) => return true,
            _ if self.is_known(subject, Some(part), verdict) => return true,
            ("members", Some(sssd), Some(sup)) => {
                return odd_ones(sssd, sup).all(|user| self.explain_member(user, verdict));
            }
            ("groups", Some(sssd), Some(sup)) => {
                return odd_ones(sssd, sup).all(|gid| self.explain_gid(gid, verdict));
            }
            _ => return false,
        };
        verdict.rows.insert(by_rule.into());
        true
    }

    fn explain_member(&self, user: &str, verdict: &mut Verdict) -> bool {
        let is_nobody = [self.sssd, self.sup].map(|it| get(it, user, "uid")) == [None, None];
        let row = match () {
            () if is_nobody => "Members",
            () if self.is_parked(user) => "Parked users",
            () => return self.is_known(user, None, verdict),
        };
        verdict.rows.insert(row.into());
        true
    }

    fn explain_gid(&self, gid: &str, verdict: &mut Verdict) -> bool {
        (self.sssd.iter().chain(self.sup))
            .filter(|((subject, part), it)| {
                subject.starts_with('%') && *part == "gid" && *it == gid
            })
            .any(|((group, _), _)| self.is_known(group, None, verdict))
    }

    fn is_parked(&self, user: &str) -> bool {
        self.parked.contains(user) && get(self.sup, user, "login") == Some("refused")
    }

    fn is_known(&self, subject: &str, part: Option<&str>, verdict: &mut Verdict) -> bool {
        let subject = stem(subject);
        let found =
            (self.known.iter()).find(|it| it.subject == subject && it.part.as_deref() == part);
        verdict.rows.extend(found.map(|it| it.row.clone()));
        verdict.used.extend(found.cloned());
        found.is_some()
    }
}

fn odd_ones<'a>(one: &'a str, other: &'a str) -> impl Iterator<Item = &'a str> {
    let [one, other] = [one, other].map(|it| BTreeSet::from_iter(it.split_terminator(',')));
    (&one ^ &other).into_iter()
}

#[test]
fn a_word_on_somebodys_entry_does_not_cover_their_getting_in() {
    let answers = |home: &str, login: &str| {
        let parts = [("home", home), ("login", login)];
        Answers::from_iter(parts.map(|(part, it)| (("ann".into(), part), it.into())))
    };
    let unexplained = |known| {
        let (sssd, sup) = (&answers("/a", "refused"), &answers("/b", "yes"));
        let (known, parked) = (&Known::all_in(known), &BTreeSet::new());
        Comparison {
            sssd,
            sup,
            known,
            parked,
        }
        .verdict()
        .unexplained
        .len()
    };
    assert_eq!(unexplained(""), 2);
    assert_eq!(unexplained("# Row: ann"), 1);
    assert_eq!(unexplained("# Row: ann; ann/login"), 0);
}
