//! The keys of `[source]` for LDAP.

use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use sup_config::{ConfigError, Section};
use sup_net::ldap::{Search, Server};

use super::schema::Schema;
use super::search;

pub const KEYS: &[&str] = &[
    "base",
    "schema",
    "attributes",
    "user_base",
    "user_filter",
    "group_base",
    "group_filter",
    "group_scope",
    "netgroup_base",
    "netgroup_filter",
    "netgroup_scope",
    "scope",
    "id_mapping",
    "id_offset",
    "idmap_range_min",
    "idmap_range_max",
    "idmap_range_size",
    "idmap_default_domain_sid",
    "lowercase_names",
    "password_hashes",
    "change_marker",
    "full_read_every",
    "retries",
    "retry_delay",
];

pub struct Settings {
    pub server: Server,
    pub schema: Schema,
    pub users: Search,
    pub groups: Search,
    pub netgroups: Search,
    /// Further rounds over the server's addresses.
    pub retries: u32,
    pub retry_delay: Duration,
    pub trusts_marker: bool,
    pub full_read_every: Duration,
    /// The server that gave the marker, so that the read after it does not wait for a dead one again.
    pub last_to_answer: AtomicUsize,
}

impl Settings {
    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let (server, schema) = (Server::read(section)?, Schema::read(section)?);
        Ok(Self {
            server,
            users: search::users(section, &schema)?,
            groups: search::groups(section, &schema)?,
            netgroups: search::netgroups(section, &schema)?,
            schema,
            trusts_marker: section.get_or("change_marker", true)?,
            full_read_every: section.get_or("full_read_every", "1h")?,
            retries: section.get_or("retries", 0)?,
            retry_delay: section.get_or("retry_delay", "5s")?,
            last_to_answer: AtomicUsize::new(0),
        })
    }
}
