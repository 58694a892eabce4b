//! One user, as written.

use serde::Serialize;

use super::wire::Cursor;
use crate::checked::{AbsolutePath, Gecos, Gid, Moment, SshKey, Uid, UserName};
use crate::directory::{Keys, Standing, User};

/// The place of each is its number in the format.
const STANDINGS: [Standing; 4] = [
    Standing::Active,
    Standing::Inactive,
    Standing::Refused,
    Standing::Left,
];

/// It is also the one byte that is written.
pub fn standing_number(standing: Standing) -> u8 {
    let before = STANDINGS.iter().take_while(|it| **it != standing);
    before.map(|_| 1).sum()
}

/// `read` and `skip` know these fields too.
#[derive(Serialize)]
pub struct UserRow<'a> {
    pub name: &'a str,
    pub uid: u32,
    pub gid: u32,
    pub gecos: &'a str,
    pub home: &'a str,
    pub shell: &'a str,
    /// In days since 1970.
    pub expiry: Option<i32>,
    /// Its place in `STANDINGS`.
    pub standing: usize,
    pub has_personal_group: bool,
    pub key_count: usize,
}

impl<'a> UserRow<'a> {
    pub fn of(user: &'a User) -> Self {
        Self {
            name: user.name.as_str(),
            uid: user.uid.get(),
            gid: user.gid.get(),
            gecos: user.gecos.as_str(),
            home: user.home.as_str(),
            shell: user.shell.as_str(),
            expiry: user.expiry.map(Moment::day),
            standing: standing_number(user.standing).into(),
            has_personal_group: user.has_personal_group,
            key_count: user.keys.len(),
        }
    }

    /// By hand, since a node reads every row for each change.
    pub fn read(from: &mut Cursor<'a>) -> Option<Self> {
        let word = |from: &mut Cursor<'a>| u32::try_from(from.number()?).ok();
        let flag = |from: &mut Cursor<'a>| from.number().filter(|it| *it <= 1).map(|it| it == 1);
        let signed = |it: u32| (it >> 1).cast_signed() ^ -(it & 1).cast_signed();
        Some(Self {
            name: from.text()?,
            uid: word(from)?,
            gid: word(from)?,
            gecos: from.text()?,
            home: from.text()?,
            shell: from.text()?,
            expiry: match flag(from)? {
                true => Some(signed(word(from)?)),
                false => None,
            },
            standing: from.length()?,
            has_personal_group: flag(from)?,
            key_count: from.length()?,
        })
    }

    /// Gives the uid, and where the standing is.
    pub fn skip(from: &mut Cursor<'_>) -> Option<(u32, usize)> {
        let (_name, uid, _gid) = (from.bytes()?, from.number()?, from.number()?);
        let (_gecos, _home, _shell) = (from.bytes()?, from.bytes()?, from.bytes()?);
        from.skip_optional_number()?;
        let at = from.at();
        let (_standing, _personal, _keys) = (from.number()?, from.number()?, from.number()?);
        Some((uid.try_into().ok()?, at))
    }

    /// Takes this user's off the front of `keys`.
    pub fn check(&self, keys: &mut &[&str]) -> Option<User> {
        let lines = keys.split_off(..self.key_count)?;
        let mut keys = Keys::with_capacity(lines.len());
        for line in lines {
            keys.push(SshKey::new(line).ok()?);
        }
        let expiry = self.expiry.map(|day| Moment::of_day(day.into()).ok_or(()));
        Some(User {
            name: UserName::new(self.name, true).ok()?,
            uid: Uid::new(self.uid)?,
            gid: Gid::new(self.gid)?,
            gecos: Gecos::clean(self.gecos.into()).0,
            home: AbsolutePath::new(self.home).ok()?,
            shell: AbsolutePath::new(self.shell).ok()?,
            expiry: expiry.transpose().ok()?,
            standing: *STANDINGS.get(self.standing)?,
            has_personal_group: self.has_personal_group,
            keys,
            password: None,
        })
    }
}
