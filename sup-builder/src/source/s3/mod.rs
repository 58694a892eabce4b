//! `type = "s3"`: nsscache's JSON maps in a bucket.

mod objects;

use futures_util::future::try_join_all;
use reqwest::Method;

use super::http::{MAP_SIZE, MapError, read_places};
use super::maps::Gathering;
use super::{Fetch, Kind, RawRecords, Source};
use crate::config::{ConfigError, Section};
use crate::console::Progress;
use crate::error::Error;
use crate::lines::Map;
use crate::quota::Quota;
use crate::remote::http::{ClientSettings, Request};
use crate::remote::s3::{NOT_PLAIN, ObjectName, Service, is_plain_name};

pub(super) const KIND: Kind = Kind {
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
    read: |section| Ok(Source::Records(Box::new(S3::read(section)?))),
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
            quota: Quota::read(section)?,
            bucket,
            service,
        })
    }

    fn place(&self, object: &ObjectName) -> String {
        format!("s3://{}/{object}", self.bucket)
    }
}

impl Fetch for S3 {
    fn fetch(&self, progress: &Progress) -> Result<RawRecords, Error> {
        let signer = self.service.signer(&self.bucket)?;
        let client = self.client.client()?;
        progress.begin(format!("downloading maps from s3://{}", self.bucket));
        let downloads = self.objects.iter().map(async |(_, object)| {
            let url = signer.url(Method::GET, object).await?;
            let body = client.send(&Request::get(&url)).await;
            body.map_err(|error| signer.explain(self.place(object), error))
        });
        let bodies = self.client.limits.run(try_join_all(downloads))?;

        let mut maps = Gathering::new(self.password_hashes, self.quota);
        for ((map, object), body) in self.objects.iter().zip(bodies) {
            let place = self.place(object);
            objects::parse(*map, &place, body, self.client.max_reply_size, &mut maps)
                .map_err(|why| MapError { place, why })?;
        }
        Ok(maps.records)
    }
}
