//! FreeIPA's tree, in which more than the live accounts look like accounts.

use sup_model::checked::fold_case;
use sup_net::ldap::dn;

pub const USERS: &str = "cn=users,cn=accounts";
pub const GROUPS: &str = "cn=groups,cn=accounts";
pub const SUBIDS: &str = "cn=subids,cn=accounts";
/// Only the compat tree has netgroups in the form of RFC 2307.
pub const NETGROUPS: &str = "cn=ng,cn=compat";

/// The DN of `container`, unless `base` is already deeper than the suffix or its `cn=accounts`.
pub fn place(container: &str, base: &str) -> String {
    let folded = dn::handle(base).0;
    let suffix = folded.strip_prefix("cn=accounts,").unwrap_or(&folded);
    if suffix.starts_with("dc=") {
        format!("{container},{suffix}")
    } else {
        base.into()
    }
}

/// Staged and preserved users are not accounts. The compat tree repeats users and groups without
/// their locks, so it is read only where `base` points into it.
pub fn is_stray(dn: &str, base: &str) -> bool {
    let dn = fold_case(dn);
    let is_copy = dn.contains(",cn=compat,dc=") && !dn.contains(",cn=ng,cn=compat,");
    dn.contains(",cn=accounts,cn=provisioning,")
        || is_copy && !dn::handle(base).0.contains("cn=compat,")
}
