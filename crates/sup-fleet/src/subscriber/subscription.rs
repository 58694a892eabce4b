//! Asking the places of a snapshot for one that can be believed.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sup_config::{ConfigError, Lazy, QuotaKeys, Time};
use sup_engine::Context;
use sup_io::failure::Failure;
use sup_io::quota::Quota;
use sup_model::encoding::Contents;
use sup_model::stamp::Stamp;
use sup_net::runtime::OnShutdown;
use tracing::warn;

use super::delivery::Delivery;
use super::floor::Floor;
use super::kept::Kept;
use super::records::Records;
use crate::body;
use crate::error::{Flaw, SnapshotError};
use crate::header::Header;
use crate::keys::PublicKey;
use crate::place::Place;
use crate::receipts::{NodeName, Reporter, ReporterKeys};
use crate::transport::{Ask, Download, Transport, TransportKeys};
use crate::validator::Validator;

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
}

/// What one poll asks of every place.
struct Poll<'a> {
    /// The node's copy, unless the snapshot is to be downloaded in any case.
    kept: Option<&'a Header>,
    /// The place that the copy came from, and what it called it.
    known: Option<(&'a str, &'a Validator)>,
    floor: Option<Floor>,
    /// Past every cache, and of every mirror.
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
        let transport = Transport::new(keys.transport, "source", &all)?.into();
        Ok(Self {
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
        if delivery.bytes.is_none() {
            match Kept::contents(cx.store, &delivery.header) {
                Some(contents) => return Ok(contents),
                None => *delivery = self.first_good(false, cx)?,
            }
        }
        let bytes = delivery.bytes.as_deref().unwrap_or_default();
        Ok(
            body::unpack(delivery.header.unchecked_body(bytes), self.quota)
                .map_err(|flaw| delivery.flawed(flaw))?,
        )
    }

    fn first_good(&self, may_use_copy: bool, cx: &Context<'_>) -> Result<Delivery, Failure> {
        let records = Records::load(cx.store);
        let kept = (records.kept.as_ref()).filter(|it| it.is_whole && may_use_copy);
        let applied = (records.applied.as_ref())
            .filter(|applied| kept.is_some_and(|it| it.header.signature == applied.signature));
        let known = applied.and_then(|it| {
            let (validator, now) = (it.validator.as_ref()?, Timestamp::now().as_second());
            let is_reliable = validator.is_reliable(self.is_suspect(&it.stamp), now);
            is_reliable.then_some((it.place.as_str(), validator))
        });
        let poll = Poll {
            kept: kept.map(|it| &it.header),
            known,
            floor: Floor::load(&records, cx)?,
            is_thorough: !may_use_copy,
            cx,
        };
        let mut failure = None;
        for (tried, place) in (1..).zip(&self.places) {
            if let Some(error) = failure.take() {
                warn!("{error}. Trying {place}");
            }
            match self.ask(place, &poll) {
                Ok(found) if poll.is_thorough || self.is_suspect(&found.header.stamp) => {
                    let others = self.places[tried..].iter();
                    return Ok(others.fold(found, |best, place| self.or_newer(best, place, &poll)));
                }
                Err(error) if !cx.shutdown.is_requested() => failure = Some(error),
                outcome => return outcome,
            }
        }
        Err(failure.unwrap_or_else(|| SnapshotError::Missing("[source] url".into()).into()))
    }

    /// Whether there may well be a later one.
    fn is_suspect(&self, stamp: &Stamp) -> bool {
        let now = Timestamp::now().as_second();
        let usual = (self.max_age).map_or(SUSPECT_AGE, |most| SUSPECT_AGE.min(most / 2));
        Duration::from_secs(now.abs_diff(stamp.signed_at)) >= usual || stamp.is_from_the_future(now)
    }

    /// `place` is asked only for its header, unless it has a later snapshot.
    fn or_newer(&self, found: Delivery, place: &Place, poll: &Poll<'_>) -> Delivery {
        let stamp = &found.header.stamp;
        let is_later = |header: &Header| {
            header.stamp.serial > stamp.serial && header.stamp.cluster == stamp.cluster
        };
        let is_promising = match self.get(place, Ask::Header, poll) {
            Ok(Download::Found { bytes, .. }) => {
                Header::parse(&bytes).is_ok_and(|it| is_later(&it))
            }
            _ => false,
        };
        let newer = is_promising.then(|| self.ask(place, poll).ok()).flatten();
        newer.filter(|it| is_later(&it.header)).unwrap_or(found)
    }

    fn ask(&self, place: &Place, poll: &Poll<'_>) -> Result<Delivery, Failure> {
        let name = place.to_string();
        let known = poll.known.filter(|it| it.0 == name).map(|it| it.1);
        let ask = match (known, poll.kept) {
            (Some(validator), _) => Ask::IfChanged(validator),
            (None, Some(kept)) => Ask::UnlessItIs(kept),
            (None, None) if poll.is_thorough => Ask::Afresh,
            (None, None) => Ask::Whole,
        };
        let flawed = |flaw| SnapshotError::Flawed(place.to_string(), flaw);
        let (header, validator, bytes) = match (self.get(place, ask, poll)?, poll.kept) {
            (
                Download::Found {
                    bytes, validator, ..
                },
                _,
            ) => (
                Header::parse(&bytes).map_err(flawed)?,
                validator,
                Some(bytes),
            ),
            (Download::Unchanged(validator), Some(kept)) => (kept.clone(), validator, None),
            _ => return Err(SnapshotError::Missing(name).into()),
        };
        // The kept one too, since a key may have been withdrawn.
        self.check(&header, poll.floor.as_ref()).map_err(flawed)?;
        bytes
            .as_deref()
            .map(|bytes| header.body(bytes))
            .transpose()
            .map_err(flawed)?;
        Ok(Delivery {
            header,
            place: name,
            validator,
            bytes,
        })
    }

    fn get(&self, place: &Place, ask: Ask<'_>, poll: &Poll<'_>) -> Result<Download, SnapshotError> {
        (self.transport).get(place, ask, OnShutdown::Cancel(poll.cx.shutdown.token()))
    }

    fn check(&self, header: &Header, floor: Option<&Floor>) -> Result<(), Flaw> {
        header.verify(&self.keys)?;
        let stamp = &header.stamp;
        let own = self.cluster.as_ref().or(floor.map(|it| &it.stamp.cluster));
        if let Some(own) = own.filter(|own| **own != stamp.cluster) {
            let (found, own) = (stamp.cluster.clone(), own.clone());
            return Err(Flaw::OtherCluster { found, own });
        }
        match floor.filter(|it| it.bars(header)) {
            Some(floor) => Err(Flaw::NotNewer {
                found: stamp.serial,
                own: floor.stamp.serial,
            }),
            None => Ok(()),
        }
    }
}
