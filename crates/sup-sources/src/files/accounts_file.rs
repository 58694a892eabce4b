//! `accounts_file`: guests and service accounts, written by hand in TOML.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use sup_config::{ConfigError, Entry, Node, Table};
use sup_io::failure::{Class, Classified, Failure};
use sup_io::quota::Quota;
use sup_io::text::{self, Decoded, Printable};
use sup_model::checked::fold_case;
use sup_model::origin::Origin;
use sup_model::records::{Members, RawGroup, RawId, RawRecords, RawUser};

use super::guest;

/// A flaw that cannot be put down to one user. The last good records stand.
#[derive(Debug, thiserror::Error)]
enum Flaw {
    #[error("{0}. Correct the file")]
    Syntax(ConfigError),
    #[error(
        "{0} has no [users], so it may be half saved. If it is to hold nobody, write the line [users] in it"
    )]
    Empty(Arc<str>),
    #[error("{}: `{}` is out of place. Put each account under [users.NAME], and each group under [groups.NAME]", .0, Printable(.1))]
    Stray(Origin, String),
    #[error("{}: in the group \"{}\", {}. Correct the file", .0, Printable(.1), .2)]
    Group(Origin, String, String),
}

impl Classified for Flaw {
    fn class(&self) -> Class {
        Class::Retry
    }
}

pub fn add(
    path: &Path,
    content: &Decoded<'_>,
    quota: Quota,
    records: &mut RawRecords,
) -> Result<(), Failure> {
    let file: Arc<str> = path.display().to_string().into();
    let origin = |entry: &Entry| Origin::Line {
        file: Arc::clone(&file),
        number: entry.place.line.unwrap_or(1),
    };
    let line_ending = char::from(text::line_ending(content.text.as_bytes()));
    let root = sup_config::parse(path, &content.text.replace(line_ending, "\n"));
    let root = root.map_err(Flaw::Syntax)?;
    let stray = |key: &str, entry| Flaw::Stray(origin(entry), key.into());
    let mut parts = HashMap::new();
    for (key, entry) in &root {
        let part = table(entry).filter(|_| key == "users" || key == "groups");
        let named = part
            .ok_or_else(|| stray(key, entry))?
            .iter()
            .map(|(name, entry)| {
                let own = table(entry).ok_or_else(|| stray(name, entry))?;
                Ok::<_, Flaw>((name, origin(entry), own))
            });
        parts.insert(key.as_str(), named.collect::<Result<Vec<_>, _>>()?);
    }

    let users = parts.remove("users");
    let users = users.ok_or_else(|| Flaw::Empty(Arc::clone(&file)))?;
    for (name, origin, own) in parts.remove("groups").unwrap_or_default() {
        let mut group = new_group(origin.clone(), name);
        guest::read_group(&mut group, own).map_err(|why| Flaw::Group(origin, name.clone(), why))?;
        records.groups.push(group);
    }
    let names = records.groups.iter().map(|it| fold_case(&it.name).into());
    let (mut places, items) = (
        HashMap::<String, usize>::from_iter(names.zip(0..)),
        quota.items(),
    );
    for (name, origin, own) in users {
        let mut user = RawUser::new(origin.clone(), name.into());
        let groups = guest::read_user(&mut user, own);
        items.spend(groups.len() + user.keys.len())?;
        for group in groups {
            let place = places.entry(fold_case(&group).into()).or_insert_with(|| {
                records.groups.push(new_group(origin.clone(), &group));
                records.groups.len() - 1
            });
            records.groups[*place].members.names.push(name);
        }
        user.strays.in_home = content.with_strays.is_some() && !user.home.is_ascii();
        user.strays.in_shell = content.with_strays.is_some() && !user.shell.is_ascii();
        records.users.push(user);
    }
    Ok(quota.check_records(records.users.len().max(records.groups.len()))?)
}

fn table(entry: &Entry) -> Option<&Table> {
    match &entry.node {
        Node::Table(table) => Some(table),
        _ => None,
    }
}

fn new_group(origin: Origin, name: &str) -> RawGroup {
    RawGroup {
        origin,
        handle: None,
        stable_id: None,
        name: name.into(),
        gid: RawId::Missing,
        alternatives: Vec::new(),
        members: Members::default(),
        may_grant: true,
    }
}
