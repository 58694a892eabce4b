//! `type = "http"`: the text maps from a web server.

use std::io::{ErrorKind, Read};

use futures_util::future::try_join_all;
use sup_config::{ConfigError, Keys as _, QuotaKeys};
use sup_engine::{Context, Progress, Source, SourceKind};
use sup_io::bounded::Bound;
use sup_io::failure::Failure;
use sup_io::quota::Quota;
use sup_io::size::ByteSize;
use sup_io::text;
use sup_model::map_format::Map;
use sup_model::records::RawRecords;
use sup_net::http::{ClientKeys, ClientSettings, HttpUrl, Request};
use sup_net::runtime::OnShutdown;
use sup_policy::accounts::SourceDefaults;

use crate::maps::{MapError, MapReader, MapText};

pub const KIND: SourceKind = SourceKind {
    name: "http",
    defaults: SourceDefaults::NONE,
    keys: HttpKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Http::new(section.read()?)?)),
};

sup_config::keys! {
    /// Downloads [map files](../guides/map-files.md#http) from a web server. Each may be plain, or
    /// packed with gzip or bzip2. Every map that is named must arrive whole.
    struct HttpKeys {
        /// The passwd map.
        passwd_url: HttpUrl,
        /// The group map.
        group_url: Option<HttpUrl>,
        /// The shadow map.
        shadow_url: Option<HttpUrl>,
        /// The map of SSH keys.
        sshkey_url: Option<HttpUrl>,
        /// The netgroup map.
        netgroup_url: Option<HttpUrl>,
        /// Reads [password hashes](../guides/password-hashes.md) and their ageing from the shadow map.
        password_hashes: bool = false,
        client: ClientKeys as shared,
        quota: QuotaKeys as group,
    }
}

/// For a whole map, which is larger than a page of an API.
pub(super) const MAP_SIZE: ByteSize = ByteSize::mebibytes(256);

struct Http {
    urls: Vec<(Map, HttpUrl)>,
    password_hashes: bool,
    client: ClientSettings,
    quota: Quota,
}

/// The maps that have a place.
pub(super) fn named<T>(places: impl IntoIterator<Item = (Map, Option<T>)>) -> Vec<(Map, T)> {
    Vec::from_iter(
        places
            .into_iter()
            .filter_map(|(map, place)| Some((map, place?))),
    )
}

impl Http {
    fn new(keys: HttpKeys) -> Result<Self, ConfigError> {
        let urls = named([
            (Map::Passwd, Some(keys.passwd_url)),
            (Map::Group, keys.group_url),
            (Map::Shadow, keys.shadow_url),
            (Map::Sshkey, keys.sshkey_url),
            (Map::Netgroup, keys.netgroup_url),
        ]);
        Ok(Self {
            client: ClientSettings::new(keys.client, urls.iter().map(|(_, url)| url), MAP_SIZE)?,
            password_hashes: keys.password_hashes,
            quota: keys.quota.get()?,
            urls,
        })
    }
}

impl Source for Http {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        let progress = &Progress::start();
        progress.begin("downloading maps".into());
        let on_shutdown = OnShutdown::Cancel(cx.shutdown.token());
        let bodies = self.client.run(on_shutdown, async |client| {
            let downloads = self.urls.iter().map(async |(_, url)| {
                let body = client.send(&Request::get(url)).await?;
                progress.advance(1);
                Ok::<_, Failure>(body)
            });
            try_join_all(downloads).await
        })?;

        let mut maps = MapReader::new(self.password_hashes, self.quota);
        for ((map, url), body) in self.urls.iter().zip(bodies) {
            let unreadable = |why| MapError {
                place: url.to_string(),
                why,
            };
            let body = unpacked(body, self.client.max_reply_size).map_err(unreadable)?;
            let (file, content) = (url.to_string().into(), as_text(&body).map_err(unreadable)?);
            maps.add(*map, &MapText { file, content })?;
        }
        Ok(maps.records)
    }
}

fn unpacked(body: Vec<u8>, limit: ByteSize) -> Result<Vec<u8>, String> {
    Ok(match body[..] {
        [0x1f, 0x8b, ..] => unpack(flate2::read::MultiGzDecoder::new(&body[..]), limit)?,
        [
            b'B',
            b'Z',
            b'h',
            b'1'..=b'9',
            0x31 | 0x17,
            0x41 | 0x72,
            0x59 | 0x45,
            ..,
        ] => unpack(bzip2::read::MultiBzDecoder::new(&body[..]), limit)?,
        _ => body,
    })
}

fn as_text(body: &[u8]) -> Result<text::Decoded<'_>, String> {
    let decoded = text::decode_file(body).map_err(|cause| cause.to_string())?;
    // Read as lines, a portal's page in place of shadow would say that nobody has expired.
    if decoded.text.trim_start().starts_with('<') {
        return Err("it is a web page, not a map. Check the URL, and any proxy".into());
    }
    Ok(decoded)
}

fn unpack(packed: impl Read, limit: ByteSize) -> Result<Vec<u8>, String> {
    let bound = Bound {
        size: limit,
        remedy: "If that is to be expected, raise [source] max_reply_size",
    };
    bound.read(packed).map_err(|cause| match cause.kind() {
        ErrorKind::FileTooLarge => format!("it unpacks to more than {limit}. {}", bound.remedy),
        _ => format!("its compression is cut short or damaged ({cause}). Publish it again"),
    })
}
