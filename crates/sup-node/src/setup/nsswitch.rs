//! `users`: `sup` after `files` in nsswitch.conf, with every other service left to answer as it did.
//! With `order = "first"`, `sup_first` starts the line too, and judges the rest of it for itself.
//! authselect's templates of that file are read the same way.

use std::ops::Range;
use std::path::Path;

use sup_cache::early;

use super::edits::{Edit, Edits, read};
use crate::block::with_final_newline;
use crate::error::NodeError;
use crate::settings::Order;

pub const FILE: &str = "/etc/nsswitch.conf";
const VENDORS_FILE: &str = "/usr/etc/nsswitch.conf";
pub const SERVICE: &str = "sup";
/// Each with the database that it follows while it has no line of its own.
pub const DATABASES: [(&str, Option<&str>); 5] = [
    ("passwd", None),
    ("group", None),
    ("shadow", Some("passwd")),
    ("gshadow", Some("group")),
    ("netgroup", None),
];
/// Unlike the group line, this one stops at the first service that knows the user.
pub const INITGROUPS: &str = "initgroups";
const GO_ON: &str = "[SUCCESS=continue]";

/// Without an order, SUP is not wanted.
pub(super) fn plan(order: Option<Order>, edits: &mut Edits) -> Result<(), NodeError> {
    let file = Path::new(FILE);
    // A file with only SUP's lines would hide it.
    if order.is_some() && !file.exists() && Path::new(VENDORS_FILE).exists() {
        return Err(NodeError::VendorsFile(VENDORS_FILE.into(), FILE));
    }
    let add = order.map(|order| move |text: &str| add(text, order));
    edits.want(file, add, remove)
}

pub(super) fn will_name_sup(edits: &[Edit]) -> bool {
    let file = Path::new(FILE);
    let edit = edits.iter().find(|edit| edit.path == file);
    let text = edit.map_or_else(|| read(file).ok().flatten(), |edit| edit.after.clone());
    text.is_some_and(|text| Line::all(&text).any(|line| line.place_of(SERVICE).is_some()))
}

pub struct Line<'a> {
    text: &'a str,
    /// Empty for a comment.
    database: &'a str,
    /// Where its name ends.
    database_end: usize,
    pub services: Vec<Service<'a>>,
}

pub struct Service<'a> {
    pub name: &'a str,
    /// Such as `[NOTFOUND=return]`, or empty.
    actions: &'a str,
    /// Of name and actions, in the line.
    place: Range<usize>,
}

impl<'a> Line<'a> {
    fn all(text: &'a str) -> impl Iterator<Item = Self> {
        text.split_inclusive('\n').map(Self::parse)
    }

    /// The one that glibc goes by.
    pub fn find(text: &'a str, database: &str) -> Option<Self> {
        Self::all(text).filter(|it| it.database == database).last()
    }

    fn parse(text: &'a str) -> Self {
        let code = without_conditions(text.split('#').next().unwrap_or_default());
        let skip = |from: usize, is_skipped: fn(char) -> bool| {
            code.len() - code[from..].trim_start_matches(is_skipped).len()
        };
        let is_space = |c: char| c.is_ascii_whitespace();
        let start = skip(0, is_space);
        let end = skip(start, |c| !c.is_ascii_whitespace() && c != ':');
        let mut at = skip(end, |c| c.is_ascii_whitespace() || c == ':');
        let mut services = Vec::new();
        while at < code.len() {
            let name_end = skip(at, |c| !c.is_ascii_whitespace() && c != '[');
            let next = skip(name_end, is_space);
            let bracket = code[next..].starts_with('[').then(|| {
                let close = code[next..].find(']').map(|close| next + close + 1);
                next..close.unwrap_or(code.trim_ascii_end().len())
            });
            let actions = bracket.and_then(|it| with_its_condition(text, name_end, it));
            let end = actions.as_ref().map_or(name_end, |it| it.end);
            services.push(Service {
                name: &text[at..name_end],
                actions: actions.map_or("", |it| &text[it]),
                place: at..end,
            });
            at = skip(end, is_space);
        }
        Self {
            text,
            database: &text[start..end],
            database_end: end,
            services,
        }
    }

    pub fn place_of(&self, service: &str) -> Option<usize> {
        self.services.iter().position(|it| it.name == service)
    }

    /// The service that reads the local files.
    pub fn place_of_files(&self) -> Option<usize> {
        self.place_of("files").or(self.place_of("compat"))
    }

    /// Through SSSD or an LDAP module, and so without SUP's checks.
    pub(crate) fn asks_the_directory(&self) -> bool {
        self.place_of("sss").or(self.place_of("ldap")).is_some()
    }

