//! The desired state as text in a fixed number of ConfigMaps, and the CEL that finds a user there.
//!
//! A line is `USER-ID:NAME ACCOUNT,ACCOUNT`, and a user has one for their name and one for their
//! uid. A shard is one string, not a key for each user: the API server converts every key of every
//! parameter for each request, and records each in managedFields.

use std::collections::BTreeSet;

use super::desired::{Desired, Line};
use super::settings::Settings;

/// A change would move users between shards, and so needs a migration.
pub const COUNT: usize = 16;
pub const KEY: &str = "users";
const MOST_BYTES: usize = (1 << 20) - KEY.len();

pub struct Shard {
    pub text: String,
    /// The user-ids that did not fit.
    pub left_out: Vec<String>,
}

pub fn name(settings: &Settings, index: usize) -> String {
    format!("{}-users-{index}", settings.name)
}

/// The sum of the hex digits of its bytes, since CEL has no hash function.
fn index_of(user_id: &str) -> usize {
    let digits = user_id.bytes().map(|byte| (byte >> 4) + (byte & 15));
    digits.map(usize::from).sum::<usize>() % COUNT
}

/// `name` of `index_of`.
pub fn name_in_cel(settings: &Settings, user_id: &str) -> String {
    format!(
        "'{}-users-' + string('%x'.format([string({user_id})]).split('')\
         .map(digit, '0123456789abcdef'.indexOf(digit)).sum() % {COUNT})",
        settings.name
    )
}

/// The name and the accounts, or a shorter list. Without a colon, a user-id cannot span lines.
pub fn entry_in_cel(shard: &str, user_id: &str) -> String {
    format!(
        "{user_id}.contains(':') ? [] : \
         [{shard}.?data.?{KEY}.orValue('').split('\\n' + {user_id} + ':', 2)]\
         .map(parts, size(parts) < 2 ? [] : parts[1].split('\\n', 2)[0].split(' '))[0]"
    )
}

pub fn fill(desired: &Desired) -> Vec<Shard> {
    let mut shards = vec![Vec::new(); COUNT];
    for (name, person) in &desired.people {
        let (uid, accounts) = (person.uid.to_string(), person.account_list());
        let user_ids = [Some(&uid), Some(name).filter(|name| **name != uid)];
        for user_id in user_ids.into_iter().flatten() {
            if !desired.ambiguous.contains(user_id) {
                shards[index_of(user_id)].push(format!("{user_id}:{name} {accounts}\n"));
            }
        }
    }
    shards.into_iter().map(pack).collect()
}

/// An overfull shard is still written, or its leavers would stay in. The longest lines give way.
fn pack(mut lines: Vec<String>) -> Shard {
    // CEL looks for a line by the break before it.
    let mut text = String::from("\n");
    let mut size = text.len();
    lines.sort_by_key(String::len);
    let fitting = lines.iter().take_while(|line| {
        size += line.len();
        size <= MOST_BYTES
    });
    let count = fitting.count();
    let rest = lines.split_off(count).concat();
    lines.sort_unstable();
    text.extend(lines);
    let left_out = parse(&rest).map(|line| line.user_id.into()).collect();
    Shard { text, left_out }
}

pub fn parse(text: &str) -> impl Iterator<Item = Line<'_>> {
    text.lines().filter_map(parse_line)
}

fn parse_line(line: &str) -> Option<Line<'_>> {
    let (user_id, entry) = line.split_once(':')?;
    let (name, accounts) = entry.split_once(' ')?;
    Some(Line {
        user_id,
        name,
        accounts,
    })
}

/// The names of those who came, went or changed.
pub fn differing<'a>(old: &'a str, new: &'a str) -> Vec<&'a str> {
    let [old, new] = [old, new].map(|text| BTreeSet::from_iter(text.lines()));
    let lines = old.symmetric_difference(&new).copied();
    let names = lines.filter_map(parse_line).map(|line| line.name);
    Vec::from_iter(BTreeSet::from_iter(names))
}

/// Each user with an account that the old text lets them use, and the new one does not.
pub fn losses<'a>(old: &'a str, new: &'a str) -> Vec<(&'a str, &'a str)> {
    let grants = |text| {
        parse(text).flat_map(|it| (it.accounts.split(',')).map(move |to| (it.user_id, it.name, to)))
    };
    let new = BTreeSet::from_iter(grants(new));
    let lost = grants(old).filter(|it| !new.contains(it));
    lost.map(|(_, name, account)| (name, account)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loss_is_an_account_that_a_user_id_no_longer_gives() {
        let (old, new) = (
            "\na:a p,sup\nb:b sup\n7:c sup\n",
            "\na:a q,sup\n7:d sup\nb:b p,sup\n",
        );
        assert_eq!(losses(old, new), [("a", "p"), ("c", "sup")]);
    }
}
