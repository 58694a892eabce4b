//! Google lets ordinary users create groups, under names of their own choosing.

use sup_model::findings::{Bar, Finding, Kind, Problem};
use sup_model::records::RawGroup;
use sup_net::ldap::Entry;

pub const ADMIN_CREATED: &str = "googleAdminCreated";

/// Such a group resolves, but `[access]` cannot name it. Nor can another group, since its owner
/// would then give out that group's grant.
pub fn disarm_if_made_by_user(
    entry: &Entry,
    is_googles_schema: bool,
    group: &mut RawGroup,
) -> Option<Finding> {
    let is_googles = is_googles_schema || entry.values(ADMIN_CREATED).next().is_some();
    if !is_googles || entry.has(ADMIN_CREATED, "true") {
        return None;
    }
    (group.may_grant, group.handle) = (false, None);
    let note = Problem::Barred(
        Bar::MadeByUser {
            by: ADMIN_CREATED.into(),
        }
        .into(),
    );
    Some(Finding::new(Kind::Group, &group.name, note).at(group.origin.clone()))
}
