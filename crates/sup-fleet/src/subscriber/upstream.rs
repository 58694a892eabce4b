//! A snapshot as a run's upstream. It brings a whole `Directory`, so it needs no ledger.

use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sup_config::{ConfigError, Description, Keys as _, Section};
use sup_engine::{
    Candidate, Context, FollowUp, Fresh, Freshness, LastPublished, ReadAccepted, Settings, Settled,
    Upstream, Watch, local_accounts,
};
use sup_io::failure::Failure;
use sup_io::text::some_of;
use sup_model::accepted::Accepted;
use sup_model::checked::Moment;
use sup_model::directory::Directory;
use sup_model::encoding::Contents;
use sup_model::generation::{Generation, View};
use sup_model::origin::Origin;
use sup_model::overrides::Overrides;
use sup_model::records::Projects;
use sup_policy::accounts::Accounts;
use sup_policy::admit::Admitted;
use sup_policy::ledger::Book;
use sup_policy::plan::{Impact, Plan};
use sup_store::{Key, Store, StoreError, Transaction};
use tracing::{error, warn};

use super::age::{self, from_the_future};
use super::applied::{Applied, Basis};
use super::delivery::Delivery;
use super::floor::Floor;
use super::heard::Heard;
use super::kept::Kept;
use super::seen::Seen;
use super::subscription::{Subscription, SubscriptionKeys};
use super::watch::Poller;
use crate::error::Flaw;
use crate::receipts::{NodeName, Reporter};

pub struct Subscriber(Subscription);

impl Subscriber {
    pub const TYPE: &str = "snapshot";
    pub const DESCRIPTION: &Description = SubscriptionKeys::DESCRIPTION;

    pub fn read(section: &Section) -> Result<Self, ConfigError> {
        Subscription::new(section.read()?).map(Self)
    }

    /// Only if it is configured.
    pub fn node_name(&self) -> Option<&NodeName> {
        self.0.node_name.as_ref()
    }

    pub fn reporter(&self) -> Option<Arc<Reporter>> {
        self.0.reporter.clone()
    }

    /// The cluster's defaults, in TOML, as the last snapshot had them.
    pub fn last_defaults(&self, store: &Store) -> Option<String> {
        let noted = Applied::load(store).map(|it| it.defaults);
        noted.or_else(|| Some(Kept::last_contents(store)?.defaults))
    }

    /// As `preview`, of the node's own copy.
    pub fn last_applied(&self, cx: &Context<'_>) -> Option<Fresh> {
        let header = Kept::load(cx.store)?.header;
        // Otherwise `open` would try the places again.
        Kept::contents(cx.store, &header)?;
        let delivery = Delivery {
            header,
            state: None,
            place: String::new(),
            seen: Seen::default(),
            arrival: None,
            unreached: None,
        };
        self.open(delivery, cx).ok()
    }

    fn open(&self, mut delivery: Delivery, cx: &Context<'_>) -> Result<Fresh, Failure> {
        let contents = self.0.open(&mut delivery, cx)?;
        let heard = hear(&delivery, &contents, cx);
        let local = local_accounts()?;
        let settings = cx.config.settings_under(&contents.defaults);
        let settings =
            settings.map_err(|error| delivery.flawed(Flaw::BadDefaults(error.into())))?;
        let directory = with_own_homes(contents.directory, &settings.accounts);
        Ok(Fresh {
            settings,
            admitted: Admitted {
                user_origins: vec![Some(Origin::Snapshot); directory.users.len()],
                group_origins: vec![Some(Origin::Snapshot); directory.groups.len()],
                findings: Vec::new(),
                directory,
            },
            projects: Projects::new(),
            local,
            ledger: None,
            published: LastPublished::default(),
            inherited: Some(contents.bulletin.overrides),
            follow_up: Box::new(Received {
                delivery: delivery.into(),
                defaults: contents.defaults,
                made_at: cx.now(),
                heard,
            }),
        })
    }
}

impl Upstream for Subscriber {
    fn next(&self, cx: &Context<'_>) -> Result<Candidate, Failure> {
        let delivery = Rc::new(self.0.poll(cx)?);
        let stamp = &delivery.header.stamp;
        if let Some(warning) = from_the_future(stamp, Timestamp::now().as_second()) {
            warn!("{warning}");
        }
        match reuse(&delivery, cx) {
            Some(candidate) => Ok(candidate),
            None => Candidate::changed(cx, || self.open(Rc::unwrap_or_clone(delivery), cx)),
        }
    }

    fn preview(&self, cx: &Context<'_>, _: &mut Book) -> Result<Fresh, Failure> {
        self.open(self.0.poll(cx)?, cx)
    }

    fn listen(&self, cx: &Context<'_>) -> Result<(), Failure> {
        let mut delivery = self.0.poll(cx)?;
        if !Floor::latest(cx.store).is_some_and(|it| it.is_like(&delivery)) {
            let contents = self.0.open(&mut delivery, cx)?;
            hear(&delivery, &contents, cx);
        }
        Ok(())
    }

