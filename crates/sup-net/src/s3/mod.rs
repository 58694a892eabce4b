//! An S3 service. object_store signs a URL for each request, and the common client sends it, so
//! that TLS, retries and limits are those of everything else.

mod access_key;
mod addressing;
mod credentials;
mod environment;
mod error;
mod issuer;
mod listing;

use std::fmt::{self, Display};
use std::time::Duration;

use object_store::aws::AmazonS3;
use object_store::path::Path;
use object_store::signer::{Method, Signer as _};
use sup_config::{ConfigError, Lazy};
use sup_io::size::ByteSize;
use sup_io::text::is_made_of;

use crate::http::{Client, ClientKeys, ClientSettings, HttpError, HttpUrl};
use access_key::AccessKey;
use addressing::{Addressing, Style};
use credentials::{CredentialKeys, Credentials};
use environment::{Environment, amazons};

pub use error::S3Error;

const SIGNATURE_LIFE: Duration = Duration::from_secs(900);
pub const NOT_PLAIN: &str = "must be a plain name of letters, digits and . _ -";

sup_config::keys! {
    /// S3 keys
    pub struct ServiceKeys {
        /// The address of the S3 service, without the bucket.
        /// Default: `AWS_ENDPOINT_URL_S3`, `AWS_ENDPOINT_URL`, `AWS_ENDPOINT`, or Amazon's
        endpoint: Lazy<HttpUrl>,
        /// `"path"` asks for `https://HOST/BUCKET/…`, and `"virtual"` for `https://BUCKET.HOST/…`.
        /// Default: `"virtual"` for CoreWeave's `cwobject.com` and `cwlota.com`, else `"path"`
        addressing_style: Lazy<Style>,
        /// The bucket's region.
        /// Default: `AWS_REGION`, `AWS_DEFAULT_REGION`, or `"us-east-1"`
        region: Lazy<String>,
        credentials: CredentialKeys as group,
    }
}

pub struct Service {
    addressing: Addressing,
    region: String,
    credentials: Credentials,
}

/// For one bucket.
pub struct Signer {
    store: AmazonS3,
    /// After `store`, since fields are dropped in order.
    key: AccessKey,
    bucket_url: HttpUrl,
}

pub struct ObjectName(Path);

impl ObjectName {
    pub fn of_url_path(path: &str) -> Option<Self> {
        Path::from_url_path(path).ok().map(Self)
    }

    /// Within this one, as a folder.
    pub fn child(&self, name: &str) -> Self {
        Self(self.0.clone().join(name))
    }

    pub fn with_suffix(&self, suffix: &str) -> Self {
        let name = format!("{self}{suffix}");
        Self(Path::parse(&name).unwrap_or_else(|_| name.into()))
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
    is_made_of(name, "._-")
}

impl Service {
    pub fn new(keys: &ServiceKeys) -> Result<Self, ConfigError> {
        let env = Environment::OF_PROCESS;
        let region = env.first(&["AWS_REGION", "AWS_DEFAULT_REGION"]);
        let region = (keys.region).or(region.map_or("us-east-1".into(), |(_, it)| it))?;
        if !is_plain_name(&region) {
            return Err(keys.region.invalid(NOT_PLAIN));
        }
        let named = env.endpoint(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]);
        if let Some((name, text)) = &named
            && !keys.endpoint.is_set()
            && HttpUrl::parse(text).is_none()
        {
            return Err((keys.endpoint).missing(&format!("a URL, since {name} is none")));
        }
        let usual = named.map_or_else(|| amazons("s3", &region), |(_, it)| it);
        Ok(Self {
            addressing: Addressing::new(keys.endpoint.or(usual)?, &keys.addressing_style)?,
            credentials: Credentials::new(&keys.credentials, &region)?,
            region,
        })
    }

    /// For a client that asks this service, whatever issues its key, and `others`.
    pub fn client_settings(
        &self,
        mut keys: ClientKeys,
        others: &[&HttpUrl],
        default_reply_size: ByteSize,
    ) -> Result<ClientSettings, ConfigError> {
        let own = self.credentials.issuer().into_iter();
        let mut urls = (own.chain([&self.addressing.endpoint])).chain(others.iter().copied());
        let uses_tls = urls.any(HttpUrl::is_https)
            || keys.says_whom_to_trust() && self.credentials.may_have_issuer();
        let bundle = Environment::OF_PROCESS.get("AWS_CA_BUNDLE");
        let bundle = bundle.filter(|_| uses_tls && others.is_empty());
        if let Some(path) = bundle.and_then(|it| std::path::absolute(it).ok()) {
            keys = keys.with_default_ca_file(&path.to_string_lossy());
        }
        ClientSettings::with_or_without_tls(keys, uses_tls, default_reply_size)
    }

    pub async fn signer(&self, client: &Client, bucket: &str) -> Result<Signer, S3Error> {
        let bucket_url = self.addressing.bucket_url(bucket)?;
        let key = self.credentials.key(client).await?;
        // In this style, object_store adds no bucket to the endpoint.
        let builder = (key.builder().with_virtual_hosted_style_request(true))
            .with_endpoint(bucket_url.to_string().trim_end_matches('/'))
            .with_bucket_name(bucket)
            .with_region(&self.region)
            .with_allow_http(true);
        Ok(Signer {
            store: builder.build().map_err(S3Error::Signing)?,
            key,
            bucket_url,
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
        Ok(url.unwrap_or_else(|| self.bucket_url.clone()))
    }

    /// Puts a refusal in terms of S3.
    pub fn explain(&self, method: &Method, place: impl Display, error: HttpError) -> S3Error {
        S3Error::of_request(error, method, place.to_string(), &self.key.origin)
    }
}
