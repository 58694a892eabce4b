//! What a publisher keeps: which snapshots are its own, and the body that goes with the live cache
//! and with the previous one, so that a rollback reaches the nodes. While an upload is
//! outstanding it also keeps the body that the nodes have, with which the guard compares.

use std::collections::BTreeSet;
use std::{fs, io, ptr};

use serde::{Deserialize, Serialize};
use sup_engine::{Digest, Fetched, Live, Occasion, TargetError};
use sup_io::parallel::side_by_side;
use sup_io::quota::Quota;
use sup_model::directory::Directory;
use sup_model::encoding::{self, Bulletin};
use sup_model::overrides::{Effect, Override};
use sup_model::standstill::{Cause, Standstill};
use sup_policy::access::Access;
use sup_store::{Key, Store, StoreError, Transaction, Writer};
use tracing::warn;

use crate::body::{self, Effort};
use crate::header::{Header, Signature};

const BODY_PREFIX: &str = "publisher-body-";

#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct Archive {
    /// The highest that has been signed.
    pub serial: u64,
    /// Of the last that was seen in place, and of the one that was to replace it.
    signatures: Vec<Signature>,
    /// The latest first.
    bodies: Vec<Body>,
    /// The last that was published, until the latest has been.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    baseline: Option<Body>,
    /// It lasts until the guard approves a read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    standstill: Option<Standstill>,
    /// That of the last snapshot that was seen to arrive.
    #[serde(default, skip_serializing_if = "Bulletin::is_empty")]
    pub delivered: Bulletin,
    /// The latest body is from a `restore`, and only locks and grants have changed it since.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_adopted: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Body {
    /// Of its generation, as that was last amended.
    cache: Digest,
    /// Of what it unpacks to, which spares packing it in every run.
    plain: Digest,
    digest: Digest,
    /// Of the bulletin in it, unless that is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bulletin: Option<Digest>,
}

/// A body that is ready to be signed.
pub struct Packed {
    pub bytes: Vec<u8>,
    pub digest: Digest,
}

impl Packed {
    pub fn of(plain: &[u8], effort: Effort) -> io::Result<Self> {
        let bytes = body::pack(plain, effort)?;
        let digest = Digest::of(&bytes);
        Ok(Self { bytes, digest })
    }
}

