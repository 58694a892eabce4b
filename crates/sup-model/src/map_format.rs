//! The text maps, and cache records as their lines.

use sup_cache::{Cache, Error, Group, Netgroup, NetgroupMember, Password, Record, User};

use crate::checked::Moment;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Map {
    Passwd,
    Group,
    Shadow,
    Sshkey,
    Netgroup,
}

impl Map {
    /// passwd comes first.
    pub const ALL: [Self; 5] = [
        Self::Passwd,
        Self::Group,
        Self::Shadow,
        Self::Sshkey,
        Self::Netgroup,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Passwd => "passwd",
            Self::Group => "group",
            Self::Shadow => "shadow",
            Self::Sshkey => "sshkey",
            Self::Netgroup => "netgroup",
        }
    }
}

pub fn push_line(fields: &[&[u8]], out: &mut Vec<u8>) {
    out.extend(fields.join(&b':'));
    out.push(b'\n');
}

fn digits(number: impl ToString) -> Vec<u8> {
    number.to_string().into_bytes()
}

pub fn passwd(user: &User<'_>, out: &mut Vec<u8>) {
    let (uid, gid) = (digits(user.uid()), digits(user.gid()));
    push_line(
        &[
            user.name(),
            b"x",
            &uid,
            &gid,
            user.gecos(),
            user.home(),
            user.shell(),
        ],
        out,
    );
}

pub fn group(group: &Group<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
    let members = group.members()?.collect::<Vec<_>>().join(&b',');
    push_line(&[group.name(), b"x", &digits(group.gid()), &members], out);
    Ok(())
}

pub fn shadow<'a>(
    cache: &Cache<'a>,
    user: &User<'a>,
    password: Option<Password<'_>>,
    now: Moment,
    out: &mut Vec<u8>,
) -> Result<(), Error> {
    let days = |days: Option<i32>| days.map(digits).unwrap_or_default();
    let (hash, ageing) = password.map_or((&b"*"[..], [None; 5]), |it| (it.hash, it.ageing));
    let (ageing, expiry) = (
        ageing.map(days).join(&b':'),
        days(cache.end(user)?.map(|end| end.shadow_day(|| now.second()))),
    );
    push_line(&[user.name(), hash, &ageing, &expiry, b""], out);
    Ok(())
}

/// One `user:key` line for each key.
pub fn keys<'a>(cache: &Cache<'a>, user: &User<'a>, out: &mut Vec<u8>) -> Result<(), Error> {
    cache
        .keys(user)?
        .for_each(|key| push_line(&[user.name(), key], out));
    Ok(())
}

/// As in netgroup(5): nested netgroups are named, not expanded.
pub fn netgroup(netgroup: &Netgroup<'_>, out: &mut Vec<u8>) -> Result<(), Error> {
    out.extend(netgroup.name());
    for member in netgroup.members() {
        out.push(b' ');
        match member? {
            NetgroupMember::Triple(fields) => {
                out.extend([b"(", &fields.join(&b',')[..], b")"].concat())
            }
            NetgroupMember::Netgroup(name) => out.extend(name),
        }
    }
    out.push(b'\n');
    Ok(())
}
