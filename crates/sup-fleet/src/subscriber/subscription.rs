//! Asking the places of a snapshot for one that can be believed.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use sup_config::{ConfigError, Lazy, QuotaKeys, Time};
use sup_engine::{Context, Shutdown};
use sup_io::failure::Failure;
use sup_io::quota::Quota;
use sup_model::encoding::{Contents, decode};
use sup_model::stamp::Stamp;
use sup_net::runtime::OnShutdown;
use tracing::warn;

use super::delivery::Delivery;
use super::floor::Floor;
use super::kept::Kept;
use super::records::Records;
use super::seen::Seen;
use super::visit::Visit;
use crate::catch_up::Route;
use crate::error::SnapshotError;
use crate::header::Header;
use crate::keys::PublicKey;
use crate::place::Place;
use crate::receipts::{NodeName, Reporter, ReporterKeys};
use crate::transport::{Ask, Transport, TransportKeys};

/// For so long, a sync goes by a head that the watch has fetched.
const PROMPT_LIFE: Duration = Duration::from_secs(2);
/// Past this age, or half of `max_age`, a snapshot may be a mirror's that has stopped.
const SUSPECT_AGE: Duration = Duration::from_secs(2 * 3600);

sup_config::keys! {
    /// Follows the [snapshots](../guides/snapshots.md) of a publisher.
    pub struct SubscriptionKeys {
        /// Where the snapshot is: `file:///`, `http://`, `https://` or `s3://`. SUP tries a list in
        /// turn. A URL that ends in `/`, or names a folder, stands for `sup.snapshot` in that folder.
        /// Default: required
        url: Lazy<Vec<Place>>,
        /// The public keys that may sign a snapshot.
        /// Default: required
        public_keys: Lazy<Vec<PublicKey>>,
        /// SUP refuses the snapshot of any other cluster.
        /// Default: the cluster of the first snapshot
        cluster: Option<String>,
        /// Once the last snapshot is older than this, `sup-builder keys` prints no SSH keys. Key
        /// files, passwords and open sessions [go on working](../guides/snapshots.md#when-a-node-is-cut-off).
        max_age: Option<Time>,
        /// How often `sync --watch` asks whether there is a change.
        /// Default: `"1s"`, or `"10s"` if `url` has an S3 bucket, which charges for each request
        poll: Lazy<Time>,
        receipts: ReporterKeys as group,
        transport: TransportKeys as group,
        quota: QuotaKeys as group,
    }
}

pub struct Subscription {
    places: Vec<Place>,
    keys: Vec<PublicKey>,
    /// Without one, that of the first snapshot.
    cluster: Option<String>,
    pub max_age: Option<Duration>,
    pub node_name: Option<NodeName>,
    pub reporter: Option<Arc<Reporter>>,
    transport: Arc<Transport>,
    quota: Quota,
    pub poll: Duration,
    last_visit: Mutex<LastVisit>,
}

/// What the syncs and the watch of one process tell each other.
#[derive(Default)]
pub struct LastVisit {
    /// Among the places.
    pub place: usize,
    pub seen: Seen,
    /// What the last sync has had from there.
    pub reached: Option<Stamp>,
    /// When the watch found a new head, until a sync has taken that.
    pub prompted_at: Option<Instant>,
}

/// What one poll asks of every place.
struct Poll<'a> {
    records: Records,
    floor: Option<Floor>,
    /// The whole snapshot, past every cache, and of every mirror.
    is_thorough: bool,
    cx: &'a Context<'a>,
}

impl Subscription {
    pub fn new(keys: SubscriptionKeys) -> Result<Self, ConfigError> {
        let (places, public_keys) = (keys.url.get()?, keys.public_keys.get()?);
        if places.is_empty() {
            return Err(keys.url.invalid("must list at least one"));
        }
        if public_keys.is_empty() {
            return Err(keys.public_keys.invalid("must list at least one"));
        }
        let mailbox = keys.receipts.place()?;
        let all = Vec::from_iter(places.iter().chain(&mailbox));
        let transport = Transport::new(keys.transport, "source", &all)?;
        let transport = Arc::new(transport.keeping_connections());
        let has_bucket = places.iter().any(|it| matches!(it, Place::Bucket(..)));
        Ok(Self {
            poll: keys.poll.or(if has_bucket { "10s" } else { "1s" })?.0,
            last_visit: Mutex::default(),
            cluster: keys.cluster,
            max_age: keys.max_age.map(|it| it.0),
            node_name: keys.receipts.node_name()?,
            reporter: keys.receipts.reporter(&transport)?.map(Arc::new),
            transport,
            quota: keys.quota.get()?,
            places,
            keys: public_keys,
        })
    }

    /// From the first place that has a good one.
    pub fn poll(&self, cx: &Context<'_>) -> Result<Delivery, Failure> {
        self.first_good(!cx.options.force && !cx.options.full, cx)
    }

