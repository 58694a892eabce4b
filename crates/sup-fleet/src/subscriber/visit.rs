//! Asking one place for its newest state: by deltas where they lead there, and otherwise whole.
//!
//! A head may have been left behind by a publisher or a mirror that knows only the snapshot. So the
//! snapshot's header is asked for too, and the later of the two counts.

use sup_engine::Digest;
use sup_io::quota::Quota;
use sup_store::Store;
use tracing::warn;

use super::delivery::{Arrival, Delivery};
use super::floor::Floor;
use super::kept::Kept;
use super::seen::Seen;
use crate::body;
use crate::catch_up::{Gap, Route};
use crate::error::{Flaw, SnapshotError};
use crate::head::Head;
use crate::header::Header;
use crate::keys::PublicKey;
use crate::transport::{Ask, Download};

pub struct Visit<'a> {
    pub route: Route<'a>,
    pub keys: &'a [PublicKey],
    /// Without one, that of the floor.
    pub cluster: Option<&'a String>,
    pub floor: Option<&'a Floor>,
    pub quota: Quota,
    pub store: &'a Store,
}

impl Visit<'_> {
    /// For a node that has a copy, whose `state` it may know. If it `is_prompted`, the watch has
    /// fetched the head just now, and sees to the snapshot.
    pub fn follow(
        &self,
        (kept, state): (&Kept, Option<Digest>),
        mut seen: Seen,
        is_prompted: bool,
    ) -> Result<Delivery, SnapshotError> {
        let mut asked = Ok(false);
        if !is_prompted {
            // In this order, since the head is written first.
            asked = match seen.ask_for_snapshot(&self.route) {
                Err(error) if error.is_unanswered() => return Err(error),
                asked => asked,
            };
            seen.ask_for_head(&self.route);
        }
        let own = &kept.header;
        let head = self.head(&seen).filter(|head| {
            let serial = head.header.stamp.serial;
            match seen.snapshot().filter(Header::is_intact) {
                Some(whole) => whole.stamp.serial <= serial,
                None => own.stamp.serial < serial,
            }
        });
        let unreached = head.as_ref().map(|it| it.header.stamp.serial);
        let unchanged = |seen, unreached| {
            // The kept one too, since a key may have been withdrawn.
            (self.check(own, state)).map_err(|flaw| self.flawed(flaw))?;
            Ok(Delivery {
                unreached,
                ..self.delivery(own.clone(), state, seen, None)
            })
        };
        if let Some(head) = head {
            if head.header.stamp == own.stamp {
                return unchanged(seen, None);
            }
            let is_near = head.oldest <= own.stamp.serial || state == Some(head.header.body_digest);
            let base = is_near.then(|| kept.unchecked_plain(self.store));
            if let Some(plain) = base.flatten().and_then(|it| self.catch_up(it, &head)) {
                return self.of_head(head, plain, seen);
            }
        }
        if is_prompted {
            asked = seen.ask_for_snapshot(&self.route);
        }
        asked?;
        // A copy that was made from deltas has another signature than the snapshot of its serial.
        let is_own = |it: Header| {
            it.signature == own.signature && it.is_intact()
                || kept.state.is_some() && it.stamp == own.stamp && it.verify(self.keys).is_ok()
        };
        if seen.snapshot().is_some_and(is_own) {
            return unchanged(seen, unreached);
        }
        // A stale mirror must not cost a whole download with every sync.
        let is_older = |it: &Header| it.stamp.serial < own.stamp.serial && unreached.is_none();
        if let Some(older) = seen.snapshot().filter(is_older).filter(Header::is_intact) {
            (self.check(&older, None)).map_err(|flaw| self.flawed(flaw))?;
        }
        self.download(Ask::Whole)
    }

    /// The snapshot is written after the head, so deltas may lead on from it.
    pub fn download(&self, ask: Ask<'_>) -> Result<Delivery, SnapshotError> {
        let Download::Found {
            bytes, validator, ..
        } = self.route.get(self.route.place, ask)?
        else {
            return Err(SnapshotError::Missing(self.route.place.to_string()));
        };
        let open = || {
            let header = Header::parse(&bytes)?;
            self.check_origin(&header)?;
            let plain = body::decompress(header.body(&bytes)?, self.quota)?;
            Ok((header, plain))
        };
        let (header, plain) = open().map_err(|flaw| self.flawed(flaw))?;
        let (mut seen, state) = (
            Seen::of_download(&header, validator),
            body::state_of(&plain),
        );
        seen.ask_for_head(&self.route);
        let later = (self.head(&seen)).filter(|it| it.header.stamp.serial > header.stamp.serial);
        let unreached = later.as_ref().map(|it| it.header.stamp.serial);
        if let Some(head) = later.filter(|it| it.oldest <= header.stamp.serial)
            && let Some(plain) = self.catch_up((plain.clone(), state), &head)
        {
            return self.of_head(head, plain, seen);
        }
        (self.check(&header, Some(state))).map_err(|flaw| self.flawed(flaw))?;
        let download = Some(bytes);
        Ok(Delivery {
            unreached,
            ..self.delivery(header, Some(state), seen, Some(Arrival { plain, download }))
        })
    }

    /// Only one that the node may follow. If another is old or a stranger's, the snapshot tells.
    fn head(&self, seen: &Seen) -> Option<Head> {
        let opened = Head::open(seen.head_bytes());
        if let Err(flaw @ (Flaw::BadSignature | Flaw::Cut)) = &opened {
            warn!("the head at {} {flaw}", self.route.place.head());
        }
        (opened.ok()).filter(|it| self.check(&it.header, Some(it.header.body_digest)).is_ok())
    }

    fn catch_up(&self, base: (Vec<u8>, Digest), head: &Head) -> Option<Vec<u8>> {
        let outcome = self.route.catch_up(base, head, self.keys);
        let warn = |gap: &Gap| match gap {
            Gap::TooFar => {}
            _ => warn!("{gap}. Trying the whole snapshot"),
        };
        outcome.inspect_err(warn).ok()
    }

    fn of_head(&self, head: Head, plain: Vec<u8>, seen: Seen) -> Result<Delivery, SnapshotError> {
        (self.quota.bytes().spend(plain.len())).map_err(|excess| self.flawed(excess.into()))?;
        let (state, download) = (Some(head.header.body_digest), None);
        Ok(self.delivery(head.header, state, seen, Some(Arrival { plain, download })))
    }

    fn delivery(
        &self,
        header: Header,
        state: Option<Digest>,
        seen: Seen,
        arrival: Option<Arrival>,
    ) -> Delivery {
        Delivery {
            header,
            state,
            place: self.route.place.to_string(),
            seen,
            arrival,
            unreached: None,
        }
    }

    fn flawed(&self, flaw: Flaw) -> SnapshotError {
        SnapshotError::Flawed(self.route.place.to_string(), flaw)
    }

    fn check_origin(&self, header: &Header) -> Result<(), Flaw> {
        header.verify(self.keys)?;
        let (found, own) = (&header.stamp.cluster, self.cluster);
        match own.or(self.floor.map(|it| &it.stamp.cluster)) {
            Some(own) if own != found => Err(Flaw::OtherCluster {
                found: found.clone(),
                own: own.clone(),
            }),
            _ => Ok(()),
        }
    }

    fn check(&self, header: &Header, state: Option<Digest>) -> Result<(), Flaw> {
        self.check_origin(header)?;
        match self.floor.filter(|it| it.bars(header, state)) {
            Some(floor) => Err(Flaw::NotNewer {
                found: header.stamp.serial,
                own: floor.stamp.serial,
            }),
            None => Ok(()),
        }
    }
}
