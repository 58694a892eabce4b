//! Asking the places of a snapshot for one that can be believed.

use std::time::Duration;

use jiff::Timestamp;
use sup_config::{ConfigError, Lazy, QuotaKeys, Time};
use sup_engine::Context;
use sup_io::failure::Failure;
use sup_io::quota::Quota;
use sup_model::encoding::Contents;
use sup_net::runtime::OnShutdown;
use tracing::warn;

use super::applied::Applied;
use super::delivery::Delivery;
use super::floor::Floor;
use crate::body;
use crate::error::{Flaw, SnapshotError};
use crate::header::Header;
use crate::keys::PublicKey;
use crate::place::Place;
use crate::transport::{Ask, Download, Transport, TransportKeys};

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
        /// Once the last snapshot is older than this, `sup-builder keys` prints no SSH keys.
        max_age: Option<Time>,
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
    transport: Transport,
    quota: Quota,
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
        Ok(Self {
            cluster: keys.cluster,
            max_age: keys.max_age.map(|it| it.0),
            transport: Transport::new(keys.transport, "source", &places)?,
            quota: keys.quota.get()?,
            places,
            keys: public_keys,
        })
    }

    /// From the first place that has a good one.
    pub fn poll(&self, cx: &Context<'_>) -> Result<Delivery, Failure> {
        let kept =
            Applied::load(cx.store).and_then(|applied| Some((applied.header(cx.store)?, applied)));
        self.first_good(kept.as_ref(), cx)
    }

    /// Downloads it again if the copy that a poll relied on turns out to be damaged.
    pub fn open(&self, delivery: &mut Delivery, cx: &Context<'_>) -> Result<Contents, Failure> {
        if delivery.bytes.is_none() {
            match Applied::kept_contents(cx.store, &delivery.header) {
                Some(contents) => return Ok(contents),
                None => *delivery = self.first_good(None, cx)?,
            }
        }
        let bytes = delivery.bytes.as_deref().unwrap_or_default();
        Ok(
            body::unpack(delivery.header.unchecked_body(bytes), self.quota)
                .map_err(|flaw| delivery.flawed(flaw))?,
        )
    }

    fn first_good(
        &self,
        kept: Option<&(Header, Applied)>,
        cx: &Context<'_>,
    ) -> Result<Delivery, Failure> {
        let (floor, mut failure) = (Floor::load(cx.store)?, None);
        for (tried, place) in (1..).zip(&self.places) {
            if let Some(error) = failure.take() {
                warn!("{error}. Trying {place}");
            }
            match self.ask(place, kept, floor.as_ref(), cx) {
                Ok(delivery) => {
                    return Ok(self.or_newer(
                        delivery,
                        &self.places[tried..],
                        kept,
                        floor.as_ref(),
                        cx,
                    ));
                }
                Err(error) if cx.shutdown.is_requested() => return Err(error),
                Err(error) => failure = Some(error),
            }
        }
        Err(failure.unwrap_or_else(|| SnapshotError::Missing("[source] url".into()).into()))
    }

    /// The others are asked only for their headers, unless one has a later snapshot.
    fn or_newer(
        &self,
        found: Delivery,
        others: &[Place],
        kept: Option<&(Header, Applied)>,
        floor: Option<&Floor>,
        cx: &Context<'_>,
    ) -> Delivery {
        let stamp = &found.header.stamp;
        let age = Duration::from_secs(Timestamp::now().as_second().abs_diff(stamp.signed_at));
        if age
            < self
                .max_age
                .map_or(SUSPECT_AGE, |most| SUSPECT_AGE.min(most / 2))
        {
            return found;
        }
        let is_later = |header: &Header| {
            header.stamp.serial > stamp.serial && header.stamp.cluster == stamp.cluster
        };
        let promising = others
            .iter()
            .filter(|place| match self.get(place, Ask::Header, cx) {
                Ok(Download::Found { bytes, .. }) => {
                    Header::parse(&bytes).is_ok_and(|it| is_later(&it))
                }
                _ => false,
            });
        let newer = promising
            .flat_map(|place| self.ask(place, kept, floor, cx))
            .find(|it| is_later(&it.header));
        newer.unwrap_or(found)
    }

    fn ask(
        &self,
        place: &Place,
        kept: Option<&(Header, Applied)>,
        floor: Option<&Floor>,
        cx: &Context<'_>,
    ) -> Result<Delivery, Failure> {
        let name = place.to_string();
        let flawed = |flaw| SnapshotError::Flawed(place.to_string(), flaw);
        let known = kept.filter(|(_, applied)| applied.place == name);
        let known = known.and_then(|(header, applied)| Some((applied.validator.as_ref()?, header)));
        let ask = known.map_or(Ask::Whole, |(validator, _)| Ask::IfChanged(validator));
        let (header, validator, bytes) = match (self.get(place, ask, cx)?, known) {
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
            (Download::Unchanged, Some((validator, header))) => {
                (header.clone(), Some(validator.clone()), None)
            }
            _ => return Err(SnapshotError::Missing(name).into()),
        };
        // The kept one too, since a key may have been withdrawn.
        self.check(&header, floor).map_err(flawed)?;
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

    fn get(
        &self,
        place: &Place,
        ask: Ask<'_>,
        cx: &Context<'_>,
    ) -> Result<Download, SnapshotError> {
        (self.transport).get(place, ask, OnShutdown::Cancel(cx.shutdown.token()))
    }

    fn check(&self, header: &Header, floor: Option<&Floor>) -> Result<(), Flaw> {
        header.verify(&self.keys)?;
        let stamp = &header.stamp;
        let own = self.cluster.as_ref().or(floor.map(|it| &it.stamp.cluster));
        if let Some(own) = own.filter(|own| **own != stamp.cluster) {
            let (found, own) = (stamp.cluster.clone(), own.clone());
            return Err(Flaw::OtherCluster { found, own });
        }
        let rival = floor
            .filter(|it| it.stamp.cluster == stamp.cluster && it.signature != header.signature);
        match rival.map(|it| it.stamp.serial) {
            Some(own) if stamp.serial <= own => Err(Flaw::NotNewer {
                found: stamp.serial,
                own,
            }),
            _ => Ok(()),
        }
    }
}
