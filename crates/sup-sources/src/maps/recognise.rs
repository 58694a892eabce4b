//! Tells a map from an error text, a web page or JSON. Read as lines, those would be a map with
//! nobody in it: no groups, no keys, and nobody expired.

use std::cell::LazyCell;

use foldhash::HashSet;
use sup_io::text;
use sup_model::checked::{NetgroupName, Triple, UserName, fold_case};
use sup_model::map_format::Map;
use sup_model::records::{RawId, RawUser};

use super::form;
use crate::ageing::Days;

/// Each would pass for a netgroup with no members.
const ERROR_WORDS: [&str; 8] = [
    "denied",
    "error",
    "forbidden",
    "gone",
    "null",
    "timeout",
    "unauthorized",
    "unavailable",
];

/// What one line says of the text that it is in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sign {
    Record,
    Foreign,
    Neither,
}

/// `users` are those of the passwd map. The error completes "… cannot be read:".
pub fn check(map: Map, text: &str, users: &[RawUser]) -> Result<(), String> {
    let lines = || text::content_lines(text).map(|(_, line)| line);
    let known = LazyCell::new(|| match map {
        Map::Netgroup => (lines().filter_map(|it| it.split_whitespace().next()))
            .map(fold_case)
            .collect(),
        _ => HashSet::from_iter(users.iter().map(|it| fold_case(&it.name))),
    });
    let signs = || lines().map(|line| sign(map, line, |name| known.contains(&fold_case(name))));
    let count = |wanted| signs().filter(|&it| it == wanted).count();
    let what = match lines().next().and_then(|line| line.chars().next()) {
        Some('<') => Some("a web page"),
        Some('{' | '[') => Some("JSON"),
        _ => None,
    };
    let name = map.name();
    match what {
        // A line of markup may pass for a record by chance.
        Some(what) if count(Sign::Record) < count(Sign::Foreign).max(1) => Err(format!(
            "it is {what}, not a {name} map. Check what wrote or served it"
        )),
        _ if signs().any(|it| it == Sign::Record) || count(Sign::Foreign) == 0 => Ok(()),
        _ => Err(format!(
            "not one line of it is a {name} record, of the form {}, so it may be an error text. \
             Check what wrote or served it",
            form_of(map)
        )),
    }
}

fn form_of(map: Map) -> &'static str {
    match map {
        Map::Passwd => form::PASSWD,
        Map::Group => form::GROUP,
        Map::Shadow => form::SHADOW,
        Map::Sshkey => form::SSHKEY,
        Map::Netgroup => form::NETGROUP,
    }
}

fn sign(map: Map, line: &str, is_known: impl Fn(&str) -> bool) -> Sign {
    let (name, value) = line.split_once(':').unwrap_or_default();
    let is_record = match map {
        Map::Netgroup => return of_netgroup(line, is_known),
        _ if line.bytes().all(|byte| byte == b':') => return Sign::Neither,
        Map::Passwd => {
            form::passwd(line).is_some_and(|[_, _, uid, gid, ..]| {
                [uid, gid].into_iter().all(form::is_id_or_empty)
            }) || starts_like_a_record(line)
        }
        Map::Group => {
            form::group(line).is_some_and(|[_, password, gid, _]| {
                is_password(password) && form::is_id_or_empty(gid)
            }) || starts_like_a_record(line)
        }
        Map::Shadow => {
            form::shadow(line).is_some_and(|it| Days::parse(it.expiry) != Days::Unreadable)
                || is_known(name)
        }
        // nsscache writes such a line for each user who has no key.
        Map::Sshkey
            if line.ends_with(':') && UserName::new(name, true).is_ok() && !is_known(name) =>
        {
            return Sign::Neither;
        }
        Map::Sshkey => !line.starts_with(['{', '"']) && holds_keys(value.trim()) || is_known(name),
    };
    if is_record {
        Sign::Record
    } else {
        Sign::Foreign
    }
}

