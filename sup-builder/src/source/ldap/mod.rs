//! `type = "ldap"`: a full, paged read of the directory from the first server that gives one.

mod connection;
pub mod dn;
mod entry;
mod error;
mod harvest;
mod identity;
mod idmap;
mod marks;
mod netgroup;
pub mod panics;
mod password;
mod preset;
mod schema;
mod search;
mod server;
mod settings;
mod sid;
mod vendors;

use humantime::format_duration;
use jiff::Timestamp;

pub use connection::{Connection, Edit, Write};
pub use entry::Entry;
pub use error::{Fault, LdapError, describe};
pub use search::Search;
pub use server::Server;

use super::{Fetch, Kind, RawRecords};
use crate::console::Progress;
use crate::error::Error;
use harvest::Harvest;
use server::{Credentials, Uri};
use settings::Settings;

pub(super) const KIND: Kind = Kind {
    keys: &[Server::KEYS, settings::KEYS],
    read: |section| Ok(super::Source::Records(Box::new(Settings::read(section)?))),
};

impl Fetch for Settings {
    fn fetch(&self, progress: &Progress) -> Result<RawRecords, Error> {
        let (credentials, limits) = (self.server.credentials()?, self.server.limits);
        limits.run(async { Ok(self.fetch_with_retries(&credentials, progress).await?) })
    }
}

impl Settings {
    async fn fetch_with_retries(
        &self,
        credentials: &Credentials,
        progress: &Progress,
    ) -> Result<RawRecords, LdapError> {
        for _ in 0..self.retries {
            match self.fetch_from_any(credentials, progress).await {
                Err(error) if !error.0.iter().any(|(_, fault)| fault.is_final()) => {
                    let delay = format_duration(self.retry_delay);
                    progress.warn(format_args!("trying again in {delay} after {error}"));
                    tokio::time::sleep(self.retry_delay).await;
                }
                outcome => return outcome,
            }
        }
        self.fetch_from_any(credentials, progress).await
    }

    /// Each server is read from the start, so pages of two replicas are never mixed.
    async fn fetch_from_any(
        &self,
        credentials: &Credentials,
        progress: &Progress,
    ) -> Result<RawRecords, LdapError> {
        let mut failures = Vec::new();
        for uri in &self.server.uris {
            let fetch = self.fetch_from(uri, credentials, progress);
            match panics::contain(fetch).await.unwrap_or(Err(Fault::Garbled)) {
                Ok(records) => {
                    if !failures.is_empty() {
                        progress.warn(format_args!(
                            "read {uri} instead of {}",
                            LdapError(failures)
                        ));
                    }
                    return Ok(records);
                }
                Err(fault) => {
                    let is_final = fault.is_final();
                    failures.push((uri.to_string(), fault));
                    if is_final {
                        break;
                    }
                }
            }
        }
        Err(LdapError(failures))
    }

    async fn fetch_from(
        &self,
        uri: &Uri,
        credentials: &Credentials,
        progress: &Progress,
    ) -> Result<RawRecords, Fault> {
        progress.begin(format!("connecting to {uri}"));
        let mut connection = Connection::open(uri, &self.server, credentials).await?;
        let schema = &self.schema;
        let mut harvest = Harvest::new(schema, Timestamp::now());

        progress.begin(format!("reading users from {uri}"));
        let attributes = schema.user_attributes();
        (connection.search(&self.users, &attributes, |entry| {
            harvest.add_user(&entry);
            progress.advance(1);
        }))
        .await?;

        progress.begin(format!("reading groups from {uri}"));
        let attributes = schema.group_attributes();
        (connection.search(&self.groups, &attributes, |entry| {
            harvest.add_group(&entry);
            progress.advance(1);
        }))
        .await?;

        progress.begin(format!("reading netgroups from {uri}"));
        (connection.search(&self.netgroups, &netgroup::ATTRIBUTES, |entry| {
            harvest.add_netgroup(&entry);
            progress.advance(1);
        }))
        .await?;

        connection.close().await;
        Ok(harvest.finish()?)
    }
}
