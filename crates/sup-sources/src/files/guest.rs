//! One table of the accounts file as a record. A user with any flaw in theirs is refused, since the
//! key that cannot be read may be the one that limits them.

use sup_config::{Entry, Node, Table, nearest};
use sup_io::text::Printable;
use sup_model::checked::Moment;
use sup_model::findings::{Bar, Problem};
use sup_model::records::{RawGroup, RawId, RawUser, StableId};
use toml::Value;
use toml::value::{Datetime, Offset};

#[rustfmt::skip]
const USER_KEYS: [&str; 11] = [
    "expires", "full_name", "keys", "groups", "disabled", "uid", "gid", "home", "shell", "email",
    "stable_id",
];
const GROUP_KEYS: [&str; 3] = ["gid", "members", "stable_id"];
const AN_END: &str = "a date such as 2027-03-31, a time such as 2027-03-31T17:00:00Z, or \"never\"";

/// Gives the names of their groups, which a refused user keeps.
pub fn read_user(user: &mut RawUser, table: &Table) -> Vec<String> {
    let (mut groups, mut flaw) = (Vec::new(), None);
    for (key, entry) in table {
        let read = match key.as_str() {
            "expires" => end(entry).map(|it| user.expiry = it),
            "full_name" => text(entry).map(|it| user.gecos = it.into()),
            "keys" => list(entry).map(|it| user.keys = it.into()),
            "groups" => names(entry).map(|it| groups = it),
            "disabled" => match value(entry) {
                Some(Value::Boolean(false)) => Ok(()),
                Some(Value::Boolean(true)) => {
                    user.disable(Bar::Disabled { by: key.clone() });
                    Ok(())
                }
                _ => Err("must be true or false, without quotes".into()),
            },
            "uid" => id(entry).map(|it| user.uid = it),
            "gid" => id(entry).map(|it| user.gid = it),
            "home" => text(entry).map(|it| user.home = it.into()),
            "shell" => text(entry).map(|it| user.shell = it.into()),
            "email" => text(entry).map(|it| user.email = it.into()),
            "stable_id" => stable_id(entry).map(|it| user.stable_id = it),
            _ => Err(unknown(key, entry, &USER_KEYS)),
        };
        flaw = flaw.or(read.err().map(|why| at_key(key, entry, &why)));
    }
    // A file that is cut short, or an end that has slipped into the next table, must not mean "never".
    let lacks_end = || format!("it has no `expires`, which must be {AN_END}");
    let flaw = flaw.or_else(|| (!table.contains_key("expires")).then(lacks_end));
    user.flaw = flaw.map(|why| Problem::BadTable(why.into()).into());
    groups
}

pub fn read_group(group: &mut RawGroup, table: &Table) -> Result<(), String> {
    for (key, entry) in table {
        let read = match key.as_str() {
            "gid" => id(entry).map(|it| group.gid = it),
            "members" => names(entry).map(|it| group.members.names = it.iter().collect()),
            "stable_id" => stable_id(entry).map(|it| group.stable_id = it),
            _ => Err(unknown(key, entry, &GROUP_KEYS)),
        };
        read.map_err(|why| at_key(key, entry, &why))?;
    }
    Ok(())
}

fn at_key(key: &str, entry: &Entry, why: &str) -> String {
    let line = entry.place.line.unwrap_or_default();
    format!("`{}` in line {line} {why}", Printable(key))
}

fn unknown(key: &str, entry: &Entry, known: &[&str]) -> String {
    match entry.node {
        Node::Table(_) => {
            "is a table. A name with a dot needs quotes, as in [users.\"a.b\"]".into()
        }
        _ => format!(
            "is unknown. The nearest known key is `{}`",
            nearest(key, known)
        ),
    }
}

fn value(entry: &Entry) -> Option<&Value> {
    match &entry.node {
        Node::Value(value) => Some(value),
        _ => None,
    }
}

fn text(entry: &Entry) -> Result<&str, String> {
    let text = value(entry).and_then(Value::as_str);
    (text.map(str::trim)).ok_or_else(|| "must be text in quotes".into())
}

/// One text stands for a list of one.
fn list(entry: &Entry) -> Result<Vec<String>, String> {
    let items = match value(entry) {
        Some(Value::Array(items)) => Some(&items[..]),
        other => other.map(std::slice::from_ref),
    };
    let texts = |items: &[Value]| -> Option<Vec<String>> {
        (items.iter().map(|it| Some(it.as_str()?.trim().into()))).collect()
    };
    let mut texts = (items.and_then(texts)).ok_or("must be a list such as [\"a\", \"b\"]")?;
    texts.retain(|it| !it.is_empty());
    Ok(texts)
}

fn names(entry: &Entry) -> Result<Vec<String>, String> {
    match text(entry) {
        Ok(one) if one.contains([',', ';', ' ']) => {
            Err("may be one name or several, so write it as a list such as [\"a\", \"b\"]".into())
        }
        _ => list(entry),
    }
}

fn id(entry: &Entry) -> Result<RawId, String> {
    match value(entry) {
        Some(Value::Integer(number)) => Ok(RawId::parse(&number.to_string())),
        Some(Value::String(text)) => Ok(RawId::parse(text)),
        _ => Err("must be a whole number".into()),
    }
}

fn stable_id(entry: &Entry) -> Result<Option<StableId>, String> {
    Ok(StableId::spell(text(entry)?, || "accounts_file".into()))
}

fn end(entry: &Entry) -> Result<Option<Moment>, String> {
    let written = match value(entry) {
        Some(Value::String(text)) if text.trim().eq_ignore_ascii_case("never") => return Ok(None),
        Some(Value::String(text)) => text.trim().parse().ok(),
        other => other.and_then(Value::as_datetime).copied(),
    };
    (written.and_then(moment).map(Some)).ok_or_else(|| format!("must be {AN_END}"))
}

/// In UTC unless it has an offset, and at the start of the day unless it has a time, as in shadow(5).
fn moment(written: Datetime) -> Option<Moment> {
    written.date?;
    let local = Datetime {
        offset: None,
        ..written
    };
    let local: jiff::civil::DateTime = local.to_string().parse().ok()?;
    let ahead = match written.offset {
        Some(Offset::Custom { minutes }) => i64::from(minutes) * 60,
        _ => 0,
    };
    let since_1970 = local.duration_since(jiff::civil::date(1970, 1, 1).into());
    Some(Moment::of_second(since_1970.as_secs() - ahead))
}