    fn is_served(&self) -> bool {
        self.database == INITGROUPS || DATABASES.iter().any(|(name, _)| *name == self.database)
    }

    fn wired(&self, order: Order) -> String {
        let text = Line::parse(&self.without_early_service()).with_sup();
        let line = Line::parse(&text);
        let is_early = ["passwd", "group", INITGROUPS].contains(&line.database);
        // Not at the first service, which may be inside a template's condition.
        let is_gap = |c: char| c.is_ascii_whitespace() || c == ':';
        let rest = text[line.database_end..].trim_start_matches(is_gap);
        let is_plain = line.place_of(SERVICE).is_some() && !rest.trim_ascii().starts_with('[');
        if order == Order::AfterFiles || !is_early || !is_plain {
            return text;
        }
        let head = &text[..text.len() - rest.len()];
        format!("{head}{} {rest}", early::SERVICE)
    }

    fn without_early_service(&self) -> String {
        let Some(at) = self.place_of(early::SERVICE) else {
            return self.text.into();
        };
        let place = &self.services[at].place;
        let rest = self.text[place.end..].trim_start_matches([' ', '\t']);
        Line::parse(&[&self.text[..place.start], rest].concat()).without_early_service()
    }

    fn with_sup(&self) -> String {
        if !self.is_served() {
            return self.text.into();
        }
        let files = self.place_of_files();
        let Some(first) = files.map(|at| &self.services[at]).or(self.services.last()) else {
            let (code, rest) = self
                .text
                .split_at(self.text.find(['#', '\r', '\n']).unwrap_or(self.text.len()));
            let with_files = format!("{code} files {rest}");
            return match Line::parse(&with_files) {
                // A `{` that is never closed hides whatever follows it.
                line if line.services.is_empty() => self.text.into(),
                line => line.with_sup(),
            };
        };
        let is_initgroups = self.database == INITGROUPS;
        let wire = |text: String, before: &Service<'_>| {
            let (name, actions) = (before.name, before.actions);
            let words: &[&str] = match self.place_of(SERVICE) {
                Some(at)
                    if is_initgroups && files.is_some_and(|it| it < at) && actions.is_empty() =>
                {
                    &[name, GO_ON]
                }
                Some(_) => return text,
                // The next service was to be asked after a hit, and still is.
                None if before.goes_on_after_a_hit() && !before.stops_at_a_miss() => {
                    &[name, actions, SERVICE, actions]
                }
                None if is_initgroups => &[name, GO_ON, SERVICE, actions],
                // `[NOTFOUND=return]` would keep sup from being asked, so it moves behind it.
                None => &[name, SERVICE, actions],
            };
            replacing(&text, before.place.clone(), words)
        };
        // Each branch of a template's condition may have its own `files`.
        let has_branches = self.text.contains('{');
        let is_meant =
            |it: &&Service<'_>| it.place == first.place || has_branches && it.name == first.name;
        let meant = self.services.iter().rev().filter(is_meant);
        meant.fold(self.text.into(), wire)
    }

    fn without_sup(&self) -> String {
        let Some(at) = self.place_of(SERVICE) else {
            return self.text.into();
        };
        let (sup, text) = (&self.services[at], self.text);
        let is_blank = |between: Range<usize>| text[between].trim_ascii().is_empty();
        let rest = match (
            at.checked_sub(1).map(|at| &self.services[at]),
            self.services.get(at + 1),
        ) {
            (Some(before), _) if is_blank(before.place.end..sup.place.start) => {
                let actions = if sup.actions.is_empty() {
                    before.actions
                } else {
                    sup.actions
                };
                replacing(
                    text,
                    before.place.start..sup.place.end,
                    &[before.name, actions],
                )
            }
            (None, Some(next)) if is_blank(sup.place.end..next.place.start) => {
                replacing(text, sup.place.start..next.place.start, &[])
            }
            (None, None) => replacing(text, sup.place.clone(), &["files"]),
            _ => replacing(text, sup.place.clone(), &[]),
        };
        Line::parse(&rest).without_sup()
    }
}

fn replacing(text: &str, place: Range<usize>, words: &[&str]) -> String {
    let words = Vec::from_iter(words.iter().copied().filter(|word| !word.is_empty()));
    [&text[..place.start], &words.join(" "), &text[place.end..]].concat()
}

/// With spaces in place of a template's `{exclude if "x"}`, and of all but `a` and `b` in `{if "x":a|b}`.
fn without_conditions(code: &str) -> String {
    let (mut is_condition, mut blanked) = (false, String::new());
    for c in code.chars() {
        is_condition |= c == '{';
        match is_condition || matches!(c, '|' | '}') {
            true => blanked += &" ".repeat(c.len_utf8()),
            false => blanked.push(c),
        }
        is_condition &= !matches!(c, ':' | '}');
    }
    blanked
}