/// The directory that the guard has approved just now, if it has.
pub fn read_by(live: Live<'_>) -> Option<Fetched<'_>> {
    live.fetched().filter(|_| live.occasion == Occasion::Read)
}

impl Archive {
    /// Without a sound entry, what is in place counts as another publisher's.
    pub fn load(store: &Store) -> Self {
        store.get(Key::Publisher).unwrap_or_default()
    }

    pub fn has_signed(&self, signature: &Signature) -> bool {
        self.signatures.contains(signature)
    }

    /// Before `next` is written, so that it is known as this publisher's whatever happens.
    pub fn announce(
        &mut self,
        next: &Header,
        replaced: Option<&Header>,
        writer: &Writer,
    ) -> Result<(), StoreError> {
        let headers = replaced.into_iter().chain([next]);
        self.signatures = headers.map(|it| it.signature.clone()).collect();
        self.serial = next.stamp.serial;
        writer.set(Key::Publisher, self)
    }

    /// Forgets all other snapshots and bodies.
    pub fn adopt(
        self,
        header: &Header,
        [packed, plain]: [&[u8]; 2],
        bulletin: &Bulletin,
        writer: &Writer,
    ) -> Result<(), StoreError> {
        let known = self
            .bodies
            .iter()
            .find(|it| it.digest == header.body_digest);
        let body = Body {
            cache: known.map(|it| it.cache).unwrap_or_default(),
            plain: Digest::of(plain),
            digest: header.body_digest,
            bulletin: digest_of(bulletin).unwrap_or_default(),
        };
        writer.write_file(&body.file_name(), packed)?;
        let adopted = Self {
            serial: self.serial.max(header.stamp.serial),
            signatures: vec![header.signature.clone()],
            bodies: vec![body],
            baseline: None,
            standstill: bulletin.standstill.clone(),
            delivered: bulletin.clone(),
            is_adopted: true,
        };
        writer.set(Key::Publisher, &adopted)
    }

    pub fn note_delivered(
        &mut self,
        bulletin: &Bulletin,
        writer: &Writer,
    ) -> Result<(), StoreError> {
        self.delivered.clone_from(bulletin);
        writer.set(Key::Publisher, self)
    }

    pub fn last_published(&self, store: &Store) -> Option<Directory> {
        let body = self.baseline.as_ref().or(self.bodies.first())?;
        let warn = |error: &io::Error| {
            warn!("{error}, so the guard cannot compare with what the nodes have");
        };
        body.directory(store).inspect_err(warn).ok()
    }

    /// The one that is to go out, whether or not it has.
    pub fn latest(&self, store: &Store) -> Option<Directory> {
        self.bodies.first()?.directory(store).ok()
    }

    /// With its defaults.
    pub fn adopted(&self, store: &Store) -> Option<(Directory, String)> {
        let body = self.bodies.first().filter(|_| self.is_adopted)?;
        let contents = body::unpack(&body.packed(store).ok()?.bytes, Quota::AMPLE).ok()?;
        Some((contents.directory, contents.defaults))
    }

    pub fn has_outstanding_upload(&self) -> bool {
        self.baseline.is_some()
    }

    pub fn note_published(mut self, transaction: &mut Transaction) {
        if self.baseline.take().is_some() {
            transaction.set(Key::Publisher, &self);
        }
    }

    /// A lock is no sync, so it leaves the word of a standstill as it is.
    pub fn bulletin_for(&mut self, live: Live<'_>) -> Bulletin {
        let is_read = live.occasion == Occasion::Read;
        let held = live.store.hold().ok().flatten().filter(|_| !is_read);
        let held = held.map(|since| Standstill::new(Cause::Hold, since.as_second(), ""));
        let earlier = self.standstill.take().filter(|_| !is_read);
        self.standstill = match live.trouble.cloned().or(held) {
            Some(latest) => Some(latest.after(earlier)),
            None => earlier,
        };
        // Only the body of a new read has them disabled by itself.
        let listed =
            BTreeSet::from_iter(live.overrides.iter().filter(is_disabled).map(|it| it.uid));
        let sent = self.delivered.overrides.iter().filter(is_disabled);
        let sent = sent.filter(|it| !is_read && !listed.contains(&it.uid));
        Bulletin::new(live.overrides.iter().chain(sent), self.standstill.clone())
    }

    /// Makes it from what was read or, failing that, from the live generation's own, and keeps it.
    pub fn body_for(
        &mut self,
        live: Live<'_>,
        defaults: &str,
        bulletin: &Bulletin,
    ) -> Result<Packed, TargetError> {
        self.is_adopted &= live.occasion == Occasion::Overrides;
        let packed = match read_by(live) {
            Some(fetched) => {
                let mut plain = plain_body(&fetched, defaults)?;
                if !bulletin.is_empty() {
                    bulletin.put_into(&mut plain)?;
                }
                let cache = Digest::of(live.wanted.bytes);
                let (body, packed) = self.make(&plain, cache, bulletin, live)?;
                self.advance_to(body, live.store);
                packed
            }
            None => self.amend(bulletin, live)?,
        };
        if let Some(writer) = live.writer() {
            writer.set(Key::Publisher, self)?;
            self.remove_others(live.store);
        }
        Ok(packed)
    }

    fn advance_to(&mut self, body: Body, store: &Store) {
        let latest = self.bodies.first().copied();
        if latest == Some(body) {
            return;
        }
        self.baseline = self.baseline.or(latest);
        // A lock that could not load the configuration has changed the cache, but not the way back.
        let may_be_amended = latest.is_some_and(|it| it.bulletin != body.bulletin);
        let way_back = may_be_amended.then(|| store.previous().ok()?).flatten();
        let way_back = way_back.map(|it| Digest::of(&it.generation().cache));
        let others = || self.bodies.iter().filter(|it| it.cache != body.cache);
        let previous = (others().find(|it| Some(it.cache) == way_back)).or(others().next());
        self.bodies = [body].into_iter().chain(previous.copied()).collect();
    }

    fn amend(&mut self, bulletin: &Bulletin, live: Live<'_>) -> Result<Packed, TargetError> {
        // An adopted body need not go with any cache of this host's.
        let adopted = self.bodies.first().filter(|_| self.is_adopted);
        let found = self.place_of(live);
        let (place, cache) = found.or(adopted.map(|it| (0, it.cache))).ok_or(
            "no snapshot is kept for this generation, so the nodes keep the directory that they \
             have. Run `sync` once the source is right, after a rollback with --force",
        )?;
        let kept = self.bodies[place];
        let packed = kept.packed(live.store)?;
        let (body, packed) = if kept.bulletin == digest_of(bulletin)? {
            (Body { cache, ..kept }, packed)
        } else {
            let mut plain = body::decompress(&packed.bytes, Quota::AMPLE)?;
            bulletin.put_into(&mut plain)?;
            self.make(&plain, cache, bulletin, live)?
        };
        // A rollback is the admin's own word on what the nodes should have.
        if place > 0 || live.occasion == Occasion::Rollback {
            self.baseline = None;
        }
        self.bodies.remove(place);
        self.bodies.insert(0, body);
        Ok(packed)
    }

    /// Of the live generation's body, with the digest of its cache. Amended, two generations may have
    /// the same cache.
    fn place_of(&self, live: Live<'_>) -> Option<(usize, Digest)> {
        let (wanted, unamended) = (live.wanted.bytes, live.unamended);
        let (cache, before) = side_by_side(
            || Digest::of(wanted),
            || (!ptr::eq(unamended, wanted)).then(|| Digest::of(unamended)),
        );
        let before = before.unwrap_or(cache);
        let bodies = || self.bodies.iter();
        let restored = bodies().rposition(|it| it.cache == before);
        (restored.filter(|_| live.occasion == Occasion::Rollback))
            .or_else(|| bodies().position(|it| [before, cache].contains(&it.cache)))
            .map(|place| (place, cache))
    }

    /// Before an amendment takes the cache's place, so that its body is found however that run ends.
    pub fn follow_amendment(mut self, live: Live<'_>, transaction: &mut Transaction) {
        if let Some((place, cache)) = self.place_of(live) {
            self.bodies[place].cache = cache;
            transaction.set(Key::Publisher, &self);
        }
    }

    fn make(
        &self,
        plain: &[u8],
        cache: Digest,
        bulletin: &Bulletin,
        live: Live<'_>,
    ) -> Result<(Body, Packed), TargetError> {
        let plain_digest = Digest::of(plain);
        let mut same = self.bodies.iter().filter(|it| it.plain == plain_digest);
        if let Some((kept, packed)) = same.find_map(|it| Some((it, it.packed(live.store).ok()?))) {
            return Ok((Body { cache, ..*kept }, packed));
        }
        let effort = read_by(live).map_or(Effort::Quick, |_| Effort::Usual);
        let packed = Packed::of(plain, effort)?;
        let body = Body {
            cache,
            plain: plain_digest,
            digest: packed.digest,
            bulletin: digest_of(bulletin)?,
        };
        (live.writer().iter())
            .try_for_each(|writer| writer.write_file(&body.file_name(), &packed.bytes))?;
        Ok((body, packed))
    }

    fn remove_others(&self, store: &Store) {
        for entry in fs::read_dir(store.state_dir())
            .into_iter()
            .flatten()
            .flatten()
        {
            let name = entry.file_name().to_string_lossy().into_owned();
            let mut kept = self.bodies.iter().chain(&self.baseline);
            if name.contains(BODY_PREFIX) && kept.all(|it| it.file_name() != name) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn is_disabled(it: &&Override) -> bool {
    it.effect == Effect::Disabled
}

fn digest_of(bulletin: &Bulletin) -> serde_json::Result<Option<Digest>> {
    let json = (!bulletin.is_empty()).then(|| serde_json::to_vec(bulletin));
    Ok(json.transpose()?.as_deref().map(Digest::of))
}

fn plain_body(fetched: &Fetched<'_>, defaults: &str) -> Result<Vec<u8>, TargetError> {
    let directory = fetched.directory;
    Ok(
        match Access::of_defaults(defaults)?.stand_in(directory, defaults)? {
            Some(stand_in) => encoding::encode_with(&stand_in, directory, defaults)?,
            None => encoding::encode(directory, defaults)?,
        },
    )
}

impl Body {
    fn file_name(&self) -> String {
        format!("{BODY_PREFIX}{}", self.digest.short())
    }

    fn packed(&self, store: &Store) -> io::Result<Packed> {
        let (path, digest) = (store.state_dir().join(self.file_name()), self.digest);
        let bytes = fs::read(&path).ok().filter(|it| Digest::of(it) == digest);
        let packed = bytes.map(|bytes| Packed { bytes, digest });
        packed.ok_or_else(|| io::Error::other(format!("{} is missing or damaged", path.display())))
    }

    fn directory(&self, store: &Store) -> io::Result<Directory> {
        let contents = body::unpack(&self.packed(store)?.bytes, Quota::AMPLE);
        Ok(contents.map_err(io::Error::other)?.directory)
    }
}
