//! Reading and writing a snapshot, in a folder, on a web server or in a bucket.

mod ask;
mod folder;
mod session;

use jiff::Timestamp;
use reqwest::header::{
    CACHE_CONTROL, CONTENT_LENGTH, CONTENT_RANGE, DATE, ETAG, IF_MATCH, IF_MODIFIED_SINCE,
    IF_NONE_MATCH, LAST_MODIFIED, RANGE,
};
use reqwest::{Method, StatusCode};
use sup_config::ConfigError;
use sup_io::size::ByteSize;
use sup_net::http::{ClientKeys, ClientSettings, Reply, Request};
use sup_net::runtime::OnShutdown;
use sup_net::s3::{S3Error, Service, ServiceKeys};

use crate::error::SnapshotError;
use crate::header::Header;
use crate::place::Place;
use crate::validator::Validator;
use session::{KeptSession, Session};

pub use ask::{Ask, Download, Replacing};

const MOST_BYTES: ByteSize = ByteSize::mebibytes(256);

sup_config::keys! {
    pub struct TransportKeys {
        service: ServiceKeys as shared,
        client: ClientKeys as shared,
    }
}

pub struct Transport {
    pub client: ClientSettings,
    /// If any place is a bucket.
    pub service: Option<Service>,
    /// Of the configuration.
    pub section: &'static str,
    /// Without one, each request has its own.
    session: Option<KeptSession>,
}

impl Transport {
    pub fn new(
        keys: TransportKeys,
        name: &'static str,
        places: &[&Place],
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
        let client = match &service {
            Some(it) => it.client_settings(keys.client, &Vec::from_iter(urls), MOST_BYTES)?,
            None => ClientSettings::new(keys.client, urls, MOST_BYTES)?,
        };
        Ok(Self {
            client,
            service,
            section: name,
            session: None,
        })
    }

    pub fn keeping_connections(self) -> Self {
        let session = Some(KeptSession::default());
        Self { session, ..self }
    }

    pub fn get(
        &self,
        place: &Place,
        ask: Ask<'_>,
        on_shutdown: OnShutdown<'_>,
    ) -> Result<Download, SnapshotError> {
        if let Place::File(path) = place {
            return folder::read(path, ask, self.client.max_reply_size);
        }
        let instead = |ask| self.get(place, ask, on_shutdown);
        let reply = self.exchange(place, Method::GET, on_shutdown, |it| asking(ask, it), &[]);
        let reply = match (status_of(&reply), ask) {
            (Some(StatusCode::NOT_FOUND), _) => return Ok(Download::Missing),
            // An empty file has no first byte.
            (Some(StatusCode::RANGE_NOT_SATISFIABLE), Ask::Start(_)) => return instead(Ask::Whole),
            (_, Ask::Head(_)) => reply?,
            // A key or a certificate may have been replaced.
            _ => reply.inspect_err(|_| self.session.iter().for_each(KeptSession::end))?,
        };
        if reply.status == StatusCode::NOT_MODIFIED {
            return match ask.known() {
                Some(it) if it.is_belied_by(reply.header(LAST_MODIFIED)) => {
                    instead(ask.without_condition())
                }
                Some(_) => Ok(Download::Unchanged),
                None => Ok(Download::Missing),
            };
        }
        let headers = [ETAG, LAST_MODIFIED, DATE].map(|name| reply.header(name));
        let size = (reply.header(CONTENT_RANGE).or(reply.header(CONTENT_LENGTH)))
            .and_then(|range| range.rsplit('/').next()?.parse().ok());
        Ok(Download::Found {
            validator: Validator::of_reply(headers, Timestamp::now().as_second()),
            size: size.unwrap_or(reply.body.len() as u64),
            bytes: reply.body,
        })
    }

