//! The fields of each map's lines. Nothing here builds a record.

use sup_model::records::RawId;

use crate::ageing::{Ageing, Days};

pub const PASSWD: &str = "name:password:uid:gid:gecos:home:shell";
pub const GROUP: &str = "name:password:gid:members";
pub const SHADOW: &str = "name:password:changed:min:max:warn:inactive:expiry:flag";
pub const SSHKEY: &str = "user:key or user:['key', 'key']";
pub const NETGROUP: &str = "name (host,user,domain) other-netgroup …";

/// If there are exactly so many.
fn fields<const COUNT: usize>(line: &str) -> Option<[&str; COUNT]> {
    let (mut rest, mut fields) = (line, [""; COUNT]);
    let (last, others) = fields.split_last_mut()?;
    for field in others {
        // A search made for long texts is slow to start.
        let end = rest.bytes().position(|byte| byte == b':')?;
        (*field, rest) = (&rest[..end], &rest[end + 1..]);
    }
    *last = rest;
    (!rest.contains(':')).then_some(fields)
}

pub fn passwd(line: &str) -> Option<[&str; 7]> {
    fields(line)
}

/// glibc reads a line without its last colon, too.
pub fn group(line: &str) -> Option<[&str; 4]> {
    fields(line).or_else(|| fields(line).map(|[name, password, gid]| [name, password, gid, ""]))
}

pub struct Shadow<'a> {
    pub hash: &'a str,
    pub ageing: Ageing,
    pub expiry: &'a str,
    pub has_last_colon: bool,
}

/// The last colon may be missing.
pub fn shadow(line: &str) -> Option<Shadow<'_>> {
    let whole = fields(line).map(|[first @ .., _flag]: [&str; 9]| first);
    let [_, hash, ageing @ .., expiry] = whole.or_else(|| fields(line))?;
    Some(Shadow {
        hash,
        ageing: Ageing(ageing.map(Days::parse)),
        expiry,
        has_last_colon: whole.is_some(),
    })
}

pub fn is_id_or_empty(field: &str) -> bool {
    !matches!(RawId::parse(field), RawId::Unreadable(_))
}
