//! What a place last gave for its head and for the start of its snapshot, so that asking again costs
//! no body. None of it has been checked.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::catch_up::Route;
use crate::error::SnapshotError;
use crate::head::Head;
use crate::header::Header;
use crate::transport::{Ask, Download};
use crate::validator::Validator;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    head: Option<Sighting>,
    snapshot: Option<Sighting>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Sighting {
    /// None of a file that is not SUP's, since an error page may differ each time.
    bytes: Vec<u8>,
    validator: Option<Validator>,
}

impl Seen {
    /// Gives whether it has changed. A server that fails or refuses has no head.
    pub fn ask_for_head(&mut self, route: &Route<'_>) -> bool {
        let earlier = self.head.take();
        let answer = route.get(&route.place.head(), Ask::Head(known(&earlier)));
        self.head = answer.ok().and_then(|it| sighting(it, &earlier));
        bytes_of(&self.head) != bytes_of(&earlier)
    }

    /// Gives whether it has changed.
    pub fn ask_for_snapshot(&mut self, route: &Route<'_>) -> Result<bool, SnapshotError> {
        let earlier = self.snapshot.take();
        let answer = route.get(route.place, Ask::Start(known(&earlier)))?;
        self.snapshot = sighting(answer, &earlier);
        Ok(bytes_of(&self.snapshot) != bytes_of(&earlier))
    }

    pub fn of_download(header: &Header, validator: Option<Validator>) -> Self {
        let bytes = header.with_body(&[]);
        Self {
            head: None,
            snapshot: Some(Sighting { bytes, validator }),
        }
    }

    /// For a node whose snapshot is so old that a date may be hiding a later one.
    pub fn doubt_dates(&mut self) {
        for it in [&mut self.head, &mut self.snapshot].into_iter().flatten() {
            it.validator.take_if(|it| matches!(it, Validator::Date(_)));
        }
    }

    pub fn head_bytes(&self) -> &[u8] {
        bytes_of(&self.head)
    }

    /// The header in the head.
    pub fn head(&self) -> Option<Header> {
        Some(Head::parse(self.head_bytes()).ok()?.header)
    }

    pub fn snapshot(&self) -> Option<Header> {
        Header::parse(bytes_of(&self.snapshot)).ok()
    }
}

fn bytes_of(sighting: &Option<Sighting>) -> &[u8] {
    sighting.as_ref().map_or(&[], |it| &it.bytes)
}

fn known(sighting: &Option<Sighting>) -> Option<&Validator> {
    let validator = sighting.as_ref()?.validator.as_ref();
    validator.filter(|it| it.is_reliable(Timestamp::now().as_second()))
}

fn sighting(answer: Download, earlier: &Option<Sighting>) -> Option<Sighting> {
    match answer {
        Download::Missing => None,
        Download::Unchanged => earlier.clone(),
        Download::Found {
            bytes, validator, ..
        } => Some(Sighting {
            bytes: match Header::parse(&bytes) {
                Ok(header) => header.with_body(&[]),
                Err(_) if Head::parse(&bytes).is_ok() => bytes,
                Err(_) => Vec::new(),
            },
            validator,
        }),
    }
}
