//! `type = "s3"`: nsscache's JSON maps in a bucket.

mod objects;

use futures_util::future::try_join_all;
use reqwest::Method;
use sup_config::{ConfigError, Keys as _, Lazy, QuotaKeys};
use sup_engine::{Context, Progress, Source, SourceKind};
use sup_io::failure::Failure;
use sup_io::quota::Quota;
use sup_model::map_format::Map;
use sup_model::records::RawRecords;
use sup_net::http::{ClientKeys, ClientSettings, Request};
use sup_net::runtime::OnShutdown;
use sup_net::s3::{NOT_PLAIN, ObjectName, Service, ServiceKeys, is_plain_name};
use sup_policy::accounts::SourceDefaults;

use crate::http::{MAP_SIZE, named};
use crate::maps::{MapError, MapReader};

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
        /// Reads [password hashes](../guides/password-hashes.md) and their ageing from the shadow map.
        password_hashes: bool = false,
        service: ServiceKeys as shared,
        client: ClientKeys as shared,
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
            bucket,
            service,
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
        let bodies = self.client.run(on_shutdown, async |client| {
            let signer = self.service.signer(&client, &self.bucket).await?;
            let downloads = self.objects.iter().map(async |(_, object)| {
                let url = signer.url(Method::GET, object).await?;
                let body = client.send(&Request::get(&url)).await;
                body.map_err(|error| {
                    Failure::from(signer.explain(&Method::GET, self.place(object), error))
                })
            });
            try_join_all(downloads).await
        })?;

        let mut maps = MapReader::new(self.password_hashes, self.quota);
        for ((map, object), body) in self.objects.iter().zip(bodies) {
            let place = self.place(object);
            objects::parse(*map, &place, body, self.client.max_reply_size, &mut maps)
                .map_err(|why| MapError { place, why })?;
        }
        Ok(maps.records)
    }
}
