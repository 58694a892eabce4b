//! The snapshot that is at the publisher's place now, which tells best what the nodes have.

use sup_io::failure::Failure;
use sup_io::quota::Quota;
use sup_model::encoding::{self, Contents};

use super::archive::Archive;
use crate::body;
use crate::catch_up::{Gap, Route};
use crate::error::{Flaw, SnapshotError};
use crate::head::Head;
use crate::header::{Header, Signature};
use crate::keys::PublicKey;
use crate::transport::{Ask, Download};

pub struct InPlace {
    pub header: Header,
    /// The snapshot's own, even if the header is that of a later head.
    pub signature: Signature,
    pub plain: Vec<u8>,
    pub contents: Contents,
    /// Nodes may have a later state, to which no deltas lead.
    pub is_behind: bool,
}

impl InPlace {
    /// Only one that the `archive` knows, or that was signed with `own_key`. `None` if no file is there.
    pub fn fetch(
        route: &Route<'_>,
        archive: &Archive,
        own_key: Option<PublicKey>,
    ) -> Result<Option<Self>, Failure> {
        let Download::Found { bytes, .. } = route.get(route.place, Ask::Whole)? else {
            return Ok(None);
        };
        let open = || -> Result<Self, Flaw> {
            let header = Header::parse(&bytes)?;
            if !header.is_intact() {
                return Err(Flaw::BadSignature);
            }
            if !archive.has_signed(&header.signature) && own_key != Some(header.key) {
                return Err(Flaw::AnotherPublishers(header.key));
            }
            let plain = body::decompress(header.body(&bytes)?, Quota::AMPLE)?;
            Ok(Self {
                contents: encoding::decode(&plain, Quota::AMPLE)?,
                signature: header.signature.clone(),
                header,
                plain,
                is_behind: false,
            })
        };
        let opened = open().map_err(|flaw| SnapshotError::Flawed(route.place.to_string(), flaw))?;
        Ok(Some(opened))
    }

    /// A publisher that died between its head and its snapshot has given nodes more than this.
    pub fn with_deltas(
        self,
        route: &Route<'_>,
        own_key: Option<PublicKey>,
    ) -> Result<Self, Failure> {
        let trusted = Vec::from_iter(own_key.into_iter().chain([self.header.key]));
        let head = match route.get(&route.place.head(), Ask::Head(None)) {
            Ok(Download::Found { bytes, .. }) => Head::open(&bytes).ok(),
            Err(error) if error.is_unanswered() => return Err(error.into()),
            _ => None,
        };
        let is_later = |Head { header, .. }: &Head| {
            let (stamp, own) = (&header.stamp, &self.header.stamp);
            trusted.contains(&header.key)
                && stamp.cluster == own.cluster
                && stamp.serial > own.serial
        };
        let Some(head) = head.filter(is_later) else {
            return Ok(self);
        };
        let base = (self.plain.clone(), body::state_of(&self.plain));
        match route.catch_up(base, &head, &trusted) {
            Ok(plain) => Ok(Self {
                contents: (encoding::decode(&plain, Quota::AMPLE))
                    .map_err(|it| SnapshotError::Flawed(route.place.to_string(), it.into()))?,
                header: head.header,
                plain,
                ..self
            }),
            Err(Gap::OutOfReach(error)) if error.is_unanswered() => Err(error.into()),
            Err(_) => Ok(Self {
                is_behind: true,
                ..self
            }),
        }
    }
}
