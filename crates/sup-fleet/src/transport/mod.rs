//! Reading and writing a snapshot, in a folder, on a web server or in a bucket.

mod ask;
mod folder;

use jiff::Timestamp;
use reqwest::header::{
    CACHE_CONTROL, CONTENT_RANGE, DATE, ETAG, IF_MATCH, IF_MODIFIED_SINCE, IF_NONE_MATCH,
    LAST_MODIFIED, RANGE,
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

pub use ask::{Ask, Download};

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
        })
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
        let whole = || self.get(place, Ask::Whole, on_shutdown);
        let reply = self.exchange(place, Method::GET, on_shutdown, |it| asking(ask, it), &[]);
        let reply = match (status_of(&reply), ask) {
            (Some(StatusCode::NOT_FOUND), _) => return Ok(Download::Missing),
            // An empty file has no first byte.
            (Some(StatusCode::RANGE_NOT_SATISFIABLE), Ask::Header | Ask::UnlessItIs(_)) => {
                return whole();
            }
            _ => reply?,
        };
        let headers = [ETAG, LAST_MODIFIED, DATE].map(|name| reply.header(name));
        let validator = Validator::of_reply(headers, Timestamp::now().as_second());
        let size = (reply.header(CONTENT_RANGE))
            .and_then(|range| range.rsplit('/').next()?.parse().ok())
            .unwrap_or(reply.body.len() as u64);
        match (reply.status, ask) {
            (StatusCode::NOT_MODIFIED, Ask::IfChanged(known)) => {
                match known.is_belied_by(reply.header(LAST_MODIFIED)) {
                    true => whole(),
                    false => Ok(Download::Unchanged(Some(known.clone()))),
                }
            }
            (StatusCode::NOT_MODIFIED, _) => Ok(Download::Missing),
            (StatusCode::PARTIAL_CONTENT, Ask::UnlessItIs(kept)) => {
                match kept.starts(&reply.body, size) {
                    true => Ok(Download::Unchanged(validator)),
                    false => whole(),
                }
            }
            _ => Ok(Download::Found {
                bytes: reply.body,
                size,
                validator,
            }),
        }
    }

    /// Fails unless the place still holds the version that was `seen`, or nothing.
    pub fn put(
        &self,
        place: &Place,
        header: &Header,
        body: &[u8],
        seen: Option<&Validator>,
    ) -> Result<(), SnapshotError> {
        let snapshot = header.with_body(body);
        if let Place::File(path) = place {
            return folder::write(path, &snapshot, header.stamp.serial, seen);
        }
        let reply = self.exchange(
            place,
            Method::PUT,
            OnShutdown::Finish,
            |request| match seen {
                Some(Validator::Tag(tag)) => request.header(IF_MATCH, tag),
                _ => request.header(IF_NONE_MATCH, "*"),
            },
            &snapshot,
        );
        let is_conflict = matches!(
            status_of(&reply),
            Some(StatusCode::PRECONDITION_FAILED | StatusCode::CONFLICT)
        );
        let Err(error) = reply else { return Ok(()) };
        // An attempt whose reply was lost may have succeeded, and then makes the next one conflict.
        match self.get(place, Ask::Header, OnShutdown::Finish) {
            Ok(Download::Found { bytes, size, .. }) if header.starts(&bytes, size) => Ok(()),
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
        self.client.run(on_shutdown, async |client| {
            let (url, signer) = match (place, &self.service) {
                (Place::Web(url), _) => (url.clone(), None),
                (Place::Bucket(bucket, name), Some(service)) => {
                    let signer = service.signer(&client, bucket).await;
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
    match ask {
        Ask::Whole | Ask::Afresh => request,
        Ask::IfChanged(Validator::Tag(tag)) => request.header(IF_NONE_MATCH, tag),
        Ask::IfChanged(Validator::Date(date)) => request.header(IF_MODIFIED_SINCE, date),
        Ask::Header | Ask::UnlessItIs(_) => {
            request.header(RANGE, &format!("bytes=0-{}", Header::MOST_BYTES - 1))
        }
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
