//! The checks that need only the record itself.

use std::mem;

use super::candidate::Candidate;
use super::{Accounts, NamesOfGids};
use crate::checked::{
    AbsolutePath, Day, Gecos, Gid, GroupName, HomeTemplate, NetgroupName, Password, SshKey, Triple,
    Uid, UserName, fold_case,
};
use crate::directory::{GroupIdentity, Netgroup, User};
use crate::findings::{IdField, PathField, Problem};
use crate::source::{Member, RawGroup, RawId, RawNetgroup, RawPassword, RawUser};

/// A group whose members are still as the source named them.
pub struct UnlinkedGroup {
    pub identity: GroupIdentity,
    pub members: Vec<Member>,
    pub may_grant: bool,
}

impl PartialEq for UnlinkedGroup {
    fn eq(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|group| {
            let members = group.members.iter();
            members.collect::<std::collections::BTreeSet<_>>()
        });
        (&self.identity, self.may_grant) == (&other.identity, other.may_grant) && own == others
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
    let shell = (rules.shell.clone()).or_else(|| path(&raw.shell, PathField::Shell, warnings));
    Ok(User {
        name,
        uid,
        gid,
        gecos,
        home,
        shell: shell.unwrap_or_else(|| rules.default_shell.clone()),
        expiry: raw.expiry.and_then(Day::new),
        inactive: raw.inactive,
        keys: sound(&raw.keys, warnings, |key| {
            SshKey::new(key).map_err(Problem::BadKey)
        }),
        password: password(&raw.passwords, warnings),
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
    let (members, may_grant) = (raw.members, raw.may_grant);
    Candidate {
        record: identity.map(|identity| UnlinkedGroup {
            identity,
            members,
            may_grant,
        }),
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

pub fn netgroup(raw: RawNetgroup) -> Candidate<Netgroup> {
    let mut warnings = Vec::new();
    let dropped = |text: &str| Problem::BadNetgroupMember(text.into());
    let triples = sound(&raw.triples, &mut warnings, |text| {
        Triple::new(text).ok_or_else(|| dropped(text))
    });
    let netgroups = sound(&raw.netgroups, &mut warnings, |name| {
        NetgroupName::new(name).map_err(|_| dropped(name))
    });
    let name = NetgroupName::new(&raw.name).map_err(Problem::BadName);
    Candidate {
        record: name.map(|name| Netgroup {
            name,
            triples,
            netgroups,
        }),
        origin: raw.origin,
        handles: Vec::new(),
        name: raw.name,
        id: None,
        warnings,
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

/// The values that pass `check`, sorted and once each. One that fails is dropped alone.
fn sound<T: Ord>(
    texts: &[String],
    warnings: &mut Vec<Problem>,
    check: impl Fn(&str) -> Result<T, Problem>,
) -> Vec<T> {
    let texts = texts.iter().filter(|text| !text.trim().is_empty());
    let kept = texts.filter_map(|text| check(text).map_err(|problem| warnings.push(problem)).ok());
    let mut values: Vec<T> = kept.collect();
    values.sort_unstable();
    values.dedup();
    values
}

fn password(raw: &[RawPassword], warnings: &mut Vec<Problem>) -> Option<Box<Password>> {
    let mut passwords = raw.iter().map(|raw| Password::new(&raw.hash, raw.ageing));
    let first = passwords.next()?;
    if passwords.any(|other| other != first) {
        warnings.push(Problem::SeveralPasswords);
        return None;
    }
    first.map(Box::new)
}
