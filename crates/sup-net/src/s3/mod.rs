//! An S3 service. object_store signs a URL for each request, and the common client sends it, so
//! that TLS, retries and limits are those of everything else.

mod credentials;
mod error;

use std::fmt::{self, Display};
use std::time::Duration;

use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::signer::{Method, Signer as _};
use sup_config::{ConfigError, Lazy};

use crate::http::{HttpError, HttpUrl};
use credentials::{CredentialKeys, Credentials, FixedKey, variable};

pub use error::S3Error;

const SIGNATURE_LIFE: Duration = Duration::from_secs(900);
pub const NOT_PLAIN: &str = "must be a plain name of letters, digits and . _ -";

sup_config::keys! {
    /// S3 keys
    pub struct ServiceKeys {
        /// The address of the S3 service. SUP addresses a bucket by path.
        /// Default: `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL`, `AWS_ENDPOINT`, or Amazon's
        endpoint: Lazy<HttpUrl>,
        /// The bucket's region.
        /// Default: `AWS_REGION`, `AWS_DEFAULT_REGION`, or `"us-east-1"`
        region: Lazy<String>,
        credentials: CredentialKeys as group,
    }
}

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

sup_config::from_text!(
    ObjectName,
    "the name of an object in the bucket, such as \"nss/passwd.json\"",
    |text| Path::parse(text).ok().filter(|it| !it.is_root()).map(Self)
);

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
    pub fn new(keys: &ServiceKeys) -> Result<Self, ConfigError> {
        let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"));
        let region = keys.region.or(region.as_deref().unwrap_or("us-east-1"))?;
        if !is_plain_name(&region) {
            return Err(keys.region.invalid(NOT_PLAIN));
        }
        let usual = variable("AWS_ENDPOINT_URL_S3")
            .or_else(|| variable("AWS_ENDPOINT_URL"))
            .or_else(|| variable("AWS_ENDPOINT"));
        let usual = usual.unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        if !keys.endpoint.is_set() && HttpUrl::parse(&usual).is_none() {
            return Err(keys
                .endpoint
                .missing("a URL, since AWS_ENDPOINT_URL is none"));
        }
        Ok(Self {
            endpoint: keys.endpoint.or(usual)?,
            credentials: Credentials::new(&keys.credentials)?,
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
