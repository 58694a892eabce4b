//! Writing one signing: its delta, its head and its snapshot, in an order in which a run may die at
//! any point. Whose the place is, the snapshot alone decides.

use sup_engine::{TargetError, TargetReport};
use sup_model::stamp::Stamp;
use sup_net::runtime::OnShutdown;
use sup_store::Writer;

use super::archive::{Archive, Content};
use super::chain::{Chain, room_for_patches};
use crate::body;
use crate::delta::Delta;
use crate::error::SnapshotError;
use crate::head::Head;
use crate::header::Header;
use crate::keys::SigningKey;
use crate::place::Place;
use crate::transport::{Ask, Download, Replacing, Transport};
use crate::validator::Validator;

pub struct Upload<'a> {
    transport: &'a Transport,
    place: &'a Place,
    key: &'a SigningKey,
    content: &'a Content,
    /// What the place of the head holds, unless it has not answered.
    found: Option<Download>,
    /// Why a head or a delta could not be written.
    setback: Option<SnapshotError>,
}

impl<'a> Upload<'a> {
    pub fn prepare(
        transport: &'a Transport,
        place: &'a Place,
        key: &'a SigningKey,
        content: &'a Content,
    ) -> Self {
        Self {
            found: (transport.get(&place.head(), Ask::Head(None), OnShutdown::Finish)).ok(),
            setback: None,
            transport,
            place,
            key,
            content,
        }
    }

    fn found_bytes(&self) -> &[u8] {
        match &self.found {
            Some(Download::Found { bytes, .. }) => bytes,
            _ => &[],
        }
    }

    /// Of the head in place, which nodes may have followed.
    pub fn found_header(&self) -> Option<Header> {
        Some(Head::open(self.found_bytes()).ok()?.header)
    }

    /// For a snapshot that is as it should be.
    pub fn mend_head(
        mut self,
        chain: &Chain,
        writer: Option<&Writer>,
        report: &mut TargetReport,
    ) -> Result<(), SnapshotError> {
        let head = chain.head(&self.content.plain, self.key);
        if self.found.is_none() || self.found_bytes() == head.sign(self.key) {
            return Ok(());
        }
        writer.map_or(Ok(()), |_| self.put_head(&head))?;
        if self.setback.is_none() {
            let (place, serial) = (self.place.head(), head.header.stamp.serial);
            (report.changes).push(format!("write {place}, serial {serial}"));
        }
        self.warn(report);
        Ok(())
    }

    /// `own` is the snapshot in place if that is this publisher's, and `seen` its version in any case.
    pub fn write(
        mut self,
        stamp: &Stamp,
        (own, seen): (Option<&Header>, Option<&Validator>),
        archive: &mut Archive,
        writer: &Writer,
        report: &mut TargetReport,
    ) -> Result<(), TargetError> {
        // Nodes that have followed somebody else have none of its states.
        let earlier = archive.chain.clone();
        let continued = match earlier.filter(|_| own.is_some() || seen.is_none()) {
            Some(chain) => self.go_on(chain, stamp)?,
            None => None,
        };
        // A head to which no delta leads waits for the snapshot, which is then the only way there.
        let is_head_first = continued.is_some();
        let (plain, state) = (&self.content.plain, self.content.state);
        let chain =
            continued.unwrap_or_else(|| Chain::new(stamp.clone(), state, archive.chain.as_ref()));
        let head = chain.head(plain, self.key);
        if is_head_first {
            archive.announce(&chain, own.into_iter().chain([&head.header]), writer)?;
            self.put_head(&head)?;
        }
        let packed = body::pack(plain)?;
        let header = Header::sign(stamp.clone(), &packed, self.key);
        let headers = own.into_iter().chain([&head.header, &header]);
        archive.announce(&chain, headers, writer)?;
        let snapshot = header.with_body(&packed);
        (self.transport).put(self.place, &snapshot, stamp.serial, Replacing::Seen(seen))?;
        // A rival's head stays, so that the next run sees which serial nodes may have had.
        if !is_head_first && let Err(overtaken) = self.put_head(&head) {
            self.setback = Some(overtaken);
        }
        self.warn(report);
        Ok(())
    }

    /// `None` if no delta can carry the change.
    fn go_on(&mut self, chain: Chain, stamp: &Stamp) -> Result<Option<Chain>, TargetError> {
        let (base, result) = (chain.newest.state, self.content.state);
        if base == result {
            return Ok(Some(chain.signed_again(stamp.clone())));
        }
        let Some(patch) = self.content.patch.clone() else {
            return Ok(None);
        };
        let (patch_bytes, room) = (patch.len(), room_for_patches(&self.content.plain));
        let delta = Delta {
            base,
            result,
            patch,
        };
        let (place, bytes) = (self.place.delta(chain.next_number()), delta.sign(self.key)?);
        let written = (self.transport).put(&place, &bytes, stamp.serial, Replacing::Anything);
        let is_written = self.bear(written)?;
        Ok(is_written.then(|| chain.extended(stamp.clone(), result, patch_bytes, room)))
    }

    fn put_head(&mut self, head: &Head) -> Result<(), SnapshotError> {
        let replacing = match &self.found {
            Some(Download::Found { validator, .. }) => Replacing::Seen(validator.as_ref()),
            Some(_) => Replacing::Seen(None),
            None => Replacing::Anything,
        };
        let (bytes, serial) = (head.sign(self.key), head.header.stamp.serial);
        let written = (self.transport).put(&self.place.head(), &bytes, serial, replacing);
        self.bear(written).map(drop)
    }

    /// Nodes can do with the snapshot alone, so only a rival stops the run. Gives whether it was written.
    fn bear(&mut self, written: Result<(), SnapshotError>) -> Result<bool, SnapshotError> {
        match written {
            Ok(()) => Ok(true),
            Err(error @ SnapshotError::Overtaken(_)) => Err(error),
            Err(error) => {
                self.setback = Some(error);
                Ok(false)
            }
        }
    }

    fn warn(self, report: &mut TargetReport) {
        let place = self.place;
        report.warnings.extend(self.setback.map(|error| {
            format!(
                "nodes download the whole snapshot for each change until the publisher can write its \
                 head and deltas, {place}.*: {error}"
            )
        }));
    }
}
