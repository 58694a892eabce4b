//! Subordinate ids.

use sup_config::ConfigError;

use super::list::TableList;
use crate::ldap::keys::LdapKeys;

pub fn lists(_keys: &LdapKeys) -> Result<Vec<TableList>, ConfigError> {
    Ok(Vec::new())
}