    /// `serial` dates the file in a folder.
    pub fn put(
        &self,
        place: &Place,
        bytes: &[u8],
        serial: u64,
        replacing: Replacing<'_>,
    ) -> Result<(), SnapshotError> {
        if let Place::File(path) = place {
            return folder::write(path, bytes, serial, replacing);
        }
        let reply = self.exchange(
            place,
            Method::PUT,
            OnShutdown::Finish,
            |request| match replacing {
                Replacing::Anything => request,
                // This keeps two publishers apart only where the service honours it on a PUT.
                Replacing::Seen(Some(Validator::Tag(tag))) => request.header(IF_MATCH, tag),
                Replacing::Seen(_) => request.header(IF_NONE_MATCH, "*"),
            },
            bytes,
        );
        let is_conflict = matches!(
            status_of(&reply),
            Some(StatusCode::PRECONDITION_FAILED | StatusCode::CONFLICT)
        );
        let Err(error) = reply else { return Ok(()) };
        let Replacing::Seen(seen) = replacing else {
            return Err(error);
        };
        // An attempt whose reply was lost may have succeeded, and then makes the next one conflict.
        match self.get(place, Ask::Start(None), OnShutdown::Finish) {
            Ok(Download::Found {
                bytes: start, size, ..
            }) if size == bytes.len() as u64 && bytes.starts_with(&start) => Ok(()),
            _ if !is_conflict => Err(error),
            Ok(Download::Found { validator, .. }) if validator.as_ref() != seen => {
                Err(SnapshotError::Overtaken(place.to_string()))
            }
            Ok(_) => Err(SnapshotError::Busy(place.to_string())),
            Err(unknown) => Err(unknown),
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
        let session = match &self.session {
            Some(kept) => kept.get(&self.client)?,
            None => Session::new(&self.client)?,
        };
        let connections = session.connections.clone();
        self.client
            .run_over(connections, on_shutdown, async move |client| {
                let (url, signer) = match (place, &self.service) {
                    (Place::Web(url), _) => (url.clone(), None),
                    (Place::Bucket(bucket, name), Some(service)) => {
                        let signer = session.signer(service, &client, bucket).await;
                        let signer = signer.map_err(|error| error.in_section(self.section))?;
                        (signer.url(method.clone(), name).await?, Some(signer))
                    }
                    _ => return Err(SnapshotError::Missing(place.to_string())),
                };
                let mut request = adjust(Request::new(method.clone(), &url));
                if !body.is_empty() {
                    request = request.body("application/octet-stream", body);
                }
                client
                    .exchange(&request)
                    .await
                    .map_err(|error| match signer {
                        Some(signer) => signer
                            .explain(&method, place, error.in_section(self.section))
                            .into(),
                        None => error.in_section(self.section).into(),
                    })
            })
    }
}

fn asking<'r>(ask: Ask<'_>, request: Request<'r>) -> Request<'r> {
    // Left to itself, a cache serves what it has for as long as it sees fit.
    let caching = match ask {
        Ask::Afresh => "no-cache",
        _ => "max-age=0",
    };
    let request = request.header(CACHE_CONTROL, caching);
    let request = match ask.known() {
        None => request,
        Some(Validator::Tag(tag)) => request.header(IF_NONE_MATCH, tag),
        Some(Validator::Date(date)) => request.header(IF_MODIFIED_SINCE, date),
    };
    let request = request.only_first(ask.first_bytes());
    match ask {
        Ask::Whole | Ask::Afresh => request,
        Ask::Head(_) => request.once(),
        Ask::Start(_) => request.header(RANGE, &format!("bytes=0-{}", Header::MOST_BYTES - 1)),
    }
}

/// Of a refusal.
fn status_of(reply: &Result<Reply, SnapshotError>) -> Option<StatusCode> {
    match reply {
        Err(SnapshotError::Http(error)) => error.status(),
        Err(SnapshotError::S3(S3Error::Missing(_))) => Some(StatusCode::NOT_FOUND),
        _ => None,
    }
}
