//! All that one cache says of one user.

use sup_cache::{Account, Error, Grant, Password, User};
use sup_model::checked::Moment;
use sup_model::generation::View;

use super::impact::Bars;
use super::root_groups::RootGroups;

pub(super) struct UserState<'a> {
    pub user: User<'a>,
    pub account: Account,
    pub end: Option<Moment>,
    /// Each ends in a newline.
    pub key_lines: &'a [u8],
    pub key_count: usize,
    pub password: Option<Password<'a>>,
    pub is_in_root_group: bool,
    has_root_rule: bool,
}

impl<'a> UserState<'a> {
    pub fn read(view: &View<'a>, roots: &RootGroups<'_>, user: User<'a>) -> Result<Self, Error> {
        Ok(Self {
            account: view.cache.account(&user)?,
            end: view.cache.end(&user)?.map(Moment::from),
            key_lines: view.cache.key_lines(&user)?,
            key_count: view.cache.key_count(&user)?,
            password: view.password(&user),
            is_in_root_group: roots.hold(&user),
            has_root_rule: roots.uids_with_rule.contains(&user.uid()),
            user,
        })
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        let facts = |it: &UserState<'a>| {
            let (user, password) = (&it.user, it.password.map(|it| (it.hash, it.ageing)));
            (
                user.uid(),
                user.gid(),
                user.text(),
                it.account,
                it.end,
                password,
                it.is_in_root_group,
                it.has_root_rule,
            )
        };
        facts(self) == facts(other) && self.key_lines == other.key_lines
    }

    pub fn keys(&self) -> Vec<&'a [u8]> {
        let lines = self.key_lines.split(|&byte| byte == b'\n');
        lines.take(self.key_count).collect()
    }

    pub fn bars(&self) -> Bars {
        let is_parked = self.account.grant == Grant::Parked;
        Bars::new(is_parked, self.end.is_some(), self.user.shell())
    }

    pub fn can_be_root(&self) -> bool {
        let grant = self.account.grant;
        grant >= Grant::Sudo || grant >= Grant::Login && self.is_in_root_group || self.has_root_rule
    }

    /// The grant, unless it is the ordinary one.
    pub fn standing(&self) -> Vec<String> {
        let grant = Some(self.account.grant).filter(|&grant| grant != Grant::Login);
        grant
            .map(|grant| grant_name(grant).into())
            .into_iter()
            .collect()
    }
}

pub fn grant_name(grant: Grant) -> &'static str {
    match grant {
        Grant::Parked => "parked",
        Grant::Login => "login",
        Grant::Sudo => "sudo",
        Grant::Admin => "admin",
    }
}
