//! What a publisher keeps: which snapshots are its own, and the body that goes with the live cache
//! and with the previous one, so that a rollback reaches the nodes. While an upload is
//! outstanding it also keeps the body that the nodes have, with which the guard compares, and the
//! one from which the next delta starts.

use std::collections::BTreeSet;
use std::{fs, io, ptr};

use serde::{Deserialize, Serialize};
use sup_engine::{Digest, Fetched, Live, Occasion, TargetError};
use sup_io::parallel::side_by_side;
use sup_io::quota::Quota;
use sup_model::directory::Directory;
use sup_model::encoding::{self, Bulletin, Contents, patch};
use sup_model::overrides::{Effect, Override};
use sup_model::standstill::{Cause, Standstill};
use sup_policy::access::Access;
use sup_store::{Key, Store, StoreError, Transaction, Writer};
use tracing::warn;

use super::chain::{Chain, room_for_patches};
use crate::body;
use crate::header::{Header, Signature};

const BODY_PREFIX: &str = "publisher-body-";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Archive {
    /// The highest that has been signed.
    pub serial: u64,
    /// Of the last snapshot that was seen in place, and of the head and the one that were to replace it.
    signatures: Vec<Signature>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chain: Option<Chain>,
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
    /// Earlier releases need it, and have another digest here than that of the file.
    plain: Digest,
    /// Of its file. It is the state, unless an earlier release has packed that.
    digest: Digest,
    /// Of the bulletin in it, unless that is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bulletin: Option<Digest>,
}

/// An encoded directory that is ready to go out.
pub struct Content {
    pub plain: Vec<u8>,
    pub state: Digest,
    /// From the chain's newest state, if that is another and the patch is small enough.
    pub patch: Option<Vec<u8>>,
}

impl Content {
    pub fn of(plain: Vec<u8>) -> Self {
        Self {
            state: body::state_of(&plain),
            plain,
            patch: None,
        }
    }

    /// If the base's file is damaged, nodes notice by the digest and take the snapshot.
    fn patch_from(&self, base: Digest, store: &Store) -> Option<Vec<u8>> {
        let file = fs::read(store.state_dir().join(file_name(base))).ok()?;
        let base = body::plain_of_own(file, 0)?;
        patch::between(&base, &self.plain, room_for_patches(&self.plain))
    }

    fn keep(&self, writer: &Writer) -> Result<(), StoreError> {
        writer.write_file(
            &file_name(self.state),
            &body::store(&self.plain, Vec::new()),
        )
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

    /// Before a head or a snapshot is written, so that it is known as this publisher's whatever happens.
    pub fn announce<'a>(
        &mut self,
        chain: &Chain,
        own: impl Iterator<Item = &'a Header>,
        writer: &Writer,
    ) -> Result<(), StoreError> {
        self.signatures = own.map(|it| it.signature.clone()).collect();
        (self.serial, self.chain) = (chain.newest.stamp.serial, Some(chain.clone()));
        writer.set(Key::Publisher, self)
    }

