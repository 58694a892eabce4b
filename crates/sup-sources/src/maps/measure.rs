//! Sizes up a map before it is parsed, since a record or a finding takes far more memory than its
//! text.

use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::quality::RandomState;
use sup_io::quota::{Allowance, Quota};
use sup_io::size::ByteSize;
use sup_io::text;
use sup_model::checked::{GroupName, NetgroupName, UserName};
use sup_model::map_format::Map;

use super::form;

/// A group of a million with names of 60 bytes fits.
const LONGEST_LINE: ByteSize = ByteSize::mebibytes(64);
/// In one map. Each would become a finding.
const MOST_FLAWS: usize = 100_000;
/// No real public key is this short.
const KEY_BYTES: usize = 32;

#[derive(Clone, Copy, Default)]
pub struct Size {
    lines: usize,
    items: usize,
}

/// Each error here completes "… cannot be read:".
pub fn count(map: Map, text: &str, quota: Quota, items: &Allowance) -> Result<Size, String> {
    let mut size = Size::default();
    for (number, line) in text::content_lines(text) {
        if line.len() > LONGEST_LINE.bytes() {
            return Err(format!(
                "line {number} is longer than {LONGEST_LINE}. Check that it is a map, or divide that record"
            ));
        }
        let listed = most_items(map, line);
        size.lines += 1;
        size.items += listed;
        let counted = quota.check_records(size.lines);
        let counted = counted.and_then(|()| items.spend(listed));
        counted.map_err(|excess| format!("it has {excess}"))?;
    }
    Ok(size)
}

/// No fewer than parsing finds.
fn most_items(map: Map, line: &str) -> usize {
    match map {
        Map::Passwd | Map::Shadow => 0,
        Map::Group | Map::Sshkey => 1 + line.bytes().filter(|&byte| byte == b',').count(),
        Map::Netgroup => {
            let words = line.split(|c: char| c.is_whitespace() || c == ')');
            words.filter(|word| !word.is_empty()).count()
        }
    }
}

pub fn check_flaws(map: Map, text: &str, size: Size) -> Result<(), String> {
    // A group's members are dropped without a finding.
    let most = if map == Map::Group {
        size.lines
    } else {
        size.lines.max(size.items)
    };
    if most <= MOST_FLAWS {
        return Ok(());
    }
    let (hasher, mut names) = (RandomState::default(), HashSet::default());
    let (mut total, mut first) = (0, None);
    for (number, line) in text::content_lines(text) {
        let is_repeated = own_name(map, line).is_some_and(|it| !names.insert(hasher.hash_one(it)));
        total += flaws(map, line).max(is_repeated.into());
        first = first.or((total > 0).then_some(number));
        if let Some(first) = first.filter(|_| total > MOST_FLAWS) {
            return Err(format!(
                "it has more than {MOST_FLAWS} lines or items that are malformed or repeated, the \
                 first on line {first}. Check that it is a {} map, and correct or remove those",
                map.name()
            ));
        }
    }
    Ok(())
}

/// The name that no other line should have.
fn own_name(map: Map, line: &str) -> Option<&str> {
    match map {
        Map::Sshkey => None,
        Map::Netgroup => line
            .split_whitespace()
            .next()
            .filter(|it| !it.starts_with('(')),
        _ => line.split([':']).next(),
    }
}

/// Those that show at a glance.
fn flaws(map: Map, line: &str) -> usize {
    let is_sound = match map {
        Map::Passwd => form::passwd(line).is_some_and(|[name, _, uid, gid, ..]| {
            UserName::new(name, true).is_ok() && [uid, gid].into_iter().all(form::is_id_or_empty)
        }),
        Map::Group => form::group(line).is_some_and(|[name, _, gid, _]| {
            form::is_id_or_empty(gid) && (gid.is_empty() || GroupName::new(name, true).is_ok())
        }),
        Map::Shadow => form::shadow(line).is_some(),
        Map::Sshkey => match line.split_once(':').map(|it| it.1.trim()) {
            Some("" | "[]") => true,
            Some(keys) => return most_items(map, keys).saturating_sub(keys.len() / KEY_BYTES),
            None => false,
        },
        Map::Netgroup => return line.split_inclusive(')').map(flaws_up_to_a_triple).sum(),
    };
    (!is_sound).into()
}

fn flaws_up_to_a_triple(piece: &str) -> usize {
    let (names, triple) = piece.split_once('(').unwrap_or((piece, ",,"));
    let is_bad = |name: &&str| *name != "\\" && NetgroupName::new(name).is_err();
    names.split_whitespace().filter(is_bad).count() + usize::from(triple.matches(',').count() != 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_real_maps_hold_is_no_flaw() {
        let key = "ssh-ed25519 ".to_owned() + &"A".repeat(68);
        for (map, line) in [
            (Map::Passwd, "ann:x:::Ann, room 3::".into()),
            (Map::Group, "Lab Staff:x:5000".into()),
            (Map::Shadow, "ann:!::::::1".into()),
            (Map::Sshkey, "ann:[]".into()),
            (
                Map::Sshkey,
                format!("ann:['{key}', 'no-pty,no-user-rc {key}']"),
            ),
            (
                Map::Netgroup,
                "n ( a , b , ) other (c,,)(d,,) \\".to_owned(),
            ),
        ] {
            assert_eq!(flaws(map, &line), 0, "{line}");
        }
    }

    #[test]
    fn each_bad_item_of_a_line_is_a_flaw() {
        assert_eq!(flaws(Map::Sshkey, "ann:['a','b','c']"), 3);
        assert_eq!(flaws(Map::Netgroup, "n ! ? () (a)"), 4);
    }
}