    /// Downloads it again if the copy that a poll relied on turns out to be damaged.
    pub fn open(&self, delivery: &mut Delivery, cx: &Context<'_>) -> Result<Contents, Failure> {
        if delivery.arrival.is_none() {
            match Kept::contents(cx.store, &delivery.header) {
                Some(contents) => return Ok(contents),
                None => *delivery = self.first_good(false, cx)?,
            }
        }
        let plain = delivery.arrival.as_ref().map_or(&[][..], |it| &it.plain);
        Ok(decode(plain, self.quota).map_err(|error| delivery.flawed(error.into()))?)
    }

    pub fn last_visit(&self) -> MutexGuard<'_, LastVisit> {
        (self.last_visit.lock()).unwrap_or_else(PoisonError::into_inner)
    }

    pub fn route<'a>(&'a self, place: usize, shutdown: &'a Shutdown) -> Route<'a> {
        Route {
            transport: &self.transport,
            place: &self.places[place],
            on_shutdown: OnShutdown::Cancel(shutdown.token()),
        }
    }

    fn first_good(&self, may_use_copy: bool, cx: &Context<'_>) -> Result<Delivery, Failure> {
        let records = Records::load(cx.store);
        let poll = Poll {
            floor: Floor::load(&records, cx)?,
            records,
            is_thorough: !may_use_copy,
            cx,
        };
        let mut best = self.first_to_answer(&poll)?;
        let (first, found) = &best;
        if poll.is_thorough || found.unreached.is_some() || self.is_suspect(&found.header.stamp) {
            for place in first + 1..self.places.len() {
                best = self.later_at(place, &best.1, &poll).unwrap_or(best);
            }
        }
        let (place, delivery) = best;
        if let Some(serial) = delivery.unreached {
            warn!(
                "the head at {} has serial {serial}, and neither the deltas nor the snapshot lead \
                 there yet. If that lasts, run `sync` on the publisher, and check any cache or mirror",
                self.places[place].head()
            );
        }
        *self.last_visit() = LastVisit {
            place,
            seen: delivery.seen.clone(),
            reached: Some(delivery.header.stamp.clone()),
            prompted_at: None,
        };
        Ok(delivery)
    }

    fn first_to_answer(&self, poll: &Poll<'_>) -> Result<(usize, Delivery), SnapshotError> {
        let mut failure = None;
        for (number, place) in self.places.iter().enumerate() {
            if let Some(error) = failure.take() {
                warn!("{error}. Trying {place}");
            }
            match self.ask(number, poll) {
                Err(error) if !poll.cx.shutdown.is_requested() => failure = Some(error),
                outcome => return Ok((number, outcome?)),
            }
        }
        Err(failure.unwrap_or_else(|| SnapshotError::Missing("[source] url".into())))
    }

    /// Whether there may well be a later one.
    fn is_suspect(&self, stamp: &Stamp) -> bool {
        let now = Timestamp::now().as_second();
        let usual = (self.max_age).map_or(SUSPECT_AGE, |most| SUSPECT_AGE.min(most / 2));
        Duration::from_secs(now.abs_diff(stamp.signed_at)) >= usual || stamp.is_from_the_future(now)
    }

    /// `place` is asked only for its headers, unless it has a later snapshot.
    fn later_at(
        &self,
        place: usize,
        than: &Delivery,
        poll: &Poll<'_>,
    ) -> Option<(usize, Delivery)> {
        let stamp = &than.header.stamp;
        let is_later = |header: &Header| {
            header.stamp.serial > stamp.serial && header.stamp.cluster == stamp.cluster
        };
        let (mut seen, route) = (Seen::default(), self.route(place, poll.cx.shutdown));
        seen.ask_for_snapshot(&route).ok()?;
        seen.ask_for_head(&route);
        [seen.snapshot(), seen.head()]
            .iter()
            .flatten()
            .find(|it| is_later(it))?;
        let found = self.ask(place, poll).ok()?;
        is_later(&found.header).then_some((place, found))
    }

    fn ask(&self, place: usize, poll: &Poll<'_>) -> Result<Delivery, SnapshotError> {
        let visit = Visit {
            route: self.route(place, poll.cx.shutdown),
            keys: &self.keys,
            cluster: self.cluster.as_ref(),
            floor: poll.floor.as_ref(),
            quota: self.quota,
            store: poll.cx.store,
        };
        match poll.records.kept.as_ref().filter(|it| it.is_whole) {
            _ if poll.is_thorough => visit.download(Ask::Afresh),
            None => visit.download(Ask::Whole),
            Some(kept) => {
                let (mut seen, is_prompted) = self.seen_at(place, &poll.records);
                if self.is_suspect(&kept.header.stamp) {
                    seen.doubt_dates();
                }
                visit.follow((kept, poll.records.kept_state()), seen, is_prompted)
            }
        }
    }

    /// With whether the watch has just found a new head there.
    fn seen_at(&self, place: usize, records: &Records) -> (Seen, bool) {
        let mut last = self.last_visit();
        if last.place == place && last.reached.is_some() {
            let prompted_at = last.prompted_at.take();
            let is_prompted = prompted_at.is_some_and(|it| it.elapsed() < PROMPT_LIFE);
            return (last.seen.clone(), is_prompted);
        }
        let name = self.places[place].to_string();
        let applied = records.applied.as_ref().filter(|it| it.place == name);
        (applied.map(|it| it.seen.clone()).unwrap_or_default(), false)
    }
}