    /// Forgets all other snapshots and bodies. `signature` is that of the snapshot in place.
    pub fn adopt(
        self,
        (header, signature): (&Header, &Signature),
        content: &Content,
        bulletin: &Bulletin,
        writer: &Writer,
    ) -> Result<(), StoreError> {
        let mut bodies = self.bodies.iter();
        let known = bodies.find(|it| [header.body_digest, content.state].contains(&it.digest));
        let cache = known.map(|it| it.cache).unwrap_or_default();
        content.keep(writer)?;
        let chain = Chain::new(header.stamp.clone(), content.state, self.chain.as_ref());
        let adopted = Self {
            serial: self.serial.max(header.stamp.serial),
            signatures: vec![header.signature.clone(), signature.clone()],
            chain: Some(chain),
            bodies: vec![Body::of(content, cache, bulletin)],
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
        store: &Store,
    ) -> Result<(), StoreError> {
        self.delivered.clone_from(bulletin);
        writer.set(Key::Publisher, self)?;
        self.remove_others(store);
        Ok(())
    }

    pub fn last_published(&self, store: &Store) -> Option<Directory> {
        let body = self.baseline.as_ref().or(self.bodies.first())?;
        let warn = |error: &io::Error| {
            warn!("{error}, so the guard cannot compare with what the nodes have");
        };
        Some(body.contents(store).inspect_err(warn).ok()?.directory)
    }

    /// The one that is to go out, whether or not it has.
    pub fn latest(&self, store: &Store) -> Option<Directory> {
        Some(self.bodies.first()?.contents(store).ok()?.directory)
    }

    /// With its defaults.
    pub fn adopted(&self, store: &Store) -> Option<(Directory, String)> {
        let body = self.bodies.first().filter(|_| self.is_adopted)?;
        let contents = body.contents(store).ok()?;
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
    ) -> Result<Content, TargetError> {
        self.is_adopted &= live.occasion == Occasion::Overrides;
        let (mut next, store, cache) = (self.clone(), live.store, live.wanted.bytes);
        let mut content = match read_by(live) {
            Some(fetched) => {
                let make = || plain_body(&fetched, defaults, bulletin).map(Content::of);
                let (content, cache) = side_by_side(make, || Digest::of(cache));
                let content = content?;
                next.advance_to(Body::of(&content, cache, bulletin), store);
                content
            }
            None => next.amend(bulletin, live)?,
        };
        let Some(writer) = live.writer() else {
            *self = next;
            return Ok(content);
        };
        // Before any node has it, or a lock might go out with an older directory.
        let base =
            (self.chain.as_ref().map(|it| it.newest.state)).filter(|it| *it != content.state);
        let (kept, patch) =
            side_by_side(|| content.keep(writer), || content.patch_from(base?, store));
        kept?;
        (*self, content.patch) = (next, patch);
        writer.set(Key::Publisher, self)?;
        self.remove_others(store);
        Ok(content)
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

    fn amend(&mut self, bulletin: &Bulletin, live: Live<'_>) -> Result<Content, TargetError> {
        // An adopted body need not go with any cache of this host's.
        let adopted = self.bodies.first().filter(|_| self.is_adopted);
        // It is nearly always the latest, which is read while the cache is hashed.
        let (latest, store) = (self.bodies.first(), live.store);
        let (found, latest) =
            side_by_side(|| self.place_of(live), || latest.map(|it| it.plain(store)));
        let (place, cache) = found.or(adopted.map(|it| (0, it.cache))).ok_or(
            "no snapshot is kept for this generation, so the nodes keep the directory that they \
             have. Run `sync` once the source is right, after a rollback with --force",
        )?;
        let kept = self.bodies[place];
        let mut plain = (latest.filter(|_| place == 0)).unwrap_or_else(|| kept.plain(store))?;
        if kept.bulletin != digest_of(bulletin) {
            bulletin.put_into(&mut plain)?;
        }
        let content = Content::of(plain);
        // A rollback is the admin's own word on what the nodes should have.
        if place > 0 || live.occasion == Occasion::Rollback {
            self.baseline = None;
        }
        self.bodies.remove(place);
        self.bodies.insert(0, Body::of(&content, cache, bulletin));
        Ok(content)
    }

    /// Of the live generation's body, with the digest of its cache. Amended, two generations may have
    /// the same cache.
    fn place_of(&self, live: Live<'_>) -> Option<(usize, Digest)> {
        let cache = Digest::of(live.wanted.bytes);
        let is_latest = self.bodies.first().is_some_and(|it| it.cache == cache);
        if is_latest && live.occasion != Occasion::Rollback {
            return Some((0, cache));
        }
        let is_amended = !ptr::eq(live.unamended, live.wanted.bytes);
        let before = is_amended.then(|| Digest::of(live.unamended));
        self.place_by(before.unwrap_or(cache), cache, live)
    }

    fn place_by(&self, before: Digest, cache: Digest, live: Live<'_>) -> Option<(usize, Digest)> {
        let bodies = || self.bodies.iter();
        let restored = bodies().rposition(|it| it.cache == before);
        (restored.filter(|_| live.occasion == Occasion::Rollback))
            .or_else(|| bodies().position(|it| [before, cache].contains(&it.cache)))
            .map(|place| (place, cache))
    }

    /// Before an amendment takes the cache's place, so that its body is found however that run ends.
    pub fn follow_amendment(mut self, live: Live<'_>, transaction: &mut Transaction) {
        let (unamended, wanted) = (live.unamended, live.wanted.bytes);
        let (before, cache) = side_by_side(|| Digest::of(unamended), || Digest::of(wanted));
        if let Some((place, cache)) = self.place_by(before, cache, live) {
            self.bodies[place].cache = cache;
            transaction.set(Key::Publisher, &self);
        }
    }

    fn remove_others(&self, store: &Store) {
        for entry in fs::read_dir(store.state_dir())
            .into_iter()
            .flatten()
            .flatten()
        {
            let name = entry.file_name().to_string_lossy().into_owned();
            let bodies = self.bodies.iter().chain(&self.baseline).map(|it| it.digest);
            let mut kept = bodies.chain(self.chain.as_ref().map(|it| it.newest.state));
            if name.contains(BODY_PREFIX) && kept.all(|it| file_name(it) != name) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

fn is_disabled(it: &&Override) -> bool {
    it.effect == Effect::Disabled
}

fn digest_of(bulletin: &Bulletin) -> Option<Digest> {
    let json = (!bulletin.is_empty()).then(|| serde_json::to_vec(bulletin));
    Some(Digest::of(&json?.ok()?))
}

fn plain_body(
    fetched: &Fetched<'_>,
    defaults: &str,
    bulletin: &Bulletin,
) -> Result<Vec<u8>, TargetError> {
    let directory = fetched.directory;
    let mut plain = match Access::of_defaults(defaults)?.stand_in(directory, defaults)? {
        Some(stand_in) => encoding::encode_with(&stand_in, directory, defaults)?,
        None => encoding::encode(directory, defaults)?,
    };
    if !bulletin.is_empty() {
        bulletin.put_into(&mut plain)?;
    }
    Ok(plain)
}

fn file_name(digest: Digest) -> String {
    format!("{BODY_PREFIX}{}", digest.short())
}

impl Body {
    fn of(content: &Content, cache: Digest, bulletin: &Bulletin) -> Self {
        Self {
            cache,
            plain: content.state,
            digest: content.state,
            bulletin: digest_of(bulletin),
        }
    }

    fn plain(&self, store: &Store) -> io::Result<Vec<u8>> {
        let path = store.state_dir().join(file_name(self.digest));
        let file = fs::read(&path)
            .ok()
            .filter(|it| Digest::of(it) == self.digest);
        (file.and_then(|it| body::plain_of_own(it, 0)))
            .ok_or_else(|| io::Error::other(format!("{} is missing or damaged", path.display())))
    }

    fn contents(&self, store: &Store) -> io::Result<Contents> {
        encoding::decode(&self.plain(store)?, Quota::AMPLE).map_err(io::Error::other)
    }
}
