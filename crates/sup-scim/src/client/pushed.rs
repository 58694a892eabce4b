//! `type = "scim-push"`: the users and groups that `serve` has stored.

use sup_config::{ConfigError, Keys as _, QuotaKeys, Subtable};
use sup_engine::{Context, Source, SourceKind};
use sup_io::failure::Failure;
use sup_io::quota::{Allowance, Excess, Quota};
use sup_model::records::RawRecords;
use sup_policy::accounts::SourceDefaults;
use sup_policy::reads::{Earlier, Reading, Steadiness};
use tracing::warn;

use super::attributes::{AttributeKeys, Attributes, Listed};
use super::{join, preset};
use crate::server::{self, Contents, Database, ServerError, ServerKeys};

pub const TYPE: &str = "scim-push";

pub const KIND: SourceKind = SourceKind {
    name: TYPE,
    defaults: SourceDefaults::NONE,
    keys: PushedKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Pushed::new(&section.read()?)?)),
};

sup_config::keys! {
    /// Takes the users and groups that a provider [pushes](../guides/scim-push.md) to
    /// `sup-builder serve`.
    struct PushedKeys {
        server: ServerKeys as group,
        /// Where each field is in a pushed resource. Write each as a
        /// [path](../guides/scim.md#attributes). The defaults read the POSIX extension that `serve`
        /// announces.
        attributes: Subtable<AttributeKeys> as table,
        quota: QuotaKeys as group,
    }
}

pub struct Pushed {
    pub server: server::Settings,
    attributes: Attributes,
    quota: Quota,
}

impl Pushed {
    fn new(keys: &PushedKeys) -> Result<Self, ConfigError> {
        Ok(Self {
            server: server::Settings::new(&keys.server)?,
            attributes: Attributes::new(keys.attributes.read()?, &preset::PUSHED, TYPE)?,
            quota: keys.quota.get()?,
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
        let database = Database::open(cx.store)?;
        let contents = database.read_all(|kind, mut resource| {
            if server::is_inactive(&resource) {
                resource["active"] = false.into();
            }
            fits = fits.and_then(|()| match kind {
                server::Kind::User => {
                    self.keep(self.attributes.user(&resource), &mut users, &items)
                }
                server::Kind::Group => {
                    self.keep(self.attributes.group(&resource), &mut groups, &items)
                }
            });
        })?;
        if contents == Contents::Incomplete {
            let loss = ServerError::Incomplete(Database::path(cx.store));
            match cx.writer {
                // A dry run is how the admin sees who would come back.
                None => warn!("{loss}"),
                Some(_) if cx.options.force => {
                    database.accept_as_it_is()?;
                    warn!("--force takes the database as it is, although pushes were lost");
                }
                Some(_) => return Err(loss.into()),
            }
        }
        if cx.writer.is_some() {
            database.settle();
        }
        fits?;
        Ok(join::records(users, groups))
    }

    fn read(&self, cx: &Context<'_>, _: Earlier<'_>) -> Result<Reading, Failure> {
        Ok(Reading::new(self.fetch(cx)?, Steadiness::Atomic))
    }

    fn changes_in_pieces(&self) -> bool {
        true
    }
}
