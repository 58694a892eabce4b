//! Reading and writing a snapshot, in a folder, on a web server or in a bucket.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use reqwest::header::{
    CONTENT_RANGE, ETAG, IF_MATCH, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED, RANGE,
};
use reqwest::{Method, StatusCode};
use rustix::fs::{Mode, OFlags};
use serde::{Deserialize, Serialize};
use sup_config::ConfigError;
use sup_io::atomic_file::{Draft, if_there, make_dir};
use sup_io::size::ByteSize;
use sup_net::http::{ClientKeys, ClientSettings, Reply, Request};
use sup_net::runtime::OnShutdown;
use sup_net::s3::{Service, ServiceKeys};

use crate::error::{Flaw, SnapshotError};
use crate::header::Header;
use crate::place::Place;

const MOST_BYTES: ByteSize = ByteSize::mebibytes(256);

sup_config::keys! {
    pub struct TransportKeys {
        service: ServiceKeys as shared,
        client: ClientKeys as shared,
    }
}

pub struct Transport {
    client: ClientSettings,
    /// If any place is a bucket.
    service: Option<Service>,
    /// Of the configuration.
    section: &'static str,
}

/// What a place calls one version of its snapshot.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Validator {
    Tag(String),
    Date(String),
}

#[derive(Clone, Copy)]
pub enum Ask<'a> {
    Whole,
    IfChanged(&'a Validator),
    Header,
}

pub enum Download {
    Missing,
    Unchanged,
    Found {
        bytes: Vec<u8>,
        /// Of the whole, even if only the header was asked for.
        size: u64,
        validator: Option<Validator>,
    },
}

impl Transport {
    pub fn new(
        keys: TransportKeys,
        name: &'static str,
        places: &[Place],
    ) -> Result<Self, ConfigError> {
        let has_bucket = places
            .iter()
            .any(|place| matches!(place, Place::Bucket(..)));
        let service = has_bucket
            .then(|| Service::new(&keys.service))
            .transpose()?;
        let urls = places.iter().filter_map(|place| match place {
            Place::Web(url) => Some(url),
            _ => None,
        });
        let urls = urls.chain(service.iter().map(Service::endpoint));
        Ok(Self {
            client: ClientSettings::new(keys.client, urls, MOST_BYTES)?,
            service,
            section: name,
        })
    }

    pub fn get(
        &self,
        place: &Place,
        ask: Ask<'_>,
        on_shutdown: OnShutdown<'_>,
    ) -> Result<Download, SnapshotError> {
        if let Place::File(path) = place {
            return self.read_file(path, ask);
        }
        let range = format!("bytes=0-{}", Header::MOST_BYTES - 1);
        let reply = self.exchange(
            place,
            Method::GET,
            on_shutdown,
            |request| match ask {
                Ask::Whole => request,
                Ask::IfChanged(Validator::Tag(tag)) => request.header(IF_NONE_MATCH, tag),
                Ask::IfChanged(Validator::Date(date)) => request.header(IF_MODIFIED_SINCE, date),
                Ask::Header => request.header(RANGE, &range),
            },
            &[],
        );
        let reply = match reply {
            Err(SnapshotError::Http(error)) if error.status() == Some(StatusCode::NOT_FOUND) => {
                return Ok(Download::Missing);
            }
            Ok(reply) if reply.status == StatusCode::NOT_MODIFIED => {
                return Ok(Download::Unchanged);
            }
            reply => reply?,
        };
        let tag = reply.header(ETAG).map(|tag| Validator::Tag(tag.into()));
        let date = reply
            .header(LAST_MODIFIED)
            .map(|date| Validator::Date(date.into()));
        let size = reply
            .header(CONTENT_RANGE)
            .and_then(|range| range.rsplit('/').next()?.parse().ok());
        Ok(Download::Found {
            size: size.unwrap_or(reply.body.len() as u64),
            validator: tag.or(date),
            bytes: reply.body,
        })
    }

    /// Fails unless the place still holds the version that was `seen`, or nothing.
    pub fn put(
        &self,
        place: &Place,
        bytes: &[u8],
        seen: Option<&Validator>,
    ) -> Result<(), SnapshotError> {
        if let Place::File(path) = place {
            return write_file(path, bytes, seen);
        }
        let reply = self.exchange(
            place,
            Method::PUT,
            OnShutdown::Finish,
            |request| match seen {
                Some(Validator::Tag(tag)) => request.header(IF_MATCH, tag),
                _ => request.header(IF_NONE_MATCH, "*"),
            },
            bytes,
        );
        match reply {
            Err(SnapshotError::Http(error))
                if matches!(
                    error.status(),
                    Some(StatusCode::PRECONDITION_FAILED | StatusCode::CONFLICT)
                ) =>
            {
                Err(SnapshotError::Overtaken(place.to_string()))
            }
            reply => reply.map(drop),
        }
    }

