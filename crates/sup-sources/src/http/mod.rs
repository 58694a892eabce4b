//! `type = "http"`: the text maps from a web server.

mod download;
mod shadow_ending;

use std::time::Duration;

use futures_util::future::try_join_all;
use reqwest::Method;
use reqwest::header::ACCEPT_ENCODING;
use sup_config::{ConfigError, Keys as _, PollKeys, QuotaKeys};
use sup_engine::{Context, Poll, Progress, Shutdown, Source, SourceKind, Watch};
use sup_io::failure::Failure;
use sup_io::quota::Quota;
use sup_model::map_format::Map;
use sup_model::records::RawRecords;
use sup_net::http::{ClientKeys, ClientSettings, HttpUrl, Request};
use sup_net::runtime::OnShutdown;
use sup_policy::accounts::SourceDefaults;
use sup_policy::reads::{Earlier, Reading, Steadiness};
use sup_store::Store;

use crate::maps::{MapError, MapReader, MapText, last_member};
use crate::served_maps::{self, Asker, MAP_SIZE, POLL, named};
use download::{Download, SEND_A_LENGTH};
use shadow_ending::ShadowEnding;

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
        /// Reads [password hashes](../guides/passwords.md#password-hashes) and their ageing from the shadow map.
        password_hashes: bool = false,
        client: ClientKeys as shared,
        polling: PollKeys as shared,
        quota: QuotaKeys as group,
    }
}

struct Http {
    urls: Vec<(Map, HttpUrl)>,
    password_hashes: bool,
    client: ClientSettings,
    quota: Quota,
    poll: Duration,
    asker: Asker,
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
            client: ClientSettings::new(keys.client, urls.iter().map(|(_, url)| url), MAP_SIZE)?
                .leaving_packed(),
            password_hashes: keys.password_hashes,
            quota: keys.quota.get()?,
            poll: keys.polling.or(POLL)?,
            asker: Asker::default(),
            urls,
        })
    }

    fn versions(&self, shutdown: &Shutdown) -> Result<String, Failure> {
        (self.client).run(OnShutdown::Cancel(shutdown.token()), async |client| {
            let mut versions = Vec::new();
            for (_, url) in &self.urls {
                versions.push(self.asker.ask(&client, |it| request(it, url)).await?);
            }
            Ok(versions.join("\n"))
        })
    }
}

fn request(method: Method, url: &HttpUrl) -> Request<'_> {
    Request::new(method, url).header(ACCEPT_ENCODING, "gzip")
}

impl Source for Http {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        Ok(self.read(cx, Earlier::default())?.records)
    }

    fn read(&self, cx: &Context<'_>, earlier: Earlier<'_>) -> Result<Reading, Failure> {
        let progress = &Progress::start();
        progress.begin("downloading maps".into());
        let on_shutdown = OnShutdown::Cancel(cx.shutdown.token());
        let replies = self.client.run(on_shutdown, async |client| {
            let downloads = self.urls.iter().map(async |(_, url)| {
                let reply = client.download(&request(Method::GET, url)).await?;
                progress.advance(1);
                Ok::<_, Failure>(reply)
            });
            try_join_all(downloads).await
        })?;

        let mut maps = MapReader::new(self.password_hashes, self.quota);
        let cursor = served_maps::cursor(cx, &replies);
        let mut ending = ShadowEnding::from_bookmark(earlier.bookmark);
        let mut steadiness = Steadiness::Unknown;
        for ((map, url), reply) in self.urls.iter().zip(replies) {
            let unreadable = |why| MapError {
                place: url.to_string(),
                why,
            };
            let download = Download::new(reply, self.client.max_reply_size).map_err(unreadable)?;
            let (file, content) = (
                url.to_string().into(),
                download.text(*map).map_err(unreadable)?,
            );
            if !download.is_delimited {
                steadiness = Steadiness::Doubtful;
            }
            if *map == Map::Shadow {
                if !download.is_delimited && ending.stops_early(&content.text, &maps.records.users)
                {
                    Err(unreadable(format!(
                        "it came without a length and lacks the user who came last before, so it may be \
                         cut short. If their line was removed, run `sync --force` once. {SEND_A_LENGTH}"
                    )))?;
                }
                ending = ShadowEnding::of(&content.text);
            }
            let source = MapText { file, content };
            maps.add(*map, &source)?;
            last_member::check(*map, &source.file, &source.content.text, cx)?;
        }
        // A reply that may be cut short has the version of the whole.
        maps.records.cursor = cursor.filter(|_| steadiness != Steadiness::Doubtful);
        Ok(Reading {
            bookmark: ending.bookmark(),
            ..Reading::new(maps.records, steadiness)
        })
    }

    fn marker(&self, cx: &Context<'_>) -> Result<Option<String>, Failure> {
        (cx.options.is_watching.then(|| self.versions(cx.shutdown))).transpose()
    }

    fn watch(&self, _: &Store) -> Option<Box<dyn Watch + '_>> {
        let ask = |shutdown: &Shutdown| self.versions(shutdown);
        Some(Box::new(Poll::new(self.poll, ask)))
    }

    fn poll(&self) -> Duration {
        self.poll
    }
}
