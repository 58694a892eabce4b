//! `type = "scim-push"`: the users and groups that `serve` has stored.

use super::attributes::Attributes;
use super::{join, preset};
use crate::config::{ConfigError, Section};
use crate::receiver::{self, Database, ReceiverError};
use crate::source::{Kind, RawRecords, Source};
use crate::store::Store;

pub const TYPE: &str = "scim-push";

pub(in crate::source) const KIND: Kind = Kind {
    keys: &[receiver::Settings::KEYS, &["attributes"]],
    read: |section| Ok(Source::Pushed(Box::new(Pushed::read(section)?))),
};

pub struct Pushed {
    pub receiver: receiver::Settings,
    attributes: Attributes,
}

impl Pushed {
    fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        Ok(Self {
            receiver: receiver::Settings::read(section)?,
            attributes: Attributes::read(section, &preset::PUSHED, TYPE)?,
        })
    }

    pub fn records(&self, store: &Store) -> Result<RawRecords, ReceiverError> {
        let (mut users, mut groups) = (Vec::new(), Vec::new());
        Database::open(store)?.read_all(|kind, resource| match kind {
            receiver::Kind::User => users.push(self.attributes.user(&resource)),
            receiver::Kind::Group => groups.push(self.attributes.group(&resource)),
        })?;
        Ok(join::records(users, groups))
    }
}
