use crate::account::{Account, AccountRow, Grant};
use crate::bytes::{is_safe_id, occurrences};
use crate::container::{Container, Section};
use crate::end::End;
use crate::error::Error;
use crate::group::Group;
use crate::index::Index;
use crate::lists::Lists;
use crate::netgroup::Netgroup;
use crate::overrides::{OverrideRow, Row};
use crate::records::Records;
use crate::user::User;

/// An opened cache.
pub struct Cache<'a> {
    users: Records<'a, User<'a>>,
    pub(crate) users_by_uid: Index<'a>,
    groups: Records<'a, Group<'a>>,
    groups_by_gid: Index<'a>,
    accounts: &'a [AccountRow],
    memberships: Lists<'a>,
    keys: Lists<'a>,
    netgroups: Records<'a, Netgroup<'a>>,
    overrides: &'a [Row],
    container: Container<'a>,
    has_passwords: bool,
    hides_members: bool,
}

impl<'a> Cache<'a> {
    /// Finds the sections, in constant time. Sections of unknown kinds are skipped.
    pub fn open(file: &'a [u8]) -> Result<Self, Error> {
        let container = Container::open(file)?;
        let section = |kind| container.section(kind);
        Ok(Self {
            users: Records::open(section(Section::Users)?, section(Section::UsersByName)?)?,
            users_by_uid: Index::open(section(Section::UsersByUid)?)?,
            groups: Records::open(section(Section::Groups)?, section(Section::GroupsByName)?)?,
            groups_by_gid: Index::open(section(Section::GroupsByGid)?)?,
            accounts: section(Section::Accounts)?.as_chunks().0,
            memberships: Lists(section(Section::Memberships)?),
            keys: Lists(section(Section::Keys)?),
            netgroups: Records::open(
                section(Section::Netgroups)?,
                section(Section::NetgroupsByName)?,
            )?,
            overrides: section(Section::Overrides)
                .unwrap_or_default()
                .as_chunks()
                .0,
            has_passwords: section(Section::HasPasswords).is_ok(),
            hides_members: section(Section::HidesMembers).is_ok(),
            container,
        })
    }

    /// The users, by name or in order.
    #[inline(always)]
    pub fn users(&self) -> &Records<'a, User<'a>> {
        &self.users
    }

    /// The groups, by name or in order.
    #[inline(always)]
    pub fn groups(&self) -> &Records<'a, Group<'a>> {
        &self.groups
    }

    /// The netgroups, by name or in order.
    pub fn netgroups(&self) -> &Records<'a, Netgroup<'a>> {
        &self.netgroups
    }

    /// What the builder keeps besides people, as the writer was given it.
    pub fn tables(&self) -> &'a [u8] {
        self.container.section(Section::Tables).unwrap_or_default()
    }

    /// Whether a file of password hashes goes with this cache.
    pub fn has_passwords(&self) -> bool {
        self.has_passwords
    }

    /// Whether a lookup of a group is to list no members. The cache has them all the same.
    #[inline(always)]
    pub fn hides_members(&self) -> bool {
        self.hides_members
    }

    /// The user who has this uid.
    #[inline(always)]
    pub fn user_by_uid(&self, uid: u32) -> Result<Option<User<'a>>, Error> {
        self.users.by_id(&self.users_by_uid, uid)
    }

    /// Of the groups that have this gid, the one with the lowest name.
    #[inline(always)]
    pub fn group_by_gid(&self, gid: u32) -> Result<Option<Group<'a>>, Error> {
        self.groups.by_id(&self.groups_by_gid, gid)
    }

    /// A user's expiry and grant.
    pub fn account(&self, user: &User<'a>) -> Result<Account, Error> {
        Account::read(self.row(user)?)
    }

    /// When a user's account ends, if it does.
    pub fn end(&self, user: &User<'a>) -> Result<Option<End>, Error> {
        End::read(self.row(user)?)
    }

    /// Whether a user may log in at `now`, in seconds since 1970.
    pub fn is_active(&self, user: &User<'a>, now: i64) -> Result<bool, Error> {
        let is_parked = self.account(user)?.grant == Grant::Parked;
        Ok(!is_parked && self.end(user)?.is_none_or(|end| now < end.instant()))
    }

    /// The locks and grants under which it was made, in order of uid.
    pub fn overrides(&self) -> impl Iterator<Item = Result<OverrideRow, Error>> + use<'a> {
        self.overrides.iter().map(OverrideRow::read)
    }

    /// When a user loses sudo, if only a grant for a time gives it. In seconds since 1970.
    pub fn sudo_end(&self, user: &User<'a>) -> Option<i64> {
        OverrideRow::end_of(Grant::Sudo, user.uid(), self.overrides().flatten())
    }

    /// Whether an account has ended by `now` that was still running when the cache was made.
    pub fn has_lapsed_account(&self, now: i64) -> Result<bool, Error> {
        for row in self.accounts {
            if End::read(row)?.is_some_and(|end| end.instant() <= now)
                && Account::read(row)?.grant != Grant::Parked
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The first instant after `after` at which an account ends that is not parked.
    pub fn next_end(&self, after: i64) -> Option<i64> {
        let ends = self.accounts.iter().filter_map(|row| {
            let end = End::read(row).ok()??.instant();
            (end > after && Account::read(row).ok()?.grant != Grant::Parked).then_some(end)
        });
        ends.min()
    }

    fn row(&self, user: &User<'a>) -> Result<&'a AccountRow, Error> {
        self.accounts.get(user.ordinal()).ok_or(Error::Damaged)
    }

    /// The gids of the groups that list a user: ascending, once each, and never 0.
    #[inline]
    pub fn gids(
        &self,
        user: &User<'a>,
    ) -> Result<impl ExactSizeIterator<Item = u32> + use<'a>, Error> {
        let words = self.memberships.get(user.ordinal())?.as_chunks().0;
        let gids = words.iter().map(|&word| u32::from_le_bytes(word));
        if !gids.clone().all(is_safe_id) {
            return Err(Error::Damaged);
        }
        Ok(gids)
    }

    /// A user's SSH keys, each one line without its newline.
    pub fn keys(&self, user: &User<'a>) -> Result<impl Iterator<Item = &'a [u8]> + use<'a>, Error> {
        let lines = self.key_lines(user)?.split(|&byte| byte == b'\n');
        Ok(lines.filter(|line| !line.is_empty()))
    }

    /// The same in one piece, each ending in a newline.
    pub fn key_lines(&self, user: &User<'a>) -> Result<&'a [u8], Error> {
        self.keys.get(user.ordinal())
    }

    /// How many keys a user has.
    pub fn key_count(&self, user: &User<'a>) -> Result<usize, Error> {
        Ok(occurrences(b'\n', self.key_lines(user)?))
    }
}