/// The actions in `bracket`, if they are those of the service that ends at `name_end`.
fn with_its_condition(text: &str, name_end: usize, bracket: Range<usize>) -> Option<Range<usize>> {
    let between = text[name_end..bracket.start].trim_ascii_start();
    if between.is_empty() {
        return Some(bracket);
    }
    let rest = text[bracket.end..].trim_ascii_start().strip_prefix('}')?;
    let is_alone = between.starts_with('{') && !between.contains(['|', '}']);
    is_alone.then(|| bracket.start - between.len()..text.len() - rest.len())
}

impl Service<'_> {
    pub fn goes_on_after_a_hit(&self) -> bool {
        self.action_on("success")
            .is_some_and(|action| action != "return")
    }

    pub fn stops_at_a_miss(&self) -> bool {
        self.action_on("notfound")
            .is_some_and(|action| action == "return")
    }

    fn action_on(&self, status: &str) -> Option<String> {
        let (actions, _) = self.actions.split_once('[')?.1.split_once(']')?;
        let spaced = actions.to_ascii_lowercase().replace([']', '='], " ");
        let words = Vec::from_iter(spaced.split_ascii_whitespace());
        let applies = |stated: &str| {
            stated
                .strip_prefix('!')
                .map_or(stated == status, |but| but != status)
        };
        let mut pairs = words.as_chunks().0.iter().rev();
        pairs
            .find(|[stated, _]| applies(stated))
            .map(|[_, action]| (*action).into())
    }
}

pub(super) fn add_to_lines(text: &str, order: Order) -> String {
    Line::all(text).map(|line| line.wired(order)).collect()
}

fn add(text: &str, order: Order) -> String {
    // glibc from 2.33 skips a last line that has no newline.
    add_to_lines(&with_final_newline(text), order) + &missing_lines(text, order)
}

/// For the databases that have none.
pub(super) fn missing_lines(text: &str, order: Order) -> String {
    let mut wired = add_to_lines(&with_final_newline(text), Order::AfterFiles);
    let end = wired.len();
    for (database, leader) in DATABASES {
        if Line::find(&wired, database).is_some() {
            continue;
        }
        let leader = leader.and_then(|leader| Line::find(&wired, leader));
        let names =
            leader.map(|line| Vec::from_iter(line.services.iter().map(|it| it.name)).join(" "));
        let services = names.unwrap_or(format!("files {SERVICE}"));
        wired += &format!("{:16}{services}\n", format!("{database}:"));
    }
    add_to_lines(&wired[end..], order)
}

