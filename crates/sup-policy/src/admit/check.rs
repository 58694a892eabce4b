//! The checks that need only the record itself.

use std::collections::BTreeSet;
use std::mem;

use sup_model::checked::{
    AbsolutePath, Gecos, Gid, GroupName, KeyFault, MOST_KEYS, Moment, NameFault, NetgroupName,
    Password, RawKeys, Triple, Uid,
};
use sup_model::directory::{Keys, Netgroup, Standing};
use sup_model::findings::{IdField, NameMend, PathField, Problem};
use sup_model::records::{Members, RawGroup, RawId, RawNetgroup, RawPassword, RawUser};

use super::candidate::Candidate;
use super::name_mends;
use crate::accounts::{Accounts, NamePolicy};

/// A user but for their name and uid, which the ledger has a say in.
#[derive(PartialEq)]
pub struct UserDraft {
    pub gid: Option<Gid>,
    /// The gid is their uid, and the source does not say so.
    pub is_gid_derived: bool,
    /// Empty unless names are made from it.
    pub email: Box<str>,
    pub gecos: Gecos,
    pub home: Option<AbsolutePath>,
    /// The home is the ledger's, which no setting changes.
    pub is_home_kept: bool,
    pub shell: AbsolutePath,
    pub has_default_shell: bool,
    pub expiry: Option<Moment>,
    pub inactive: bool,
    pub keys: Keys,
    pub password: Option<Box<Password>>,
}

impl UserDraft {
    pub fn standing(&self) -> Standing {
        match self.inactive {
            true => Standing::Inactive,
            false => Standing::Active,
        }
    }
}

/// A group's members, still as the source named them.
#[derive(Default)]
pub struct GroupDraft {
    pub members: Members,
    pub may_grant: bool,
    /// Why it is to be refused, once its members are set aside.
    pub flaw: Option<Box<Problem>>,
}

impl PartialEq for GroupDraft {
    fn eq(&self, other: &Self) -> bool {
        (self.may_grant, &self.flaw) == (other.may_grant, &other.flaw)
            && self.members.as_sets() == other.members.as_sets()
    }
}

pub fn user(mut raw: RawUser, rules: &Accounts) -> Candidate<UserDraft> {
    let mut warnings = Vec::new();
    let record = user_draft(&mut raw, rules, &mut warnings);
    Candidate {
        handles: raw.handle.into_iter().collect(),
        stable_id: raw.stable_id,
        claimed_id: raw.uid.number(),
        warnings,
        ..Candidate::new(raw.origin, raw.name, record)
    }
}

fn user_draft(
    raw: &mut RawUser,
    rules: &Accounts,
    warnings: &mut Vec<Problem>,
) -> Result<UserDraft, Problem> {
    let mut is_shared = false;
    if rules.names == NamePolicy::Attribute {
        let name = (rules.spelling).login_name(&raw.name, rules.allow_numeric_names);
        let name = name.map_err(|fault| name_mends::of_user(fault, raw, rules))?;
        is_shared = rules.shares(name.as_str());
    } else if raw.name.is_empty() && raw.stable_id.is_none() && raw.uid == RawId::Missing {
        // The next run would have nothing to know them by.
        return Err(Problem::BadName(NameFault::Empty));
    }
    let uid = id(&raw.uid, IdField::Uid, Uid::new)?;
    let gid = id(&raw.gid, IdField::Gid, Gid::new)?;
    // A shared name takes its ids from the local account. `access` checks those that find none.
    if !is_shared {
        rules.check_user_ids(uid.map(Uid::get), gid.map(Gid::get))?;
    }
    if let Some(flaw) = raw.flaw.take() {
        return Err(*flaw);
    }

    let (gecos, was_cleaned) = Gecos::clean(mem::take(&mut raw.gecos));
    warnings.extend(was_cleaned.then_some(Problem::CleanedGecos));
    let home = (rules.homes.follow_the_source())
        .then(|| path(&raw.home, raw.strays.in_home, PathField::Home, warnings));
    let shell = (rules.shell_in_place_of(&raw.shell).cloned())
        .or_else(|| path(&raw.shell, raw.strays.in_shell, PathField::Shell, warnings));
    // sshd refuses a user whose shell it cannot find. With a real `nologin` it would forward ports.
    let has_bad_shell = shell.is_none() && !raw.shell.is_empty();
    if let Some(bar) = raw.bar.take() {
        warnings.reserve_exact(1);
        warnings.push(Problem::Barred(bar));
    }
    let email = (rules.names == NamePolicy::Email).then(|| mem::take(&mut raw.email));
    Ok(UserDraft {
        gid,
        is_gid_derived: false,
        email: email.unwrap_or_default().into(),
        gecos,
        home: home.flatten(),
        is_home_kept: false,
        has_default_shell: shell.is_none(),
        shell: shell.unwrap_or_else(|| rules.default_shell.clone()),
        expiry: raw.expiry,
        inactive: raw.inactive || has_bad_shell,
        keys: keys(mem::take(&mut raw.keys), warnings),
        password: password(&raw.passwords, warnings),
    })
}

