//! Counts what a body lists before anything is built of it. An item of one byte can take forty
//! in memory, and zstd packs a billion such into a few pages.

use sup_io::quota::{Allowance, Quota};
use sup_io::text::SETTINGS;

use super::error::DecodeError;
use super::user_row::UserRow;
use super::wire::Cursor;

type Walked = Result<(), DecodeError>;

/// Follows the fields of a body in their order, and gives where they end.
pub fn check(plain: &[u8], quota: Quota) -> Result<usize, DecodeError> {
    let mut walk = Walk::new(plain, quota);
    if walk.take(Cursor::bytes)?.len() > SETTINGS.size.bytes() {
        let why = format!("its defaults are longer than {}", SETTINGS.size);
        return Err(DecodeError::Malformed(why));
    }
    walk.records(|user| user.skip(UserRow::skip))?;
    walk.items(Cursor::bytes)?;
    walk.records(Walk::group)?;
    walk.after_groups()?;
    Ok(walk.cursor.at())
}

/// Past what follows the groups, up to the additions.
pub fn skip_after_groups(cursor: Cursor<'_>) -> Option<Cursor<'_>> {
    let mut walk = Walk {
        cursor,
        ..Walk::new(&[], Quota::AMPLE)
    };
    walk.after_groups().ok().map(|()| walk.cursor)
}

/// Each user's uid, and where in `plain` their standing is.
pub fn standings(plain: &[u8]) -> Result<Vec<(u32, usize)>, DecodeError> {
    let mut walk = Walk::new(plain, Quota::AMPLE);
    walk.skip(Cursor::bytes)?;
    let count = walk.take(Cursor::length)?;
    (0..count).map(|_| walk.take(UserRow::skip)).collect()
}

/// Follows the fields of the addition in `whole_groups`.
pub fn check_whole_groups(content: &[u8], quota: Quota) -> Walked {
    let mut walk = Walk::new(content, quota);
    walk.skip(|it| Some((it.number()?, it.skip_optional_number()?)))?;
    walk.records(|change| {
        let (_place, is_refused) = change.take(|it| Some((it.number()?, it.number()? != 0)))?;
        if is_refused {
            change.skip(|it| Some((it.skip_optional_number()?, it.number()?)))?;
        }
        change.group()
    })
}

struct Walk<'a> {
    cursor: Cursor<'a>,
    quota: Quota,
    items: Allowance,
}

impl<'a> Walk<'a> {
    fn new(bytes: &'a [u8], quota: Quota) -> Self {
        Self {
            cursor: Cursor::new(bytes),
            quota,
            items: quota.items(),
        }
    }

    fn group(&mut self) -> Walked {
        self.skip(|it| Some((it.bytes()?, it.skip_optional_number()?, it.number()?)))?;
        self.items(Cursor::number)?;
        self.items(Cursor::number)
    }

    /// Netgroups, refusals and lineage, which name no place.
    fn after_groups(&mut self) -> Walked {
        self.records(|netgroup| {
            netgroup.skip(Cursor::bytes)?;
            netgroup.items(|it| Some([it.bytes()?, it.bytes()?, it.bytes()?]))?;
            netgroup.items(Cursor::bytes)
        })?;
        for _refused in ["users", "groups", "ambiguous groups"] {
            self.records(|name| name.skip(Cursor::bytes))?;
        }
        self.records(|pair| pair.skip(|it| Some((it.number()?, it.number()?))))?;
        self.records(|released| released.skip(|it| Some((it.number()?, it.bytes()?))))
    }

    fn take<T>(&mut self, read: impl Fn(&mut Cursor<'a>) -> Option<T>) -> Result<T, DecodeError> {
        read(&mut self.cursor).ok_or_else(DecodeError::unreadable)
    }

    fn skip<T>(&mut self, read: impl Fn(&mut Cursor<'a>) -> Option<T>) -> Walked {
        self.take(read).map(drop)
    }

    fn records(&mut self, each: impl Fn(&mut Self) -> Walked) -> Walked {
        let count = self.take(Cursor::length)?;
        self.quota.check_records(count)?;
        (0..count).try_for_each(|_| each(self))
    }

    fn items<T>(&mut self, read: impl Fn(&mut Cursor<'a>) -> Option<T>) -> Walked {
        let count = self.take(Cursor::length)?;
        self.items.spend(count)?;
        self.skip(|it| (0..count).try_for_each(|_| read(it).map(drop)))
    }
}