    fn exchange(
        &self,
        place: &Place,
        method: Method,
        on_shutdown: OnShutdown<'_>,
        adjust: impl for<'r> FnOnce(Request<'r>) -> Request<'r>,
        body: &[u8],
    ) -> Result<Reply, SnapshotError> {
        self.client.run(on_shutdown, async |client| {
            let (url, signer) = match (place, &self.service) {
                (Place::Web(url), _) => (url.clone(), None),
                (Place::Bucket(bucket, name), Some(service)) => {
                    let signer = service.signer(bucket)?;
                    (signer.url(method.clone(), name).await?, Some(signer))
                }
                _ => return Err(SnapshotError::Missing(place.to_string())),
            };
            let mut request = adjust(Request::new(method, &url));
            if !body.is_empty() {
                request = request.body("application/octet-stream", body);
            }
            client
                .exchange(&request)
                .await
                .map_err(|error| match signer {
                    Some(signer) => signer.explain(place, error.in_section(self.section)).into(),
                    None => error.in_section(self.section).into(),
                })
        })
    }

    fn read_file(&self, path: &Path, ask: Ask<'_>) -> Result<Download, SnapshotError> {
        let failed = |cause| SnapshotError::Io("read", path.display().to_string(), cause);
        // Non-blocking, in case somebody has put a FIFO there.
        let opened = rustix::fs::open(
            path,
            OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK,
            Mode::empty(),
        );
        let Some(file) = if_there(opened.map_err(io::Error::from))
            .map_err(failed)?
            .map(File::from)
        else {
            return Ok(Download::Missing);
        };
        let metadata = file.metadata().map_err(failed)?;
        let (validator, size, limit) = (
            validator_of(&metadata),
            metadata.len(),
            self.client.max_reply_size,
        );
        let wanted = match ask {
            Ask::IfChanged(known) if *known == validator => return Ok(Download::Unchanged),
            Ask::Header => size.min(Header::MOST_BYTES as u64),
            _ if size <= limit.bytes() as u64 => size,
            _ => {
                return Err(SnapshotError::Flawed(
                    path.display().to_string(),
                    Flaw::TooLarge(limit),
                ));
            }
        };
        let mut bytes = Vec::with_capacity(usize::try_from(wanted).unwrap_or_default());
        file.take(wanted).read_to_end(&mut bytes).map_err(failed)?;
        let validator = Some(validator);
        Ok(Download::Found {
            bytes,
            size,
            validator,
        })
    }
}

fn validator_of(file: &Metadata) -> Validator {
    Validator::Tag(format!(
        "{}-{}-{}.{}",
        file.ino(),
        file.len(),
        file.ctime(),
        file.ctime_nsec()
    ))
}

fn write_file(path: &Path, bytes: &[u8], seen: Option<&Validator>) -> Result<(), SnapshotError> {
    let failed = |cause| SnapshotError::Io("write", path.display().to_string(), cause);
    let overtaken = || SnapshotError::Overtaken(path.display().to_string());
    let folder = path.parent().unwrap_or(path);
    let folder = make_dir(folder, 0o755)
        .and_then(|()| File::open(folder))
        .map_err(failed)?;
    // NFS locks no folder. The check below then leaves a moment's gap, and the loser's next run tells.
    if let Err(TryLockError::WouldBlock) = folder.try_lock() {
        return Err(overtaken());
    }
    // A web server tells versions apart by their time in whole seconds, so each gets a later one.
    let before = path.metadata().and_then(|file| file.modified()).ok();
    let time = before
        .map(|time| time + Duration::from_secs(1))
        .max(Some(SystemTime::now()));
    let date = |file: &File| time.map_or(Ok(()), |time| file.set_modified(time));
    let draft = Draft::write_with(path, bytes, 0o644, date).map_err(failed)?;
    let current = if_there(path.metadata()).map_err(failed)?;
    if current.as_ref().map(validator_of).as_ref() != seen {
        return Err(overtaken());
    }
    draft
        .commit()
        .and_then(|()| folder.sync_all())
        .map_err(failed)
}