/// A name, a password and an id, whatever follows. "Failed at 12:30:45" has as many colons.
fn starts_like_a_record(line: &str) -> bool {
    let mut fields = line.split(':').skip(1);
    let (password, id) = (
        fields.next().unwrap_or_default(),
        fields.next().unwrap_or_default(),
    );
    RawId::parse(id)
        .number()
        .is_some_and(|id| is_password(password) || id >= 100 && !password.contains(' '))
}

/// A placeholder, or as long as a hash.
fn is_password(field: &str) -> bool {
    ["", "x", "*", "!"].contains(&field) || field.len() >= 13 && !field.contains(' ')
}

fn holds_keys(value: &str) -> bool {
    // The encoding of every public key starts so.
    value == "[]" || value.contains(" AAAA")
}

/// Any few words have the form of a netgroup, so only a triple or a netgroup of this map is a sign.
fn of_netgroup(line: &str, is_known: impl Fn(&str) -> bool) -> Sign {
    let mut triples = (line.split_inclusive(')')).filter_map(|it| it.get(it.find('(')?..));
    let mut words = line
        .split_whitespace()
        .take_while(|it| !it.starts_with('#'));
    let (name, mut members) = (words.next().unwrap_or_default(), words.peekable());
    let is_name = NetgroupName::new(name).is_ok();
    if members.peek().is_none() && is_name {
        let is_error = ERROR_WORDS.iter().any(|it| it.eq_ignore_ascii_case(name));
        return if is_error {
            Sign::Foreign
        } else {
            Sign::Neither
        };
    }
    if triples.any(|it| Triple::new(it).is_some())
        || is_name && members.all(|it| it == "\\" || is_known(it))
    {
        Sign::Record
    } else {
        Sign::Foreign
    }
}

#[cfg(test)]
mod tests {
    use sup_model::origin::Origin;

    use super::*;

    fn is_map(map: Map, text: &str) -> bool {
        check(map, text, &[RawUser::new(Origin::Snapshot, "ann".into())]).is_ok()
    }

    #[test]
    fn no_error_passes_for_any_map() {
        for text in [
            "Forbidden",
            "Internal Server Error\n",
            "Error: not found",
            "error: 503: try again",
            "Failed at 12:30:45",
            "2030-01-01 12:30:45 upstream timed out",
            "Traceback (most recent call last):\n  File \"x.py\", line 1\nKeyError: 'a'\n",
            "{\"error\":\"denied\",\"code\":403}",
            "{\n\"a\": [],\n\"b\": 1\n}",
            "{\"a\":1,\"b\":2,\"c\":3,\"d\":4,\"e\":5,\"f\":6,\"g\":7,\"h\":8}",
            "[]",
            "<html>\n<body>\nstd::\nf(a,b,c)\nann:\n</body></html>",
        ] {
            for map in Map::ALL {
                assert!(!is_map(map, text), "{map:?}: {text}");
            }
        }
    }

    #[test]
    fn one_record_among_bad_lines_makes_a_map_and_so_does_nothing_at_all() {
        for (map, line) in [
            (Map::Passwd, "Bad Name:x:5::::"),
            (Map::Group, "staff:x:50"),
            (Map::Group, "staff:NP:5000:ann"),
            (Map::Group, "staff:x:5000:ann:extra"),
            (Map::Shadow, "gone:*:::::::"),
            (Map::Shadow, "ann:*:1"),
            (Map::Sshkey, "gone:[]"),
            (Map::Sshkey, "ann:junk"),
            (Map::Netgroup, "hosts ( a , , )"),
            (Map::Netgroup, "all hosts\nhosts"),
        ] {
            assert!(is_map(map, &format!("junk junk!\n{line}\n")), "{line}");
            assert!(is_map(map, "") && is_map(map, "# nobody\n\n"));
        }
        assert!(is_map(Map::Netgroup, "admins\n") && is_map(Map::Sshkey, "gone:\n"));
    }
}
