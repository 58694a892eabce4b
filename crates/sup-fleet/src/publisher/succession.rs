//! Taking the place of a publisher that was lost. Its last snapshot has what no backup can have.

use std::collections::BTreeMap;

use serde_json::Value;
use sup_engine::Targets;
use sup_io::failure::Failure;
use sup_io::text::Printable;
use sup_model::directory::Directory;
use sup_model::encoding::Bulletin;
use sup_model::overrides::{Effect, Override, Overrides};
use sup_model::standstill::Cause;
use sup_store::{Store, StoreError, Writer};

use super::Publisher;
use super::archive::{Archive, Content};
use super::in_place::InPlace;
use crate::keys::{PublicKey, SigningKey};
use crate::losses::revocations;

/// The verified snapshot of the publisher that is being restored.
pub struct LastSnapshot {
    in_place: InPlace,
    pub is_after_backup: bool,
    /// This host's own state does not know it.
    pub is_news_here: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Unavailable {
    #[error(
        "the configuration has no [target.snapshot] to say where that is. Put back the configuration \
         and the signing key first"
    )]
    NotConfigured,
    #[error("there is none at {0}. {COPY}")]
    Missing(String),
    #[error("that cannot be read: {0}. Mend that")]
    OutOfReach(Failure),
    #[error("the one at {0} is damaged, or of a later release. {COPY}")]
    Damaged(String),
    #[error(
        "the one at {0} is signed with {1}, which is not the configured key. Put back the signing \
         key. If that is lost, add --public-key with the key in a node's public_keys"
    )]
    OtherKey(String, PublicKey),
    #[error(
        "--public-key is not a line that `sup-builder keygen` printed. Copy it from a node's public_keys"
    )]
    BadKey,
    #[error("the one at {0} is for the cluster \"{cluster}\". Check [target.snapshot] url and cluster", cluster = Printable(.1))]
    OtherCluster(String, String),
    #[error("the one at {0} is older than the backup or than this host's state. {COPY}")]
    Older(String),
    #[error(
        "the one at {0} is older than its head, and the deltas between them are lost. {COPY}. If no \
         node has a later one, remove {0}.head"
    )]
    Behind(String),
}

const COPY: &str = "Copy /var/lib/sup/state/snapshot there from the node that synced last";

impl LastSnapshot {
    /// `entry` is the backup's `publisher`. `None` if neither the backup nor the place has any to offer.
    pub fn fetch(
        targets: Option<&Targets>,
        store: &Store,
        entry: Option<&Value>,
        public_key: Option<&str>,
    ) -> Result<Option<Self>, Unavailable> {
        let missing = |why| entry.map_or(Ok(None), |_| Err(why));
        let Some(publisher) = targets.and_then(Targets::find::<Publisher>) else {
            return missing(Unavailable::NotConfigured);
        };
        let place = publisher.place.to_string();
        let Some(current) = publisher.current().map_err(Unavailable::OutOfReach)? else {
            return missing(Unavailable::Missing(place));
        };
        let Some(header) = current.header.filter(|it| it.is_intact()) else {
            return Err(Unavailable::Damaged(place));
        };
        let backed_up = entry.and_then(|it| serde_json::from_value(it.clone()).ok());
        let archives: [Archive; 2] = [backed_up.unwrap_or_default(), Archive::load(store)];
        let key = match public_key {
            Some(text) => {
                Some(serde_json::from_value(text.into()).map_err(|_| Unavailable::BadKey)?)
            }
            None => publisher.public_key(),
        };
        if key != Some(header.key) && !archives.iter().any(|it| it.has_signed(&header.signature)) {
            return Err(Unavailable::OtherKey(place, header.key));
        }
        let in_place = match publisher.signed_with(header.key) {
            Ok(Some(in_place)) => in_place,
            Err(cause) if publisher.current().is_err() => {
                return Err(Unavailable::OutOfReach(cause));
            }
            _ => return Err(Unavailable::Damaged(place)),
        };
        if in_place.is_behind {
            return Err(Unavailable::Behind(place));
        }
        let (stamp, signature) = (&in_place.header.stamp, &in_place.header.signature);
        let is_news = archives.each_ref().map(|it| !it.has_signed(signature));
        if is_news == [true; 2] && stamp.cluster != publisher.cluster {
            return Err(Unavailable::OtherCluster(place, stamp.cluster.clone()));
        }
        if (archives.iter().zip(is_news)).any(|(it, is_news)| is_news && stamp.serial <= it.serial)
        {
            return Err(Unavailable::Older(place));
        }
        Ok(Some(Self {
            in_place,
            is_after_backup: is_news[0],
            is_news_here: is_news[1],
        }))
    }

