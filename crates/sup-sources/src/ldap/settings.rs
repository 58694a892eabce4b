//! What the keys of an LDAP source come to.

use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use sup_config::ConfigError;
use sup_engine::{Context, Digest};
use sup_net::ldap::Server;

use super::keys::LdapKeys;
use super::schema::Schema;
use super::search::Searches;

pub struct Settings {
    pub server: Server,
    pub schema: Schema,
    pub searches: Searches,
    /// Further rounds over the server's addresses.
    pub retries: u32,
    pub retry_delay: Duration,
    pub trusts_marker: bool,
    pub full_read_every: Duration,
    pub marker_poll: Duration,
    /// Where there is no marker, so that each poll is a full read.
    pub poll: Duration,
    /// The server that gave the marker, so that the read after it does not wait for a dead one again.
    pub last_to_answer: AtomicUsize,
    /// The server that gave the records, which is the one to confirm them.
    pub last_read: AtomicUsize,
}

impl Settings {
    pub fn new(keys: &LdapKeys) -> Result<Self, ConfigError> {
        let (server, schema) = (Server::new(&keys.server)?, Schema::new(keys)?);
        Ok(Self {
            server,
            searches: Searches::new(keys, &schema)?,
            schema,
            trusts_marker: keys.change_marker,
            full_read_every: keys.full_read_every.0,
            poll: keys.polling.or(Duration::from_secs(60))?,
            marker_poll: keys.polling.or(Duration::from_secs(2))?,
            retries: keys.retries,
            retry_delay: keys.retry_delay.0,
            last_to_answer: AtomicUsize::new(0),
            last_read: AtomicUsize::new(0),
        })
    }

    /// Of all that decides what a server is asked, and by whom.
    pub fn digest(&self, cx: &Context<'_>) -> Digest {
        let (version, host) = (env!("CARGO_PKG_VERSION"), sup_io::host::name());
        let of_tables = self.schema.tables.iter().flat_map(|it| &it.attributes);
        let attributes = [
            self.schema.user_attributes(),
            self.schema.group_attributes(),
            self.schema.netgroups.attributes(),
            of_tables.map(String::as_str).collect(),
        ];
        Digest::of(format!("{version} {host} {attributes:?} {}", cx.config.as_written()).as_bytes())
    }
}
