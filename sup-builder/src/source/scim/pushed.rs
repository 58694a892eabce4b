//! `type = "scim-push"`: the users and groups that `serve` has stored.

use super::attributes::{Attributes, Listed};
use super::{join, preset};
use crate::config::{ConfigError, Section};
use crate::error::Error;
use crate::quota::{Allowance, Excess, Quota};
use crate::receiver::{self, Database};
use crate::source::{Kind, RawRecords, Source};
use crate::store::Store;

pub const TYPE: &str = "scim-push";

pub(in crate::source) const KIND: Kind = Kind {
    keys: &[receiver::Settings::KEYS, &["attributes"], Quota::KEYS],
    read: |section| Ok(Source::Pushed(Box::new(Pushed::read(section)?))),
};

pub struct Pushed {
    pub receiver: receiver::Settings,
    attributes: Attributes,
    quota: Quota,
}

impl Pushed {
    fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        Ok(Self {
            receiver: receiver::Settings::read(section)?,
            attributes: Attributes::read(section, &preset::PUSHED, TYPE)?,
            quota: Quota::read(section)?,
        })
    }

    pub fn records(&self, store: &Store) -> Result<RawRecords, Error> {
        let (mut users, mut groups) = (Vec::new(), Vec::new());
        let (items, mut fits) = (self.quota.items(), Ok(()));
        Database::open(store)?.read_all(|kind, resource| {
            fits = fits.and_then(|()| match kind {
                receiver::Kind::User => {
                    self.keep(self.attributes.user(&resource), &mut users, &items)
                }
                receiver::Kind::Group => {
                    self.keep(self.attributes.group(&resource), &mut groups, &items)
                }
            });
        })?;
        fits?;
        Ok(join::records(users, groups))
    }

    fn keep<T: Listed>(
        &self,
        record: T,
        list: &mut Vec<T>,
        items: &Allowance,
    ) -> Result<(), Excess> {
        items.spend(record.items())?;
        list.push(record);
        self.quota.check_records(list.len())
    }
}
