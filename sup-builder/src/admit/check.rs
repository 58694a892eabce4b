//! The checks that need only the record itself.

use std::mem;

use super::candidate::Candidate;
use super::{Accounts, NamesOfGids};
use crate::checked::{
    AbsolutePath, Day, Gecos, Gid, GroupName, HomeTemplate, SshKey, Uid, UserName, fold_case,
};
use crate::directory::{GroupIdentity, User};
use crate::findings::{IdField, PathField, Problem};
use crate::source::{Member, RawGroup, RawId, RawUser};

/// A group whose members are still as the source named them.
pub struct UnlinkedGroup {
    pub identity: GroupIdentity,
    pub members: Vec<Member>,
}

impl PartialEq for UnlinkedGroup {
    fn eq(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|group| {
            let members = group.members.iter();
            members.collect::<std::collections::BTreeSet<_>>()
        });
        self.identity == other.identity && own == others
    }
}

pub fn user(mut raw: RawUser, rules: &Accounts, groups: &NamesOfGids) -> Candidate<User> {
    let mut warnings = Vec::new();
    Candidate {
        record: checked_user(&mut raw, rules, groups, &mut warnings),
        origin: raw.origin,
        handles: raw.handle.into_iter().collect(),
        name: raw.name,
        id: raw.uid.number(),
        warnings,
    }
}

fn checked_user(
    raw: &mut RawUser,
    rules: &Accounts,
    groups: &NamesOfGids,
    warnings: &mut Vec<Problem>,
) -> Result<User, Problem> {
    let name = UserName::new(&raw.name, rules.allow_numeric_names).map_err(Problem::BadName)?;
    let uid = id(&raw.uid, IdField::Uid, Uid::new, &raw.name, rules)?.ok_or(Problem::NoUid)?;
    let gid = match id(&raw.gid, IdField::Gid, Gid::new, &raw.name, rules)? {
        Some(gid) => gid,
        None => gid_from_uid(&name, uid, groups)?,
    };
    if let Some(flaw) = raw.flaw.take() {
        return Err(*flaw);
    }

    let (gecos, was_cleaned) = Gecos::clean(mem::take(&mut raw.gecos));
    warnings.extend(was_cleaned.then_some(Problem::CleanedGecos));
    let home = match &rules.home {
        Some(template) => template.expand(&name),
        None => path(&raw.home, PathField::Home, warnings)
            .unwrap_or_else(|| HomeTemplate::default().expand(&name)),
    };
    let shell = path(&raw.shell, PathField::Shell, warnings);
    Ok(User {
        name,
        uid,
        gid,
        gecos,
        home,
        shell: shell.unwrap_or_else(|| rules.default_shell.clone()),
        expiry: raw.expiry.and_then(Day::new),
        inactive: raw.inactive,
        keys: keys(&raw.keys, warnings),
    })
}

/// A user without a gid gets their uid, unless that would put them in somebody else's group.
fn gid_from_uid(name: &UserName, uid: Uid, groups: &NamesOfGids) -> Result<Gid, Problem> {
    let holders = groups.get(&uid.get()).into_iter().flatten();
    match holders
        .filter(|group| **group != fold_case(name.as_str()))
        .min()
    {
        Some(group) => Err(Problem::UidIsAnotherGroups(group.as_str().into())),
        None => Gid::new(uid.get()).ok_or(Problem::ReservedId(IdField::Gid, uid.get())),
    }
}

pub fn group(raw: RawGroup, rules: &Accounts) -> Candidate<UnlinkedGroup> {
    let identity = group_identity(&raw, rules);
    let members = raw.members;
    Candidate {
        record: identity.map(|identity| UnlinkedGroup { identity, members }),
        origin: raw.origin,
        handles: raw.handle.into_iter().collect(),
        name: raw.name,
        id: raw.gid.number(),
        warnings: Vec::new(),
    }
}

fn group_identity(raw: &RawGroup, rules: &Accounts) -> Result<GroupIdentity, Problem> {
    let name = GroupName::new(&raw.name, rules.allow_numeric_names).map_err(Problem::BadName);
    match id(&raw.gid, IdField::Gid, Gid::new, &raw.name, rules)? {
        Some(gid) => Ok(GroupIdentity::Posix { name: name?, gid }),
        None if raw.name.is_empty() => Err(Problem::BadName(crate::checked::NameFault::Empty)),
        None => Ok(GroupIdentity::Label(raw.name.as_str().into())),
    }
}

fn id<T>(
    raw: &RawId,
    field: IdField,
    new: fn(u32) -> Option<T>,
    holder: &str,
    rules: &Accounts,
) -> Result<Option<T>, Problem> {
    let number = match raw {
        RawId::Missing => return Ok(None),
        RawId::Unreadable(text) => return Err(Problem::UnreadableId(field, text.clone())),
        RawId::Number(number) => *number,
    };
    let id = new(number).ok_or(Problem::ReservedId(field, number))?;
    // A shared name takes its ids from the local account. `access` checks those that find none.
    if !rules.shares(holder) {
        rules.check_min_id(field, number)?;
    }
    Ok(Some(id))
}

fn path(text: &str, field: PathField, warnings: &mut Vec<Problem>) -> Option<AbsolutePath> {
    let checked = (!text.is_empty()).then(|| AbsolutePath::new(text))?;
    checked
        .map_err(|fault| warnings.push(Problem::BadPath(field, fault)))
        .ok()
}

fn keys(lines: &[String], warnings: &mut Vec<Problem>) -> Vec<SshKey> {
    let checked = lines
        .iter()
        .filter(|line| !line.trim().is_empty())
        .map(|line| SshKey::new(line));
    let kept = checked.filter_map(|key| {
        key.map_err(|fault| warnings.push(Problem::BadKey(fault)))
            .ok()
    });
    let mut keys: Vec<SshKey> = kept.collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}
