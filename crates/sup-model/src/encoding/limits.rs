//! Counts what a body lists before anything is built of it. An item of one byte can take forty
//! in memory, and zstd packs a billion such into a few pages.

use serde::Deserialize;
use sup_io::quota::{Allowance, Quota};
use sup_io::text::SETTINGS;

use super::error::DecodeError;
use super::user_row::UserRow;

/// Follows the fields of `Body` in their order, and gives where they end.
pub fn check(plain: &[u8], quota: Quota) -> Result<usize, DecodeError> {
    let mut walk = Walk::new(plain, quota);
    if walk.take::<&str>()?.len() > SETTINGS.size.bytes() {
        let why = format!("its defaults are longer than {}", SETTINGS.size);
        return Err(DecodeError::Malformed(why));
    }
    walk.records(Walk::skip::<UserRow<'_>>)?;
    walk.items::<&[u8]>()?;
    walk.records(Walk::group)?;
    walk.records(|netgroup| {
        netgroup.skip::<&str>()?;
        netgroup.items::<[&str; 3]>()?;
        netgroup.items::<&str>()
    })?;
    for _refused in ["users", "groups", "ambiguous groups"] {
        walk.records(Walk::skip::<&str>)?;
    }
    walk.records(Walk::skip::<(u32, u32)>)?;
    walk.records(Walk::skip::<(u32, &[u8])>)?;
    Ok(plain.len() - walk.rest.len())
}

/// Each user's uid, and where in `plain` their standing is.
pub fn standings(plain: &[u8]) -> Result<Vec<(u32, usize)>, DecodeError> {
    let mut walk = Walk::new(plain, Quota::AMPLE);
    let (_defaults, count): (&[u8], usize) = walk.take()?;
    let standing = |_| {
        let (_name, uid, ..): (&[u8], u32, u32, [&[u8]; 3], Option<i32>) = walk.take()?;
        let at = plain.len() - walk.rest.len();
        walk.skip::<(usize, bool, usize)>()?;
        Ok((uid, at))
    };
    (0..count).map(standing).collect()
}

/// Follows the fields of the addition in `whole_groups`.
pub fn check_whole_groups(content: &[u8], quota: Quota) -> Result<(), DecodeError> {
    let mut walk = Walk::new(content, quota);
    walk.skip::<(u32, Option<u32>)>()?;
    walk.records(|change| {
        change.skip::<(u32, Option<(Option<u32>, bool)>)>()?;
        change.group()
    })
}

struct Walk<'a> {
    rest: &'a [u8],
    quota: Quota,
    items: Allowance,
}

impl<'a> Walk<'a> {
    fn new(rest: &'a [u8], quota: Quota) -> Self {
        let items = quota.items();
        Self { rest, quota, items }
    }

    fn group(&mut self) -> Result<(), DecodeError> {
        self.skip::<(&str, Option<u32>, bool)>()?;
        self.items::<u32>()?;
        self.items::<u32>()
    }

    /// `T` must hold no list.
    fn take<T: Deserialize<'a>>(&mut self) -> Result<T, DecodeError> {
        let taken =
            bincode::serde::borrow_decode_from_slice(self.rest, bincode::config::standard());
        let (value, len) = taken?;
        self.rest = self.rest.get(len..).unwrap_or_default();
        Ok(value)
    }

    fn skip<T: Deserialize<'a>>(&mut self) -> Result<(), DecodeError> {
        self.take::<T>().map(drop)
    }

    fn records(
        &mut self,
        each: fn(&mut Self) -> Result<(), DecodeError>,
    ) -> Result<(), DecodeError> {
        let count = self.take()?;
        self.quota.check_records(count)?;
        (0..count).try_for_each(|_| each(self))
    }

    fn items<T: Deserialize<'a>>(&mut self) -> Result<(), DecodeError> {
        let count = self.take()?;
        self.items.spend(count)?;
        (0..count).try_for_each(|_| self.skip::<T>())
    }
}
