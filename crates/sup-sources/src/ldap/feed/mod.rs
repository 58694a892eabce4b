//! Asking a server which entries have changed. A feed only names them. What they hold is then read
//! with the searches of a full read, so that both give the same.

pub mod ad;
mod changes;
pub mod ds389;
pub mod openldap;

use serde::{Deserialize, Serialize};
use sup_net::ldap::{Connection, Entry};

pub use changes::{Changes, Class, Id, MOST_CHANGES, Stop};

/// How far a feed has come.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Place {
    OpenLdap(openldap::Place),
    Ds389(ds389::Place),
    Ad(ad::Place),
}

impl Place {
    /// The attribute by which its feed knows an entry.
    pub fn id_attribute(&self) -> &'static str {
        match self {
            Self::OpenLdap(_) => "entryUUID",
            Self::Ds389(_) => "nsUniqueId",
            Self::Ad(_) => ad::GUID,
        }
    }

    pub fn id_of(&self, entry: &Entry) -> Option<Id> {
        changes::id_of(entry, self.id_attribute())
    }

    /// Before a full read.
    pub async fn begin(&mut self, connection: &mut Connection) -> Result<(), Stop> {
        match self {
            Self::Ad(place) => place.begin(connection).await,
            _ => Ok(()),
        }
    }

    /// What has changed between here and `now`, which may be later for having asked.
    pub async fn changes(
        &self,
        now: &mut Self,
        connection: &mut Connection,
    ) -> Result<Changes, Stop> {
        match (self, now) {
            (Self::OpenLdap(then), Self::OpenLdap(now)) => then.changes(now, connection).await,
            (Self::Ds389(then), Self::Ds389(now)) => then.changes(now, connection).await,
            (Self::Ad(then), Self::Ad(now)) => then.changes(now, connection).await,
            _ => Err(Stop::ReadAll),
        }
    }

    /// For a persistent search from here on: its base and its cookie.
    pub fn subscription(&self) -> Option<(&str, String)> {
        match self {
            Self::OpenLdap(place) => place.subscription(),
            Self::Ds389(place) => Some(place.subscription()),
            Self::Ad(_) => None,
        }
    }
}
