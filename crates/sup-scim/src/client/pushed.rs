//! `type = "scim-push"`: the users and groups that `serve` has stored.

use sup_config::{ConfigError, Section};
use sup_engine::{Context, Source, SourceKind};
use sup_io::failure::Failure;
use sup_io::quota::{Allowance, Excess, Quota};
use sup_model::records::RawRecords;
use sup_policy::accounts::SourceDefaults;

use super::attributes::{Attributes, Listed};
use super::{join, preset};
use crate::server::{self, Database};

pub const TYPE: &str = "scim-push";

pub const KIND: SourceKind = SourceKind {
    name: TYPE,
    defaults: SourceDefaults::NONE,
    keys: &[server::Settings::KEYS, &["attributes"], Quota::KEYS],
    read: |section| Ok(Box::new(Pushed::read(section)?)),
};

pub struct Pushed {
    pub server: server::Settings,
    attributes: Attributes,
    quota: Quota,
}

impl Pushed {
    fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        Ok(Self {
            server: server::Settings::read(section)?,
            attributes: Attributes::read(section, &preset::PUSHED, TYPE)?,
            quota: sup_config::quota(section)?,
        })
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

impl Source for Pushed {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        let (mut users, mut groups) = (Vec::new(), Vec::new());
        let (items, mut fits) = (self.quota.items(), Ok(()));
        Database::open(cx.store)?.read_all(|kind, resource| {
            fits = fits.and_then(|()| match kind {
                server::Kind::User => {
                    self.keep(self.attributes.user(&resource), &mut users, &items)
                }
                server::Kind::Group => {
                    self.keep(self.attributes.group(&resource), &mut groups, &items)
                }
            });
        })?;
        fits?;
        Ok(join::records(users, groups))
    }

    fn changes_in_pieces(&self) -> bool {
        true
    }
}
