//! The line formats of the text maps.

mod error;
mod form;
pub(crate) mod key_list;
pub(crate) mod last_member;
mod line;
mod measure;
mod namesakes;
mod netgroup;
mod recognise;
pub(crate) mod shadow;

use std::sync::Arc;

use sup_io::quota::{Allowance, Quota};
use sup_io::text;
use sup_model::checked::fold_case;
use sup_model::findings::{Finding, Kind, Problem};
use sup_model::map_format::Map;
use sup_model::origin::Origin;
use sup_model::records::{Members, RawGroup, RawId, RawRecords, RawUser};

use line::Line;

pub use error::MapError;
pub(crate) use line::from_last;
pub(crate) use namesakes::users_by_name;

/// The maps of one read, as they come in. passwd must be before shadow and sshkey, which add to
/// its users.
pub struct MapReader {
    pub records: RawRecords,
    pub password_hashes: bool,
    pub quota: Quota,
    pub items: Allowance,
}

impl MapReader {
    pub fn new(password_hashes: bool, quota: Quota) -> Self {
        Self {
            records: RawRecords::default(),
            password_hashes,
            quota,
            items: quota.items(),
        }
    }

    pub fn add(&mut self, map: Map, source: &MapText<'_>) -> Result<(), MapError> {
        let place = source.file.to_string();
        (self.check(map, &source.content.text)).map_err(|why| MapError { place, why })?;
        parse(map, source, self.password_hashes, &mut self.records);
        Ok(())
    }

    /// All that can be told before any record is built.
    fn check(&self, map: Map, text: &str) -> Result<(), String> {
        let size = measure::count(map, text, self.quota, &self.items)?;
        measure::check_flaws(map, text, size)?;
        recognise::check(map, text, &self.records.users)?;
        if map == Map::Shadow {
            shadow::check_end(text)?;
        }
        Ok(())
    }
}

pub struct MapText<'a> {
    /// For messages.
    pub file: Arc<str>,
    pub content: text::Decoded<'a>,
}

fn parse(map: Map, source: &MapText<'_>, password_hashes: bool, records: &mut RawRecords) {
    let lines = text::content_lines(&source.content.text).map(|(number, text)| {
        let file = Arc::clone(&source.file);
        let origin = Origin::Line { file, number };
        Line { origin, text }
    });
    match map {
        Map::Passwd => {
            collect(lines.map(user), &mut records.users, &mut records.findings);
            if let Some(passwd) = source.content.with_strays {
                mark_strays(&mut records.users, passwd);
            }
        }
        Map::Group => collect(lines.map(group), &mut records.groups, &mut records.findings),
        Map::Shadow => shadow::add(lines, password_hashes, records),
        Map::Sshkey => add_key_lines(lines, records),
        Map::Netgroup => collect(
            netgroup::parse(lines),
            &mut records.netgroups,
            &mut records.findings,
        ),
    }
}

fn collect<T>(
    parsed: impl Iterator<Item = Result<T, Finding>>,
    records: &mut Vec<T>,
    findings: &mut Vec<Finding>,
) {
    for result in parsed {
        match result {
            Ok(record) => records.push(record),
            Err(finding) => findings.push(finding),
        }
    }
}

fn user(line: Line<'_>) -> Result<RawUser, Finding> {
    let Some([name, _password, uid, gid, gecos, home, shell]) = form::passwd(line.text) else {
        return Err(line.finding(Kind::User, Problem::Malformed(form::PASSWD.into())));
    };
    Ok(RawUser {
        uid: RawId::parse(uid),
        gid: RawId::parse(gid),
        gecos: gecos.into(),
        home: home.trim().into(),
        shell: shell.trim().into(),
        ..RawUser::new(line.origin, name.into())
    })
}

/// `users` are in the order of their lines in `passwd`.
fn mark_strays(users: &mut [RawUser], passwd: &[u8]) {
    let ending = text::line_ending(passwd);
    let mut lines = (1..).zip(passwd.split(|&byte| byte == ending));
    for user in users {
        if let Origin::Line { number, .. } = user.origin
            && let Some((_, line)) = lines.find(|line| line.0 == number)
        {
            let mut from_last = line.rsplit(|&byte| byte == b':').map(text::has_strays);
            user.strays.in_shell = from_last.next() == Some(true);
            user.strays.in_home = from_last.next() == Some(true);
        }
    }
}

fn group(line: Line<'_>) -> Result<RawGroup, Finding> {
    let Some([name, _password, gid, members]) = form::group(line.text) else {
        return Err(line.finding(Kind::Group, Problem::Malformed(form::GROUP.into())));
    };
    let members = members
        .split([','])
        .map(str::trim)
        .filter(|name| !name.is_empty());
    Ok(RawGroup {
        alternatives: Vec::new(),
        may_grant: true,
        stable_id: None,
        origin: line.origin,
        handle: None,
        name: name.into(),
        gid: RawId::parse(gid),
        members: Members {
            names: members.collect(),
            ..Members::default()
        },
    })
}

fn add_key_lines<'a>(lines: impl Iterator<Item = Line<'a>>, records: &mut RawRecords) {
    let by_name = users_by_name(&mut records.users);
    let named = lines.map(|line| (fold_case(line.name().trim_end()), line));
    for (line, places) in by_name.get_each(named) {
        let added = add_keys(&line, places, &mut records.users);
        records.findings.extend(added.err());
    }
}

fn add_keys(
    line: &Line<'_>,
    places: impl Iterator<Item = usize>,
    users: &mut [RawUser],
) -> Result<(), Finding> {
    let malformed = || line.malformed(form::SSHKEY);
    let (_, value) = line.text.split_once(':').ok_or_else(malformed)?;
    let (single, list) = match value.trim() {
        "" => (None, Vec::new()),
        list if list.starts_with('[') => (None, key_list::parse(list).ok_or_else(malformed)?),
        key => (Some(key), Vec::new()),
    };
    let keys = || single.into_iter().chain(list.iter().map(String::as_str));
    let mut places = places.peekable();
    if places.peek().is_none() && keys().next().is_some() {
        return Err(line.finding(Kind::User, Problem::KeysOfNobody));
    }
    places.for_each(|it| users[it].keys.extend(keys().map(String::from)));
    Ok(())
}