    pub fn directory(&self) -> &Directory {
        &self.in_place.contents.directory
    }

    /// As the publisher's own.
    pub fn overrides(&self) -> Overrides {
        let own = |it: &Override| Override {
            is_inherited: false,
            ..it.clone()
        };
        self.in_place
            .contents
            .bulletin
            .overrides
            .iter()
            .map(own)
            .collect()
    }

    pub fn is_held(&self) -> bool {
        let standstill = self.in_place.contents.bulletin.standstill.as_ref();
        standstill.is_some_and(|it| it.cause == Cause::Hold)
    }

    /// By name, the gravest thing that each has in `earlier` and not in this.
    pub fn takes_from<'a>(&self, earlier: &'a Directory) -> BTreeMap<&'a str, String> {
        revocations(earlier, self.directory(), sup_engine::now())
    }

    /// Makes it the publisher's own, and what the guard compares with. No other snapshot is, so a
    /// publisher that is alive after all is noticed as soon as either signs.
    pub fn adopt(&self, store: &Store, writer: &Writer) -> Result<(), StoreError> {
        let InPlace {
            header,
            signature,
            plain,
            contents,
            ..
        } = &self.in_place;
        let content = Content::of(plain.clone());
        Archive::load(store).adopt((header, signature), &content, &contents.bulletin, writer)
    }
}

impl Publisher {
    pub(super) fn public_key(&self) -> Option<PublicKey> {
        SigningKey::load(&self.key).ok().map(|it| it.public())
    }

    fn signed_with(&self, key: PublicKey) -> Result<Option<InPlace>, Failure> {
        let found = InPlace::fetch(&self.route(), &Archive::default(), Some(key))?;
        (found.map(|it| it.with_deltas(&self.route(), self.public_key()))).transpose()
    }

    /// Those in a snapshot of this cluster that this state folder did not write. Only `--force` replaces
    /// one, so only then does another key count, and that ends nobody's work.
    pub(super) fn predecessors_locks(
        &self,
        archive: &Archive,
        is_forced: bool,
    ) -> Result<Vec<Override>, Failure> {
        if !is_forced && archive.serial > 0 {
            return Ok(Vec::new());
        }
        let header = self.current()?.and_then(|it| it.header);
        let header = header.filter(|it| !archive.has_signed(&it.signature));
        let Some(header) = header.filter(|it| it.stamp.cluster == self.cluster) else {
            return Ok(Vec::new());
        };
        let is_own_key = self.public_key() == Some(header.key);
        let found = match (is_own_key || is_forced).then(|| self.signed_with(header.key)) {
            // Where the place answers, the snapshot is damaged, and `--force` is the remedy for that.
            Some(Err(_)) if self.current().is_ok() => None,
            found => found.transpose()?.flatten(),
        };
        let all = found
            .iter()
            .flat_map(|it| it.contents.bulletin.overrides.iter());
        let locks = all.filter(|it| it.effect.is_lock() && it.holds_at(sup_engine::now()));
        let taken = |it: &Override| Override {
            effect: Effect::Lock {
                ends_work: is_own_key && it.effect == Effect::Lock { ends_work: true },
            },
            ..it.clone()
        };
        Ok(locks.map(taken).collect())
    }

    /// In case that snapshot was out of reach at the start of the run, or has changed since.
    pub(super) fn check_locks_are_kept(
        &self,
        archive: &Archive,
        next: &Bulletin,
    ) -> Result<(), Failure> {
        let locks = self.predecessors_locks(archive, true)?;
        match locks
            .iter()
            .find(|it| next.overrides.lock_of(it.uid).is_none())
        {
            Some(lock) => Err(Failure::fatal(format!(
                "{} has the {lock}, which this publisher lacks. Run `sync --force` again, which takes it over",
                self.place
            ))),
            None => Ok(()),
        }
    }
}
