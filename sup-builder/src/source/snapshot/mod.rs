//! `type = "snapshot"`: a `Directory` that a publisher has admitted and signed.

mod floor;
mod receipt;

use std::time::Duration;

pub use floor::Floor;
use jiff::Timestamp;
pub use receipt::{Basis, Receipt};

use super::{Kind, Source};
use crate::config::{ConfigError, Section};
use crate::console::Console;
use crate::error::Error;
use crate::quota::Quota;
use crate::remote::http::ClientSettings;
use crate::remote::s3::Service;
use crate::snapshot::body::{self, Contents};
use crate::snapshot::{
    Ask, Download, Flaw, Header, Place, PublicKey, SnapshotError, Transport, Validator,
};
use crate::store::Store;

pub(super) const KIND: Kind = Kind {
    keys: &[
        &["url", "public_keys", "cluster", "max_age"],
        Service::KEYS,
        ClientSettings::KEYS,
        Quota::KEYS,
    ],
    read: |section| Ok(Source::Snapshot(Box::new(Subscription::read(section)?))),
};

/// Past this age, or half of `max_age`, a snapshot may be a mirror's that has stopped.
const SUSPECT_AGE: Duration = Duration::from_secs(2 * 3600);

pub struct Subscription {
    places: Vec<Place>,
    keys: Vec<PublicKey>,
    /// Without one, that of the first snapshot.
    cluster: Option<String>,
    pub max_age: Option<Duration>,
    transport: Transport,
    quota: Quota,
}

/// A snapshot that has passed every check of its header.
pub struct Delivery {
    pub header: Header,
    pub place: String,
    pub validator: Option<Validator>,
    /// The whole snapshot, unless it is the one in the state folder. Its digest is checked.
    pub bytes: Option<Vec<u8>>,
}

impl Subscription {
    fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let (places, keys): (Vec<Place>, Vec<PublicKey>) =
            (section.require("url")?, section.require("public_keys")?);
        if places.is_empty() || keys.is_empty() {
            let key = if places.is_empty() {
                "url"
            } else {
                "public_keys"
            };
            return Err(section.invalid(key, "must list at least one"));
        }
        Ok(Self {
            cluster: section.get("cluster")?,
            max_age: section.get("max_age")?,
            transport: Transport::read(section, "source", &places)?,
            quota: Quota::read(section)?,
            places,
            keys,
        })
    }

    /// From the first place that has a good one.
    pub fn poll(&self, store: &Store, console: Console) -> Result<Delivery, Error> {
        let kept = Receipt::load(store).and_then(|receipt| Some((receipt.header(store)?, receipt)));
        self.first_good(kept.as_ref(), store, console)
    }

    /// Downloads it again if the copy that a poll relied on turns out to be damaged.
    pub fn open(
        &self,
        delivery: &mut Delivery,
        store: &Store,
        console: Console,
    ) -> Result<Contents, Error> {
        if delivery.bytes.is_none() {
            match Receipt::kept_contents(store, &delivery.header) {
                Some(contents) => return Ok(contents),
                None => *delivery = self.first_good(None, store, console)?,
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
        kept: Option<&(Header, Receipt)>,
        store: &Store,
        console: Console,
    ) -> Result<Delivery, Error> {
        let (floor, mut failure) = (Floor::load(store)?, None);
        for (tried, place) in (1..).zip(&self.places) {
            if let Some(error) = failure.take() {
                console.warn(format_args!("{error}. Trying {place}"));
            }
            match self.ask(place, kept, floor.as_ref()) {
                Ok(delivery) => {
                    return Ok(self.or_newer(
                        delivery,
                        &self.places[tried..],
                        kept,
                        floor.as_ref(),
                    ));
                }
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
        kept: Option<&(Header, Receipt)>,
        floor: Option<&Floor>,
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
        let promising =
            others
                .iter()
                .filter(|place| match self.transport.get(place, Ask::Header) {
                    Ok(Download::Found { bytes, .. }) => {
                        Header::parse(&bytes).is_ok_and(|it| is_later(&it))
                    }
                    _ => false,
                });
        let newer = promising
            .flat_map(|place| self.ask(place, kept, floor))
            .find(|it| is_later(&it.header));
        newer.unwrap_or(found)
    }

    fn ask(
        &self,
        place: &Place,
        kept: Option<&(Header, Receipt)>,
        floor: Option<&Floor>,
    ) -> Result<Delivery, Error> {
        let name = place.to_string();
        let flawed = |flaw| SnapshotError::Flawed(place.to_string(), flaw);
        let known = kept.filter(|(_, receipt)| receipt.place == name);
        let known = known.and_then(|(header, receipt)| Some((receipt.validator.as_ref()?, header)));
        let ask = known.map_or(Ask::Whole, |(validator, _)| Ask::IfChanged(validator));
        let (header, validator, bytes) = match (self.transport.get(place, ask)?, known) {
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

impl Delivery {
    pub fn flawed(&self, flaw: Flaw) -> SnapshotError {
        SnapshotError::Flawed(self.place.clone(), flaw)
    }
}
