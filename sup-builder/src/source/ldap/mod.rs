//! `type = "ldap"`: a full, paged read of the directory from the first server that gives one.

mod connection;
pub mod dn;
mod entry;
mod error;
mod harvest;
mod identity;
mod idmap;
mod marker;
mod marks;
mod netgroup;
mod password;
mod preset;
mod reply;
mod request;
mod schema;
mod search;
mod server;
mod settings;
mod sid;
mod vendors;
mod wire;

use humantime::format_duration;
use jiff::Timestamp;

pub use connection::Connection;
pub use entry::Entry;
pub use error::{Fault, LdapError, describe};
pub use reply::Outcome;
pub use request::{Edit, Write};
pub use search::Search;
pub use server::Server;

use super::{Fetch, Kind, RawRecords, Version};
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
        self.ask(progress, async |connection, uri| {
            self.read_all(connection, uri, progress).await
        })
    }

    fn marker(&self, progress: &Progress) -> Result<Option<String>, Error> {
        self.ask(progress, async |connection, _| {
            self.read_marker(connection).await
        })
    }
}

impl Settings {
    fn ask<T>(
        &self,
        progress: &Progress,
        question: impl AsyncFn(&mut Connection, &Uri) -> Result<T, Fault>,
    ) -> Result<T, Error> {
        let credentials = self.server.credentials()?;
        self.server.limits.run(async {
            for _ in 0..self.retries {
                match self.ask_any(&credentials, progress, &question).await {
                    Err(error) if !error.0.iter().any(|(_, fault)| fault.is_final()) => {
                        let delay = format_duration(self.retry_delay);
                        progress.warn(format_args!("trying again in {delay} after {error}"));
                        tokio::time::sleep(self.retry_delay).await;
                    }
                    outcome => return Ok(outcome?),
                }
            }
            Ok(self.ask_any(&credentials, progress, &question).await?)
        })
    }

    /// Each server is asked from the start, so pages of two replicas are never mixed.
    async fn ask_any<T>(
        &self,
        credentials: &Credentials,
        progress: &Progress,
        question: impl AsyncFn(&mut Connection, &Uri) -> Result<T, Fault>,
    ) -> Result<T, LdapError> {
        let mut failures = Vec::new();
        for uri in &self.server.uris {
            progress.begin(format!("connecting to {uri}"));
            let answer = async {
                let mut connection = Connection::open(uri, &self.server, credentials).await?;
                let answer = question(&mut connection, uri).await?;
                connection.close().await;
                Ok::<_, Fault>(answer)
            };
            match answer.await {
                Ok(answer) => {
                    if !failures.is_empty() {
                        progress.warn(format_args!(
                            "read {uri} instead of {}",
                            LdapError(failures)
                        ));
                    }
                    return Ok(answer);
                }
                Err(fault) => failures.push((uri.to_string(), fault)),
            }
            if failures.iter().any(|(_, fault)| fault.is_final()) {
                break;
            }
        }
        Err(LdapError(failures))
    }

    async fn read_marker(&self, connection: &mut Connection) -> Result<Option<String>, Fault> {
        let searches = [&self.users, &self.groups, &self.netgroups];
        match self.trusts_marker {
            true => marker::read(connection, searches.into_iter().flat_map(|it| &it.bases)).await,
            false => Ok(None),
        }
    }

    async fn read_all(
        &self,
        connection: &mut Connection,
        uri: &Uri,
        progress: &Progress,
    ) -> Result<RawRecords, Fault> {
        // First, so that whatever changes during the read makes the next run read again.
        let (now, marker) = (Timestamp::now(), self.read_marker(connection).await?);
        let schema = &self.schema;
        let mut harvest = Harvest::new(schema, now);

        progress.begin(format!("reading users from {uri}"));
        let attributes = schema.user_attributes();
        (connection.search(&self.users, &attributes, |entry| {
            harvest.add_user(entry);
            progress.advance(1);
        }))
        .await?;

        progress.begin(format!("reading groups from {uri}"));
        let attributes = schema.group_attributes();
        (connection.search(&self.groups, &attributes, |entry| {
            harvest.add_group(entry);
            progress.advance(1);
        }))
        .await?;

        progress.begin(format!("reading netgroups from {uri}"));
        (connection.search(&self.netgroups, &netgroup::ATTRIBUTES, |entry| {
            harvest.add_netgroup(entry);
            progress.advance(1);
        }))
        .await?;

        let version = marker.map(|marker| Version {
            marker,
            read_at: now.as_second(),
            due_at: now
                .as_second()
                .saturating_add_unsigned(self.full_read_every.as_secs()),
            next_expiry: harvest.next_expiry,
        });
        Ok(RawRecords {
            version,
            ..harvest.finish()?
        })
    }
}
