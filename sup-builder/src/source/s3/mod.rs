//! `type = "s3"`: nsscache's JSON maps in a bucket.
//!
//! object_store signs a URL for each, and the common client fetches it, so that TLS, retries and
//! limits are those of the other sources.

mod credentials;
mod objects;

use std::time::Duration;

use futures_util::future::try_join_all;
use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::signer::{Method, Signer};

use super::client::{Client, ClientSettings, HttpError, HttpUrl, Request};
use super::http::{MAP_SIZE, MapError, read_places};
use super::{Fetch, Kind, RawRecords};
use crate::config::{ConfigError, Section, Setting};
use crate::console::Progress;
use crate::error::Error;
use crate::lines::Map;
use credentials::{Credentials, variable};

pub(super) const KIND: Kind = Kind {
    keys: &[
        &[
            "bucket",
            "passwd_object",
            "group_object",
            "shadow_object",
            "sshkey_object",
            "password_hashes",
            "endpoint",
            "region",
            "access_key_id",
            "secret_access_key_file",
            "secret_access_key_env",
            "instance_credentials",
        ],
        ClientSettings::KEYS,
    ],
    read: |section| Ok(Box::new(S3::read(section)?)),
};

const SIGNATURE_LIFE: Duration = Duration::from_secs(900);

#[derive(Debug, thiserror::Error)]
pub enum S3Error {
    #[error("cannot get S3 credentials: {0}")]
    Signing(object_store::Error),
    #[error(
        "{place}: the server answered {status}. Check [source] region, this node's clock, and that \
         {credentials} may read the object"
    )]
    Refused {
        place: String,
        status: reqwest::StatusCode,
        credentials: String,
    },
}

struct S3 {
    bucket: String,
    objects: Vec<(Map, ObjectName)>,
    endpoint: HttpUrl,
    region: String,
    credentials: Credentials,
    password_hashes: bool,
    client: ClientSettings,
}

struct ObjectName(Path);

impl Setting for ObjectName {
    const EXPECTED: &'static str =
        "the name of an object in the bucket, such as \"nss/passwd.json\"";

    fn read(value: &toml::Value) -> Result<Self, String> {
        let path = Path::parse(Self::text(value)?)
            .ok()
            .filter(|path| !path.is_root());
        path.map(Self).ok_or_else(Self::mismatch)
    }
}

impl S3 {
    fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let is_plain = |name: &str| {
            !name.is_empty()
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        let bucket: String = section.require("bucket")?;
        let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"));
        let region: String = section.get_or("region", region.as_deref().unwrap_or("us-east-1"))?;
        if let Some((key, _)) = [("bucket", &bucket), ("region", &region)]
            .iter()
            .find(|(_, name)| !is_plain(name))
        {
            return Err(section.invalid(key, "must be a plain name of letters, digits and . _ -"));
        }
        let usual = variable("AWS_ENDPOINT_URL_S3").or_else(|| variable("AWS_ENDPOINT_URL"));
        let usual = usual.unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        if !section.has("endpoint") && HttpUrl::parse(&usual).is_none() {
            return Err(section.missing("endpoint", "a URL, since AWS_ENDPOINT_URL is none"));
        }
        let endpoint: HttpUrl = section.get_or("endpoint", usual)?;
        Ok(Self {
            objects: read_places(section, "object")?,
            credentials: Credentials::read(section)?,
            password_hashes: section.get_or("password_hashes", false)?,
            client: ClientSettings::read(section, [&endpoint], MAP_SIZE)?,
            bucket,
            endpoint,
            region,
        })
    }

    fn place(&self, object: &ObjectName) -> String {
        format!("s3://{}/{}", self.bucket, object.0)
    }

    async fn download(
        &self,
        object: &ObjectName,
        (signer, credentials): &(AmazonS3, String),
        client: &Client,
    ) -> Result<Vec<u8>, Error> {
        let signed = signer
            .signed_url(Method::GET, &object.0, SIGNATURE_LIFE)
            .await;
        let url = HttpUrl::parse(signed.map_err(S3Error::Signing)?.as_str());
        let explain = |error: HttpError| match error.status() {
            Some(status) if matches!(status.as_u16(), 301 | 400 | 401 | 403) => {
                Error::from(S3Error::Refused {
                    place: self.place(object),
                    status,
                    credentials: credentials.clone(),
                })
            }
            _ => error.into(),
        };
        let request = Request::get(url.as_ref().unwrap_or(&self.endpoint));
        client.send(&request).await.map_err(explain)
    }
}

impl Fetch for S3 {
    fn fetch(&self, progress: &Progress) -> Result<RawRecords, Error> {
        let (builder, credentials) = self.credentials.builder()?;
        let builder = (builder
            .with_bucket_name(&self.bucket)
            .with_region(&self.region))
        .with_endpoint(self.endpoint.to_string())
        .with_allow_http(true);
        let signer = (builder.build().map_err(S3Error::Signing)?, credentials);
        let client = self.client.client()?;
        progress.begin(format!("downloading maps from s3://{}", self.bucket));
        let downloads = self
            .objects
            .iter()
            .map(|(_, object)| self.download(object, &signer, &client));
        let bodies = self.client.limits.run(try_join_all(downloads))?;

        let mut records = RawRecords::default();
        for ((map, object), body) in self.objects.iter().zip(bodies) {
            let place = self.place(object);
            objects::parse(*map, &place, body, self.password_hashes, &mut records)
                .map_err(|why| MapError { place, why })?;
        }
        Ok(records)
    }
}
