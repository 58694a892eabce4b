//! The searches for what a directory holds besides people.

mod automount;
mod host_rules;
mod list;
mod subids;
mod sudo_rules;

use sup_config::ConfigError;

use super::keys::LdapKeys;
pub use list::TableList;

pub fn lists(keys: &LdapKeys) -> Result<Vec<TableList>, ConfigError> {
    let each = [
        subids::lists(keys)?,
        automount::lists(keys)?,
        sudo_rules::lists(keys)?,
        host_rules::lists(keys)?,
    ];
    Ok(each.into_iter().flatten().collect())
}