/// A `sup` that the original had too stays.
pub(super) fn remove(text: &str, original: &str) -> String {
    let ended = with_final_newline(original);
    let wired = add(original, Order::AfterFiles);
    if text == original {
        return text.into();
    }
    let restore = |line: Line<'_>| {
        let text = line.without_early_service();
        let line = Line::parse(&text);
        let mut earlier = Line::all(&ended)
            .filter(|it| it.database == line.database)
            .peekable();
        if earlier.peek().is_none() && Line::all(&wired).any(|added| added.text == line.text) {
            return String::new();
        }
        let mut had_sup = false;
        for old in earlier {
            if old.wired(Order::AfterFiles) == line.text {
                return old.text.into();
            }
            had_sup |= old.place_of(SERVICE).is_some();
        }
        if had_sup || !line.is_served() {
            line.text.into()
        } else {
            line.without_sup()
        }
    };
    Line::all(text).map(restore).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn sup_goes_after_files_and_the_other_services_answer_as_before() {
        for (before, after) in [
            ("passwd:   files systemd\n", "passwd:   files sup systemd\n"),
            ("passwd:\tcompat\r\n", "passwd:\tcompat sup\r\n"),
            ("passwd files # or sup\n", "passwd files sup # or sup\n"),
            (
                "passwd: sss files systemd\n",
                "passwd: sss files sup systemd\n",
            ),
            ("netgroup: nis\n", "netgroup: nis sup\n"),
            (
                "group: files [NOTFOUND=return] ldap\n",
                "group: files sup [NOTFOUND=return] ldap\n",
            ),
            (
                "group: files[ !UNAVAIL = return ] ldap\n",
                "group: files sup [ !UNAVAIL = return ] ldap\n",
            ),
            (
                "group: files [SUCCESS=merge] systemd\n",
                "group: files [SUCCESS=merge] sup [SUCCESS=merge] systemd\n",
            ),
            (
                "initgroups: files\n",
                "initgroups: files [SUCCESS=continue] sup\n",
            ),
            (
                "initgroups: files sup\n",
                "initgroups: files [SUCCESS=continue] sup\n",
            ),
            ("passwd: sup files\n", "passwd: sup files\n"),
            ("#passwd: files\n", "#passwd: files\n"),
            ("passwd: {files\n", "passwd: {files\n"),
            (
                "group: files [SUCCESS=merge\n",
                "group: files sup [SUCCESS=merge\n",
            ),
            ("hosts: files dns\n", "hosts: files dns\n"),
        ] {
            assert_eq!(Line::parse(before).with_sup(), after);
        }
    }

    #[test]
    fn the_first_order_starts_the_lines_of_users_and_groups_whatever_follows() {
        for (before, after) in [
            (
                "passwd:  files systemd\n",
                "passwd:  sup_first files sup systemd\n",
            ),
            ("group\tsss files\n", "group\tsup_first sss files sup\n"),
            (
                "group: sss sup_first files sup\n",
                "group: sup_first sss files sup\n",
            ),
            (
                "initgroups: files\n",
                "initgroups: sup_first files [SUCCESS=continue] sup\n",
            ),
            (
                r#"passwd: {if "x":sss }files"#,
                r#"passwd: sup_first {if "x":sss }files sup"#,
            ),
            ("passwd\x0cfiles\n", "passwd\x0csup_first files sup\n"),
            ("shadow: files\n", "shadow: files sup\n"),
        ] {
            assert_eq!(Line::parse(before).wired(Order::First), after);
        }
    }

    #[test]
    fn a_template_keeps_its_conditions() {
        for (before, after) in [
            (
                r#"passwd: {if "files":sss files|files sss} nis {exclude if "x"}"#,
                r#"passwd: {if "files":sss files sup|files sup sss} nis {exclude if "x"}"#,
            ),
            (
                r#"group: {if "x":sss }files [SUCCESS=merge] {if "y":nis [SUCCESS=merge] }a"#,
                r#"group: {if "x":sss }files [SUCCESS=merge] sup [SUCCESS=merge] {if "y":nis [SUCCESS=merge] }a"#,
            ),
            (
                r#"group: files {if "x":[SUCCESS=merge] }nis"#,
                r#"group: files {if "x":[SUCCESS=merge] } sup {if "x":[SUCCESS=merge] }nis"#,
            ),
            (
                r#"group: {if "x":files|compat files} [NOTFOUND=return] nis"#,
                r#"group: {if "x":files sup|compat files sup} [NOTFOUND=return] nis"#,
            ),
        ] {
            assert_eq!(Line::parse(before).with_sup(), after);
            assert_eq!(Line::parse(after).with_sup(), after);
            assert_eq!(Line::parse(after).without_sup(), before);
        }
    }

    #[test]
    fn a_database_without_a_line_gets_the_services_that_it_followed() {
        let added =
            "shadow:         files sup sss\ngshadow:        files sup\nnetgroup:       files sup\n";
        let wired = add("passwd: files sss\ngroup: files", Order::AfterFiles);
        assert_eq!(
            wired,
            format!("passwd: files sup sss\ngroup: files sup\n{added}")
        );
    }

    #[test]
    fn what_the_admin_changed_since_stays_and_sup_goes() {
        let original = "passwd: files\ngroup: files [SUCCESS=merge] systemd\nshadow: files sup\n";
        let edited = add(original, Order::First)
            .replacen("files sup", "files sup sss", 1)
            .replacen("systemd", "ldap", 1)
            + "hosts: dns\n";
        let left =
            "passwd: files sss\ngroup: files [SUCCESS=merge] ldap\nshadow: files sup\nhosts: dns\n";
        assert_eq!(remove(&edited, original), left);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn any_text_is_wired_once_and_comes_back(
            lines in prop::collection::btree_map(
                "passwd|group|shadow|initgroups|hosts|#",
                r"(:| |: )(files|compat|sup|sss|\[SUCCESS=merge\]|\[NOTFOUND=return\]|[ \t#é]| ){0,6}",
                0..5,
            )
        ) {
            let text: String = lines.iter().map(|(database, rest)| format!("{database}{rest}\n")).collect();
            let orders = [Order::AfterFiles, Order::First];
            for order in orders {
                let wired = add(&text, order);
                for earlier in orders {
                    prop_assert_eq!(&add(&add(&text, earlier), order), &wired);
                }
                prop_assert_eq!(&remove(&wired, &text), &text);
            }
        }
    }
}
