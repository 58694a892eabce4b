//! Active Directory's flags, and the memberships that it leaves out of `member`.

use std::collections::HashMap;

use sup_model::records::{Handle, RawUser};
use sup_net::ldap::Entry;

use crate::ldap::sid::{Principal, Sid};

pub const ACCOUNT_CONTROL: &str = "userAccountControl";
pub const GROUP_TYPE: &str = "groupType";

/// Computers, and trusts with other domains, are of the class `user` too.
pub fn is_machine(entry: &Entry) -> bool {
    const DOMAIN_TRUST: i64 = 0x800;
    const WORKSTATION: i64 = 0x1000;
    const CONTROLLER: i64 = 0x2000;
    let mut values = entry.numbers(ACCOUNT_CONTROL).flatten();
    values.any(|flags| flags & (DOMAIN_TRUST | WORKSTATION | CONTROLLER) != 0)
}

/// Guest and krbtgt, under whatever names, enabled or not.
pub fn is_nobodys_account(user: Principal) -> bool {
    matches!(user.rid, 501 | 502)
}

/// One that every domain has. They list Windows's own principals and accounts, which is no fault.
pub fn is_stock_group(sid: &Sid) -> bool {
    const FIRST_ORDINARY_RID: u32 = 1000;
    matches!(sid, Sid::Builtin) || (sid.principal()).is_some_and(|it| it.rid < FIRST_ORDINARY_RID)
}

/// A list for mail, which gives no rights in Windows either.
pub fn is_distribution_list(entry: &Entry) -> bool {
    const SECURITY: i64 = 0x8000_0000;
    (entry.numbers(GROUP_TYPE).flatten()).any(|flags| flags & SECURITY == 0)
}

pub fn primary_group(entry: &Entry, names: &[String], user: Principal) -> Option<Principal> {
    let rid = entry.single(names).trim().parse().ok()?;
    Some(Principal { rid, ..user })
}

/// The users who have each group as their primary one.
#[derive(Default)]
pub struct PrimaryGroups(HashMap<Principal, Vec<Handle>>);

impl PrimaryGroups {
    pub fn add(&mut self, group: Principal, user: &RawUser) {
        let members = self.0.entry(group).or_default();
        members.extend(user.handle.clone());
    }

    pub fn append(&mut self, later: Self) {
        for (group, members) in later.0 {
            self.0.entry(group).or_default().extend(members);
        }
    }

    pub fn members(&self, group: Principal) -> impl Iterator<Item = Handle> {
        self.0.get(&group).into_iter().flatten().cloned()
    }
}
