//! What a publisher keeps: which snapshots are its own, and the body that goes with the live cache
//! and with the previous one, so that a rollback reaches the nodes. While an upload is
//! outstanding it also keeps the body that the nodes have, with which the guard compares.

use std::{fs, io};

use serde::{Deserialize, Serialize};
use sup_engine::{Digest, Fetched, Live, TargetError};
use sup_io::quota::Quota;
use sup_model::directory::Directory;
use sup_model::encoding;
use sup_store::{Key, Store, StoreError, Transaction, Writer};
use tracing::warn;

use crate::body;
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
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Body {
    cache: Digest,
    /// Of what it unpacks to, which spares packing it in every run.
    plain: Digest,
    pub digest: Digest,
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

    pub fn last_published(&self, store: &Store) -> Option<Directory> {
        let packed = self
            .baseline
            .as_ref()
            .or(self.bodies.first())?
            .packed(store);
        let packed = packed.inspect_err(|error| {
            warn!("{error}, so the guard cannot compare with what the nodes have");
        });
        Some(body::unpack(&packed.ok()?, Quota::AMPLE).ok()?.directory)
    }

    pub fn note_published(mut self, transaction: &mut Transaction) {
        if self.baseline.take().is_some() {
            transaction.set(Key::Publisher, &self);
        }
    }

    /// Makes and keeps it, or in a rollback finds it.
    pub fn body_for(&mut self, live: Live<'_>, defaults: &str) -> Result<Body, TargetError> {
        let cache = Digest::of(live.wanted.bytes);
        let body = match live.fetched() {
            Some(fetched) => self.make(&plain_body(&fetched, defaults)?, cache, live)?,
            None => *(self.bodies.iter().find(|it| it.cache == cache))
                .ok_or("no snapshot is kept for this generation, so the nodes stay as they are. Run `sync --force` once the source is right")?,
        };
        let Some(writer) = live.writer() else {
            return Ok(body);
        };
        if self.bodies.first() != Some(&body) {
            // A rollback is the admin's own word on what the nodes should have.
            let published = self.baseline.or(self.bodies.first().copied());
            self.baseline = live.fetched().and(published);
            let previous = self.bodies.iter().find(|it| it.cache != cache).copied();
            self.bodies = [body].into_iter().chain(previous).collect();
            writer.set(Key::Publisher, self)?;
        }
        self.remove_others(live.store);
        Ok(body)
    }

    fn make(&self, plain: &[u8], cache: Digest, live: Live<'_>) -> Result<Body, TargetError> {
        let plain_digest = Digest::of(plain);
        let mut kept = self.bodies.iter();
        if let Some(kept) =
            kept.find(|it| it.plain == plain_digest && it.packed(live.store).is_ok())
        {
            return Ok(Body { cache, ..*kept });
        }
        let packed = body::pack(plain)?;
        let body = Body {
            cache,
            plain: plain_digest,
            digest: Digest::of(&packed),
        };
        (live.writer().iter())
            .try_for_each(|writer| writer.write_file(&body.file_name(), &packed))?;
        Ok(body)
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

fn plain_body(fetched: &Fetched<'_>, defaults: &str) -> Result<Vec<u8>, TargetError> {
    let directory = fetched.directory;
    Ok(match fetched.access.stand_in(directory, defaults)? {
        Some(stand_in) => encoding::encode_with(&stand_in, directory, defaults)?,
        None => encoding::encode(directory, defaults)?,
    })
}

impl Body {
    fn file_name(&self) -> String {
        format!("{BODY_PREFIX}{}", self.digest.short())
    }

    pub fn packed(&self, store: &Store) -> io::Result<Vec<u8>> {
        let path = store.state_dir().join(self.file_name());
        let packed = fs::read(&path)
            .ok()
            .filter(|packed| Digest::of(packed) == self.digest);
        packed.ok_or_else(|| io::Error::other(format!("{} is missing or damaged", path.display())))
    }
}
