//! `type = "scim-push"`: the users and groups that `serve` has stored.

mod mirror;

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use sup_config::{ConfigError, Keys as _, PollKeys, QuotaKeys, Subtable};
use sup_engine::{Context, Poll, Shutdown, Source, SourceKind, Watch};
use sup_io::failure::Failure;
use sup_io::parallel::side_by_side;
use sup_io::quota::Quota;
use sup_model::records::{Cursor, RawRecords};
use sup_policy::accounts::SourceDefaults;
use sup_policy::reads::{Earlier, Reading, Steadiness};
use sup_store::Store;
use tracing::warn;

use super::attributes::{AttributeKeys, Attributes};
use super::preset;
use crate::server::{self, Database, ServerError, ServerKeys};
use mirror::Parsed;

pub use mirror::Mirror;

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
        polling: PollKeys as shared,
        quota: QuotaKeys as group,
    }
}

pub struct Pushed {
    pub server: server::Settings,
    attributes: Attributes,
    quota: Quota,
    poll: Duration,
    mirror: OnceCell<Rc<Mirror>>,
}

impl Pushed {
    fn new(keys: &PushedKeys) -> Result<Self, ConfigError> {
        Ok(Self {
            server: server::Settings::new(&keys.server)?,
            attributes: Attributes::new(keys.attributes.read()?, &preset::PUSHED, TYPE)?,
            quota: keys.quota.get()?,
            poll: keys.polling.or(Duration::from_secs(1))?,
            mirror: OnceCell::new(),
        })
    }

    /// Each read then parses only what differs from `mirror`, and brings that up to date.
    pub fn read_through(&self, mirror: &Rc<Mirror>) {
        self.mirror.get_or_init(|| Rc::clone(mirror));
    }
}

/// For a database that lacks changes.
fn accept_loss(database: &Database, cx: &Context<'_>) -> Result<(), ServerError> {
    let loss = ServerError::Incomplete(Database::path(cx.store));
    match cx.writer {
        // A dry run is how the admin sees who would come back.
        None => warn!("{loss}"),
        Some(_) if cx.options.force => {
            database.accept_as_it_is()?;
            warn!("--force takes the database as it is, although pushes were lost");
        }
        Some(_) => return Err(loss),
    }
    Ok(())
}

impl Source for Pushed {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        let (database, mirror) = (Database::open(cx.store)?, self.mirror.get());
        let now = Timestamp::now().as_second();
        let earlier = mirror.and_then(|it| it.take());
        let (scanned, parsed) =
            Parsed::read(&database, earlier, &self.attributes, self.quota, now)?;
        if !scanned.is_whole {
            accept_loss(&database, cx)?;
        }
        let make_records = || {
            let parsed = parsed?;
            let cursor = Some(Cursor {
                marker: scanned.marker,
                read_at: now,
                due_at: parsed.next_start().unwrap_or(i64::MAX),
            });
            let records = match mirror {
                Some(mirror) => mirror.keep(parsed),
                None => parsed.into_records(),
            };
            Ok(RawRecords { cursor, ..records })
        };
        let may_write = cx.writer.is_some();
        side_by_side(make_records, move || may_write.then(|| database.settle())).0
    }

    fn read(&self, cx: &Context<'_>, _: Earlier<'_>) -> Result<Reading, Failure> {
        Ok(Reading::new(self.fetch(cx)?, Steadiness::Atomic))
    }

    /// It checks every row, so that a sync finds damage whether or not anything was pushed.
    fn marker(&self, cx: &Context<'_>) -> Result<Option<String>, Failure> {
        // `serve` runs because of a change, and would only scan twice.
        if self.mirror.get().is_some() {
            return Ok(None);
        }
        let database = Database::open(cx.store)?;
        let scanned = database.scan(|_| Ok(()))?;
        if scanned.is_whole && cx.writer.is_some() {
            database.settle();
        }
        Ok(scanned.is_whole.then_some(scanned.marker))
    }

    /// A push counts once it has been the last for a whole poll. By then `serve`, which has the
    /// mirror, has begun its run, and this one does not get in its way.
    fn watch(&self, store: &Store) -> Option<Box<dyn Watch + '_>> {
        let (store, mut last, mut steady) = (store.clone(), None, None);
        Some(Box::new(Poll::new(self.poll, move |_: &Shutdown| {
            let latest = Database::last_acknowledgement(&store);
            if latest == last {
                steady.clone_from(&latest);
            }
            last = latest;
            Ok(steady.clone())
        })))
    }

    fn changes_in_pieces(&self) -> bool {
        true
    }
}