    fn watch(&self, _: &Store) -> Option<Box<dyn Watch + '_>> {
        Some(Box::new(Poller::new(&self.0)))
    }

    fn poll(&self) -> Duration {
        self.0.poll
    }

    fn inherited(&self, store: &Store) -> Option<Overrides> {
        let Heard {
            bulletin,
            outstaying,
        } = Floor::latest(store)?.heard;
        if !outstaying.is_empty() {
            let names = some_of(&Vec::from_iter(outstaying.iter().map(|it| &it.name)));
            warn!(
                "besides locking {names}, the publisher has taken something else from them. Lock or no \
                 lock, they stay parked here until a sync on this node applies its snapshot"
            );
        }
        let all = bulletin.overrides.iter().chain(outstaying.iter());
        Some(all.cloned().collect())
    }

    fn accepted_reader(&self) -> ReadAccepted {
        |folder, settings| {
            let contents = Kept::contents_in(folder)?;
            Some(Accepted {
                directory: with_own_homes(contents.directory, &settings.accounts),
                defaults: contents.defaults,
                ..Accepted::default()
            })
        }
    }

    /// Without the cluster's defaults, each switch would seem to be off.
    fn last_settings(&self, cx: &Context<'_>) -> Option<Arc<Settings>> {
        cx.config
            .settings_under(&self.last_defaults(cx.store)?)
            .ok()
    }

    fn freshness(&self, store: &Store) -> Freshness {
        let validity = age::validity(store, self.0.max_age, Timestamp::now().as_second());
        Freshness {
            stamp: validity.age.as_ref().map(|it| it.stamp.clone()),
            validity: Some(validity),
            standstill: Floor::latest(store).and_then(|it| it.heard.bulletin.standstill),
        }
    }
}

/// Notes a snapshot's locks before anything can stand in their way. That raises the floor, so that
/// no replay of the snapshot that is applied can lift them.
fn hear(delivery: &Delivery, contents: &Contents, cx: &Context<'_>) -> Heard {
    let heard = Heard::of(contents, cx.store);
    let is_news = || Floor::latest(cx.store).is_none_or(|it| it.heard != heard);
    if let Some(writer) = (cx.writer).filter(|_| cx.store.cache_path().exists() && is_news()) {
        let floor = Floor::at(delivery, heard.clone());
        (writer.set(Key::SerialFloor, &floor)).unwrap_or_else(|error| error!("{error}"));
    }
    heard
}

/// The last run's result, if nothing that the cache depends on has changed. Most polls end here.
fn reuse(delivery: &Rc<Delivery>, cx: &Context<'_>) -> Option<Candidate> {
    let applied = Applied::load(cx.store).filter(|it| it.is_like(delivery))?;
    let findings =
        (applied.basis.findings()).filter(|it| cx.may_reuse(applied.basis.fingerprint, it))?;
    let settings = cx.config.settings_under(&applied.defaults).ok()?;
    let floor = Floor::latest(cx.store).filter(|it| it.is_like(delivery))?;
    let received = Received {
        heard: floor.heard,
        delivery: Rc::clone(delivery),
        made_at: applied.basis.made_at()?,
        defaults: applied.defaults,
    };
    Candidate::unchanged(cx, settings, findings, None, Box::new(received))
}

/// A snapshot on its way into the cache.
struct Received {
    delivery: Rc<Delivery>,
    defaults: String,
    /// Of the cache, which an earlier run may have made.
    made_at: Moment,
    heard: Heard,
}

impl FollowUp for Received {
    fn serial(&self) -> Option<u64> {
        Some(self.delivery.header.stamp.serial)
    }

    /// The last snapshot is applied again, as it was then. All else the publisher has judged.
    fn own_impact(&self, live: &View<'_>, all: &Impact, cx: &Context<'_>) -> Option<Impact> {
        let contents = Kept::last_contents(cx.store)?;
        let settings = cx.config.settings_under(&contents.defaults).ok()?;
        let then = Applied::load(cx.store).and_then(|it| it.basis.made_at());
        let (local, then) = (local_accounts().ok()?, then.unwrap_or(cx.now()));
        let directory = with_own_homes(contents.directory, &settings.accounts);
        let rows = Vec::from_iter(live.cache.overrides().flatten());
        let contents = settings
            .view(&local, &directory, &rows, then, &mut Vec::new())
            .ok()?;
        let again = Generation::encode(&contents, &directory).ok()?;
        let mut own = Plan::between(Some(live), &again.open().ok()?, &directory.lineage)
            .ok()?
            .impact;
        // The publisher does not know that this node's own groups give root.
        if cx.config.settings().access.grants_sudo() {
            own.sudoers_added = all.sudoers_added.saturating_sub(all.sudoers_added_by_rule);
        }
        Some(own)
    }

    fn announce(&self, transaction: &mut Transaction) {
        let floor = Floor::at(&self.delivery, self.heard.clone());
        transaction.set(Key::SerialFloor, &floor);
    }

    fn confirm(&self, settled: Settled<'_>, cx: &Context<'_>) -> Result<(), StoreError> {
        let basis = Basis::new(self.made_at, cx.fingerprint(), settled.findings);
        Applied::keep(&self.delivery, &self.defaults, basis, settled.writer)?;
        let floor = Floor::at(&self.delivery, self.heard.settled());
        settled.writer.set(Key::SerialFloor, &floor)
    }
}

/// A node's `[accounts] home` and `shell` override the publisher's.
fn with_own_homes(mut directory: Directory, rules: &Accounts) -> Directory {
    for user in &mut directory.users {
        let name = rules.spelling.short(user.name.as_str());
        if let Some(home) = rules.homes.in_place_of(&user.home, name, user.uid) {
            user.home = home;
        }
        if let Some(shell) = rules.shell_in_place_of(user.shell.as_str()) {
            user.shell = shell.clone();
        }
    }
    let depths = [directory.nesting_depth, rules.group_nesting];
    directory.nesting_depth = depths.into_iter().flatten().min();
    directory
}
