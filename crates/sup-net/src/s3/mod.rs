//! An S3 service. object_store signs a URL for each request, and the common client sends it, so
//! that TLS, retries and limits are those of everything else.

mod credentials;
mod error;

use std::fmt::{self, Display};
use std::time::Duration;

use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::signer::{Method, Signer as _};
use sup_config::{ConfigError, Section, Setting};

use crate::http::{HttpError, HttpUrl};
use credentials::{Credentials, FixedKey, variable};

pub use error::S3Error;

const SIGNATURE_LIFE: Duration = Duration::from_secs(900);
pub const NOT_PLAIN: &str = "must be a plain name of letters, digits and . _ -";

pub struct Service {
    endpoint: HttpUrl,
    region: String,
    credentials: Credentials,
}

/// For one bucket.
pub struct Signer {
    store: AmazonS3,
    /// After `store`, since fields are dropped in order.
    _key: Option<FixedKey>,
    endpoint: HttpUrl,
    /// Where they came from.
    credentials: String,
}

pub struct ObjectName(Path);

impl ObjectName {
    pub fn of_url_path(path: &str) -> Option<Self> {
        Path::from_url_path(path).ok().map(Self)
    }
}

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

impl Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub fn is_plain_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    !name.is_empty() && name.bytes().all(is_plain)
}

impl Service {
    pub const KEYS: &[&str] = &[
        "endpoint",
        "region",
        "access_key_id",
        "secret_access_key_file",
        "secret_access_key_env",
        "instance_credentials",
    ];

    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"));
        let region: String = section.get_or("region", region.as_deref().unwrap_or("us-east-1"))?;
        if !is_plain_name(&region) {
            return Err(section.invalid("region", NOT_PLAIN));
        }
        let usual = variable("AWS_ENDPOINT_URL_S3")
            .or_else(|| variable("AWS_ENDPOINT_URL"))
            .or_else(|| variable("AWS_ENDPOINT"));
        let usual = usual.unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        if !section.has("endpoint") && HttpUrl::parse(&usual).is_none() {
            return Err(section.missing("endpoint", "a URL, since AWS_ENDPOINT_URL is none"));
        }
        Ok(Self {
            endpoint: section.get_or("endpoint", usual)?,
            credentials: Credentials::read(section)?,
            region,
        })
    }

    pub fn endpoint(&self) -> &HttpUrl {
        &self.endpoint
    }

    pub fn signer(&self, bucket: &str) -> Result<Signer, S3Error> {
        let ((builder, key), credentials) = self.credentials.builder()?;
        let builder = (builder.with_bucket_name(bucket).with_region(&self.region))
            .with_endpoint(self.endpoint.to_string())
            .with_allow_http(true);
        Ok(Signer {
            store: builder.build().map_err(S3Error::Signing)?,
            _key: key,
            endpoint: self.endpoint.clone(),
            credentials,
        })
    }
}

impl Signer {
    pub async fn url(&self, method: Method, object: &ObjectName) -> Result<HttpUrl, S3Error> {
        let signed = self
            .store
            .signed_url(method, &object.0, SIGNATURE_LIFE)
            .await;
        let url = HttpUrl::parse(signed.map_err(S3Error::Signing)?.as_str());
        Ok(url.unwrap_or_else(|| self.endpoint.clone()))
    }

    /// Puts a refusal in terms of S3.
    pub fn explain(&self, place: impl Display, error: HttpError) -> S3Error {
        match error.status() {
            Some(status) if matches!(status.as_u16(), 301 | 400 | 401 | 403) => S3Error::Refused {
                place: place.to_string(),
                status,
                credentials: self.credentials.clone(),
            },
            _ => error.into(),
        }
    }
}
