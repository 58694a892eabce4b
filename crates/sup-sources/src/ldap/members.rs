//! The members that a group's entry lists. Sites put DNs where names belong and the reverse, so a
//! value's own form decides what it is.

use sup_model::records::{Handle, Members};
use sup_net::ldap::{Entry, dn};

/// `by_name` and `by_dn` are attributes. `handle_of` gives that of a member's DN.
pub fn read(
    entry: &Entry,
    by_name: &[String],
    by_dn: &[String],
    mut handle_of: impl FnMut(&str) -> Handle,
) -> Members {
    let mut members = Members::default();
    let mut add = |value: &str, is_dn: bool| match is_dn {
        true => (members.handles).push(handle_of(dn::without_unique_id(value))),
        false => members.names.push(dn::without_unique_id(value)),
    };
    // Where SUP makes the login names, a name in the source may hold `=`.
    (by_name.iter().flat_map(|it| entry.texts(it)))
        .for_each(|it| add(&it, it.contains('=') && it.contains(',')));
    (by_dn.iter().flat_map(|it| entry.texts(it))).for_each(|it| add(&it, it.contains('=')));
    members.names.shrink_to_fit();
    members.handles.shrink_to_fit();
    members
}
