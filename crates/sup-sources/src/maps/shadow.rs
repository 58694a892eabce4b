//! The shadow map. A user with no line in it never expires, so a line that is cut or broken must
//! not pass for none.

use foldhash::HashSet;
use sup_io::text::{self, Text};
use sup_model::checked::{Moment, fold_case};
use sup_model::findings::Problem;
use sup_model::origin::Origin;
use sup_model::records::{RawRecords, RawUser};

use super::form;
use super::line::{Line, from_last};
use super::namesakes::users_by_name;
use crate::ageing::Ageing;

/// What a line, or an item of a map in JSON, says of one user.
pub struct ShadowEntry<'a> {
    pub origin: &'a Origin,
    /// Only with `password_hashes`.
    pub hash: Option<&'a str>,
    pub ageing: Ageing,
    pub expiry: &'a str,
}

impl ShadowEntry<'_> {
    pub fn apply(&self, user: &mut RawUser, now: Moment) {
        user.expire(self.expiry, || self.origin.clone());
        self.ageing.limit(user, now, || self.origin.clone());
        (user.passwords).extend(self.hash.map(|hash| self.ageing.password(hash)));
    }
}

/// Whoever came after the cut has no line at all. The error completes "… cannot be read:".
pub fn check_end(map: &str) -> Result<(), String> {
    let last = from_last(map).flat_map(text::content_lines).next();
    let is_prose = |line: &str| line.matches(':').nth(6).is_none() && line.contains([' ', '<']);
    if last.is_some_and(|(_, line)| is_prose(line)) {
        return Err(
            "its last line is no record, so an error text may have taken the place of \
                    the rest. Check what wrote or served it"
                .into(),
        );
    }
    let unended = from_last(map).next().unwrap_or_default();
    let Some((_, last)) = text::content_lines(unended).next() else {
        return Ok(());
    };
    let first = text::content_lines(map)
        .next()
        .and_then(|(_, it)| form::shadow(it));
    let is_cut = match form::shadow(last) {
        Some(last) => {
            !last.has_last_colon
                && (last.expiry.is_empty() || first.is_some_and(|it| it.has_last_colon))
        }
        None => !last.starts_with(':'),
    };
    if is_cut {
        return Err(
            "it ends in the middle of a line, so it is cut short, and expired users may \
                    be missing. Write it again, and put it in place by rename"
                .into(),
        );
    }
    Ok(())
}

pub fn add<'a>(lines: impl Iterator<Item = Line<'a>>, with_hashes: bool, records: &mut RawRecords) {
    let (now, mut broken) = (sup_engine::now(), Vec::new());
    let users = &mut records.users[..];
    let by_name = users_by_name(users);
    let mut is_listed = vec![false; users.len()];
    let named = lines.map(|line| (fold_case(line.name().trim_end()), line));
    for (line, places) in by_name.get_each(named) {
        let Some(fields) = form::shadow(line.text) else {
            places.for_each(|it| refuse(&mut users[it], &line));
            records.findings.push(line.malformed(form::SHADOW));
            broken.push(line);
            continue;
        };
        let entry = ShadowEntry {
            origin: &line.origin,
            hash: with_hashes.then_some(fields.hash),
            ageing: fields.ageing,
            expiry: fields.expiry,
        };
        for place in places {
            entry.apply(&mut users[place], now);
            is_listed[place] = true;
        }
    }
    if broken.is_empty() {
        return;
    }

    let unlisted = users.iter().enumerate().filter(|it| !is_listed[it.0]);
    let names = unlisted.map(|(_, it)| Text::from(fold_case(&it.name)));
    let mut unlisted = Vec::from_iter(names);
    unlisted.sort_unstable();
    unlisted.dedup();
    let mut stubs = HashSet::default();
    for line in &broken {
        let text = fold_case(line.text);
        // Its name may be cut, its colons mangled, or another line run into it.
        let is_stub = !text.contains(':') && stubs.insert(text.clone());
        let start = unlisted.partition_point(|it| it.as_str() < &*text);
        let longer = unlisted[start..].iter().map(Text::as_str);
        let longer = longer.take_while(|it| is_stub && it.starts_with(&*text));
        let places = longer
            .chain(names_within(&text))
            .flat_map(|it| by_name.get(it));
        (places.filter(|&it| !is_listed[it])).for_each(|it| refuse(&mut users[it], line));
    }
}

/// Each word, with and without the digits of a field that it may have run into.
fn names_within(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| !c.is_alphanumeric() && !"._-@$".contains(c));
    (words.filter(|word| !word.is_empty())).flat_map(|word| {
        [
            word,
            word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-'),
        ]
    })
}

fn refuse(user: &mut RawUser, line: &Line<'_>) {
    user.flaw = Some(Problem::UnreadableExpiry(line.origin.clone()).into());
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXPIRED: &str = "bob:$6$salt$0123456789:15000:0:90:7::15500:";

    /// Who is neither refused nor ended.
    fn let_in(map: &str) -> Vec<String> {
        let users = ["ann", "bob", "cy"].map(|name| RawUser::new(Origin::Snapshot, name.into()));
        let mut records = RawRecords {
            users: users.into(),
            ..RawRecords::default()
        };
        let lines = map.lines().map(|text| Line {
            origin: Origin::Snapshot,
            text,
        });
        add(lines, false, &mut records);
        let users = records
            .users
            .iter()
            .filter(|it| it.flaw.is_none() && it.expiry.is_none());
        users.map(|it| it.name.to_string()).collect()
    }

    #[test]
    fn a_line_cut_anywhere_keeps_its_user_out_and_nobody_else() {
        for length in 1..=EXPIRED.len() {
            let map = format!("ann:*:::::::\n{}", &EXPIRED[..length]);
            // With a newline, that is a whole line that says "never".
            if length != EXPIRED.len() - "15500:".len() {
                assert_eq!(let_in(&map), ["ann", "cy"], "{map}");
            }
            assert_eq!(check_end(&map).is_ok(), length == EXPIRED.len(), "{map}");
            assert_eq!(check_end(&(map + "\r\n")), Ok(()));
        }
    }

    #[test]
    fn so_does_a_line_that_is_mangled_or_run_into_another() {
        assert_eq!(let_in(&EXPIRED.replace(':', ";")), ["ann", "cy"]);
        assert_eq!(let_in(&format!("\"{EXPIRED}:\"")), ["ann", "cy"]);
        assert_eq!(let_in(&format!("ann:*:::::::{EXPIRED}")), ["cy"]);
        assert_eq!(let_in(&format!("ann:*:150{EXPIRED}")), ["cy"]);
    }

    #[test]
    fn a_broken_line_casts_no_doubt_on_one_who_has_a_sound_line() {
        assert_eq!(let_in("ann:*:::::::\nan\nask ann"), ["ann", "bob", "cy"]);
    }
}
