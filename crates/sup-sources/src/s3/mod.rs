//! `type = "s3"`: nsscache's JSON maps in a bucket.

mod objects;

use futures_util::future::try_join_all;
use reqwest::Method;
use sup_config::{ConfigError, Section};
use sup_engine::{Context, Progress, Source, SourceKind};
use sup_io::failure::Failure;
use sup_io::quota::Quota;
use sup_model::map_format::Map;
use sup_model::records::RawRecords;
use sup_net::http::{ClientSettings, Request};
use sup_net::runtime::OnShutdown;
use sup_net::s3::{NOT_PLAIN, ObjectName, Service, is_plain_name};
use sup_policy::accounts::SourceDefaults;

use crate::http::{MAP_SIZE, read_places};
use crate::maps::{MapError, MapReader};

pub const KIND: SourceKind = SourceKind {
    name: "s3",
    defaults: SourceDefaults::NONE,
    keys: &[
        &[
            "bucket",
            "passwd_object",
            "group_object",
            "shadow_object",
            "sshkey_object",
            "password_hashes",
        ],
        Service::KEYS,
        ClientSettings::KEYS,
        Quota::KEYS,
    ],
    read: |section| Ok(Box::new(S3::read(section)?)),
};

struct S3 {
    bucket: String,
    objects: Vec<(Map, ObjectName)>,
    service: Service,
    password_hashes: bool,
    client: ClientSettings,
    quota: Quota,
}

impl S3 {
    fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let bucket: String = section.require("bucket")?;
        if !is_plain_name(&bucket) {
            return Err(section.invalid("bucket", NOT_PLAIN));
        }
        let service = Service::read(section)?;
        Ok(Self {
            objects: read_places(section, "object")?,
            password_hashes: section.get_or("password_hashes", false)?,
            client: ClientSettings::read(section, [service.endpoint()], MAP_SIZE)?,
            quota: sup_config::quota(section)?,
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
            let signer = self.service.signer(&self.bucket)?;
            let downloads = self.objects.iter().map(async |(_, object)| {
                let url = signer.url(Method::GET, object).await?;
                let body = client.send(&Request::get(&url)).await;
                body.map_err(|error| Failure::from(signer.explain(self.place(object), error)))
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
