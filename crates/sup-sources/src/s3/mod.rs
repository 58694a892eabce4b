//! `type = "s3"`: nsscache's JSON maps in a bucket.

mod objects;

use std::time::Duration;

use futures_util::future::try_join_all;
use reqwest::Method;
use sup_config::{ConfigError, Keys as _, Lazy, PollKeys, QuotaKeys};
use sup_engine::{Context, Poll, Progress, Shutdown, Source, SourceKind, Watch};
use sup_io::failure::Failure;
use sup_io::quota::Quota;
use sup_model::map_format::Map;
use sup_model::records::RawRecords;
use sup_net::http::{ClientKeys, ClientSettings, Request};
use sup_net::runtime::OnShutdown;
use sup_net::s3::{NOT_PLAIN, ObjectName, Service, ServiceKeys, is_plain_name};
use sup_policy::accounts::SourceDefaults;
use sup_store::Store;

use crate::maps::{MapError, MapReader};
use crate::served_maps::{self, Asker, MAP_SIZE, POLL, named};

pub const KIND: SourceKind = SourceKind {
    name: "s3",
    defaults: SourceDefaults::NONE,
    keys: S3Keys::DESCRIPTION,
    read: |section| Ok(Box::new(S3::new(section.read()?)?)),
};

sup_config::keys! {
    /// Downloads [nsscache's JSON maps](../guides/map-files.md#s3) from a bucket. Every map that is
    /// named must arrive whole.
    struct S3Keys {
        /// The name of the bucket.
        /// Default: required
        bucket: Lazy<String>,
        /// The passwd map.
        /// Default: required
        passwd_object: Lazy<ObjectName>,
        /// The group map.
        group_object: Option<ObjectName>,
        /// The shadow map.
        shadow_object: Option<ObjectName>,
        /// The map of SSH keys.
        sshkey_object: Option<ObjectName>,
        /// Reads [password hashes](../guides/passwords.md#password-hashes) and their ageing from the shadow map.
        password_hashes: bool = false,
        service: ServiceKeys as shared,
        client: ClientKeys as shared,
        polling: PollKeys as shared,
        quota: QuotaKeys as group,
    }
}

struct S3 {
    bucket: String,
    objects: Vec<(Map, ObjectName)>,
    service: Service,
    password_hashes: bool,
    client: ClientSettings,
    quota: Quota,
    poll: Duration,
    asker: Asker,
}

impl S3 {
    fn new(keys: S3Keys) -> Result<Self, ConfigError> {
        let bucket = keys.bucket.get()?;
        if !is_plain_name(&bucket) {
            return Err(keys.bucket.invalid(NOT_PLAIN));
        }
        let service = Service::new(&keys.service)?;
        Ok(Self {
            objects: named([
                (Map::Passwd, Some(keys.passwd_object.get()?)),
                (Map::Group, keys.group_object),
                (Map::Shadow, keys.shadow_object),
                (Map::Sshkey, keys.sshkey_object),
            ]),
            password_hashes: keys.password_hashes,
            client: service.client_settings(keys.client, &[], MAP_SIZE)?,
            quota: keys.quota.get()?,
            poll: keys.polling.or(POLL)?,
            asker: Asker::default(),
            bucket,
            service,
        })
    }

    fn versions(&self, shutdown: &Shutdown) -> Result<String, Failure> {
        (self.client).run(OnShutdown::Cancel(shutdown.token()), async |client| {
            let signer = self.service.signer(&client, &self.bucket).await?;
            let mut versions = Vec::new();
            for (_, object) in &self.objects {
                let head = signer.url(Method::HEAD, object).await?;
                let get = signer.url(Method::GET, object).await?;
                let request = |method| {
                    let url = if method == Method::HEAD { &head } else { &get };
                    Request::new(method, url)
                };
                let version = self.asker.ask(&client, request).await;
                let explain = |error| signer.explain(&Method::GET, self.place(object), error);
                versions.push(version.map_err(explain)?);
            }
            Ok(versions.join("\n"))
        })
    }

    fn place(&self, object: &ObjectName) -> String {
        format!("s3://{}/{object}", self.bucket)
    }
}

impl Source for S3 {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        let progress = &Progress::start();
        progress.begin(format!("downloading maps from s3://{}", self.bucket));
        let on_shutdown = OnShutdown::Cancel(cx.shutdown.token());
        let replies = self.client.run(on_shutdown, async |client| {
            let signer = self.service.signer(&client, &self.bucket).await?;
            let downloads = self.objects.iter().map(async |(_, object)| {
                let url = signer.url(Method::GET, object).await?;
                let reply = client.download(&Request::get(&url)).await;
                reply.map_err(|error| {
                    Failure::from(signer.explain(&Method::GET, self.place(object), error))
                })
            });
            try_join_all(downloads).await
        })?;

        let mut maps = MapReader::new(self.password_hashes, self.quota);
        maps.records.cursor = served_maps::cursor(cx, &replies);
        for ((map, object), reply) in self.objects.iter().zip(replies) {
            let (place, body) = (self.place(object), reply.body);
            objects::parse(*map, &place, body, self.client.max_reply_size, &mut maps)
                .map_err(|why| MapError { place, why })?;
        }
        Ok(maps.records)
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
