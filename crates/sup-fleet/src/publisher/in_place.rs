//! The snapshot that is at the publisher's place now, which tells best what the nodes have.

use sup_io::failure::Failure;
use sup_io::quota::Quota;
use sup_model::encoding::{self, Contents};
use sup_net::runtime::OnShutdown;

use super::archive::Archive;
use crate::body;
use crate::error::{Flaw, SnapshotError};
use crate::header::Header;
use crate::keys::PublicKey;
use crate::place::Place;
use crate::transport::{Ask, Download, Transport};

pub struct InPlace {
    pub header: Header,
    /// Its body as it was signed, and unpacked.
    pub packed: Vec<u8>,
    pub plain: Vec<u8>,
    pub contents: Contents,
}

impl InPlace {
    /// Only one that the `archive` knows, or that was signed with `own_key`. `None` if no file is there.
    pub fn fetch(
        place: &Place,
        transport: &Transport,
        archive: &Archive,
        own_key: Option<PublicKey>,
    ) -> Result<Option<Self>, Failure> {
        let Download::Found { bytes, .. } = transport.get(place, Ask::Whole, OnShutdown::Finish)?
        else {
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
            let packed = header.body(&bytes)?.to_vec();
            let plain = body::decompress(&packed, Quota::AMPLE)?;
            Ok(Self {
                contents: encoding::decode(&plain, Quota::AMPLE)?,
                header,
                packed,
                plain,
            })
        };
        let opened = open().map_err(|flaw| SnapshotError::Flawed(place.to_string(), flaw))?;
        Ok(Some(opened))
    }
}
