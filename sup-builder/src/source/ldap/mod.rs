//! `type = "ldap"`: a full, paged read of users and groups from the first server that gives one.

mod connection;
mod dn;
mod entry;
mod error;
mod panics;
mod schema;
mod settings;

use std::sync::Arc;

use rustls::ClientConfig;

pub use error::LdapError;

use super::{Fetch, Kind, RawRecords};
use crate::config::Revealed;
use crate::console::Progress;
use crate::error::Error;
use connection::Connection;
use error::Fault;
use settings::{Settings, Uri};

pub(super) const KIND: Kind = Kind {
    keys: settings::KEYS,
    read: |section| Ok(Box::new(Settings::read(section)?)),
};

/// What is read from disk before any server is asked.
struct Credentials {
    password: Option<Revealed>,
    tls: Option<Arc<ClientConfig>>,
}

impl Fetch for Settings {
    fn fetch(&self, progress: &Progress) -> Result<RawRecords, Error> {
        let password = self.bind.as_ref().map(|bind| bind.password.reveal());
        let tls = self.uses_tls().then(|| self.tls.client_config());
        let credentials = Credentials {
            password: password.transpose()?,
            tls: tls.transpose()?.map(Arc::new),
        };
        (self.limits).run(async { Ok(self.fetch_from_any(&credentials, progress).await?) })
    }
}

impl Settings {
    /// Each server is read from the start, so pages of two replicas are never mixed.
    async fn fetch_from_any(
        &self,
        credentials: &Credentials,
        progress: &Progress,
    ) -> Result<RawRecords, LdapError> {
        let mut failures = Vec::new();
        for uri in &self.uris {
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
                    // Offering a wrong password to every replica would only lock the account.
                    let is_final = matches!(fault, Fault::WrongPassword { .. });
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
        let mut connection = Connection::open(uri, self, credentials).await?;
        let (schema, mut records) = (&self.schema, RawRecords::default());

        progress.begin(format!("reading users from {uri}"));
        let attributes = schema.user_attributes();
        (connection.search(&self.users, &attributes, |entry| {
            records.users.push(schema.user(entry));
            progress.advance(1);
        }))
        .await?;

        progress.begin(format!("reading groups from {uri}"));
        let attributes = schema.group_attributes();
        (connection.search(&self.groups, &attributes, |entry| {
            records.groups.push(schema.group(entry));
            progress.advance(1);
        }))
        .await?;

        connection.close().await;
        Ok(records)
    }
}