pub fn group(raw: RawGroup, rules: &Accounts) -> Candidate<GroupDraft> {
    let name = rules.group_name(&raw.name);
    let checked = id(&raw.gid, IdField::Gid, Gid::new).and_then(|gid| {
        if let Some(gid) = gid.filter(|_| !rules.shares(&name)) {
            rules.check_id(IdField::Gid, gid.get())?;
        }
        match GroupName::new(&name, rules.allow_numeric_names) {
            // One with no gid is never published, so it may be called anything.
            Err(fault) if gid.is_some() || name.is_empty() => {
                Err(name_mends::with(fault, NameMend::GroupTable))
            }
            _ => Ok(()),
        }
    });
    let (members, may_grant) = (raw.members, raw.may_grant);
    Candidate {
        handles: raw.handle.into_iter().collect(),
        stable_id: raw.stable_id,
        claimed_id: raw.gid.number(),
        ..Candidate::new(
            raw.origin,
            raw.name.into(),
            Ok(GroupDraft {
                members,
                may_grant,
                flaw: checked.err().map(Box::new),
            }),
        )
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
    let record = name.map(|name| Netgroup {
        name,
        triples,
        netgroups,
    });
    Candidate {
        warnings,
        ..Candidate::new(raw.origin, raw.name.into(), record)
    }
}

fn id<T>(raw: &RawId, field: IdField, new: fn(u32) -> Option<T>) -> Result<Option<T>, Problem> {
    let number = match raw {
        RawId::Missing => return Ok(None),
        RawId::Unreadable(text) => return Err(Problem::UnreadableId(field, text.clone())),
        RawId::Number(number) => *number,
    };
    new(number)
        .map(Some)
        .ok_or(Problem::ReservedId(field, number))
}

fn path(
    text: &str,
    has_strays: bool,
    field: PathField,
    warnings: &mut Vec<Problem>,
) -> Option<AbsolutePath> {
    let checked = (!text.is_empty()).then(|| AbsolutePath::new(text))?;
    match checked {
        Err(fault) => warnings.push(Problem::BadPath(field, fault)),
        Ok(_) if has_strays => warnings.push(Problem::Latin1Path(field, text.into())),
        Ok(_) => {}
    }
    checked.ok()
}

/// Sorted and once each. One that is of no use is dropped alone.
fn keys(values: RawKeys, warnings: &mut Vec<Problem>) -> Keys {
    let (mut keys, mut faults) = (Keys::with_capacity(values.len()), BTreeSet::new());
    values.each_checked(|found| match found {
        Ok(key) => keys.push(key),
        Err(fault) => _ = faults.insert(fault),
    });
    keys.sort_unstable();
    keys.dedup();
    faults.extend((keys.len() > MOST_KEYS).then_some(KeyFault::TooMany));
    keys.truncate(MOST_KEYS);
    warnings.extend(faults.into_iter().map(Problem::BadKey));
    keys
}

/// The values that pass `check`, sorted and once each. One that fails is dropped alone.
fn sound<T: Ord>(
    texts: &[String],
    warnings: &mut Vec<Problem>,
    check: impl Fn(&str) -> Result<T, Problem>,
) -> Vec<T> {
    let count = texts.len();
    let texts = texts.iter().filter(|text| !text.trim().is_empty());
    let kept = texts.filter_map(|text| check(text).map_err(|problem| warnings.push(problem)).ok());
    let mut values = Vec::with_capacity(count);
    values.extend(kept);
    values.sort_unstable();
    values.dedup();
    values
}

/// Of several that differ, only a lock holds.
fn password(raw: &[RawPassword], warnings: &mut Vec<Problem>) -> Option<Box<Password>> {
    let mut passwords = raw.iter().map(RawPassword::checked);
    let first = passwords.next()?;
    if passwords.any(|other| other != first) {
        warnings.push(Problem::SeveralPasswords);
        let mut passwords = raw.iter().filter_map(RawPassword::checked);
        return passwords
            .any(|it| it.is_locked())
            .then(|| Password::lock().into());
    }
    if first.as_ref().is_some_and(Password::is_withheld) {
        warnings.push(Problem::PasswordWithheld);
    }
    first.map(Box::new)
}
