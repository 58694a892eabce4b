//! One user, as written.

use serde::{Deserialize, Serialize};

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

/// `limits::standings` knows these fields too.
#[derive(Serialize, Deserialize)]
pub struct UserRow<'a> {
    pub name: &'a str,
    pub uid: u32,
    pub gid: u32,
    pub gecos: &'a str,
    pub home: &'a str,
    pub shell: &'a str,
    pub expiry: Option<i32>,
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
