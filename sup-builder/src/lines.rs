//! Cache records as lines of the text maps.

use sup_cache::{Cache, Error, Group, Record, User};

fn push_line(fields: &[&[u8]], out: &mut Vec<u8>) {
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

pub fn shadow<'a>(cache: &Cache<'a>, user: &User<'a>, out: &mut Vec<u8>) -> Result<(), Error> {
    let expiry = cache.account(user)?.expiry.map(digits).unwrap_or_default();
    push_line(
        &[user.name(), b"*", b"", b"", b"", b"", b"", &expiry, b""],
        out,
    );
    Ok(())
}

/// One `user:key` line for each key.
pub fn keys<'a>(cache: &Cache<'a>, user: &User<'a>, out: &mut Vec<u8>) -> Result<(), Error> {
    cache
        .keys(user)?
        .for_each(|key| push_line(&[user.name(), key], out));
    Ok(())
}
