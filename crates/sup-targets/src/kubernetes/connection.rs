//! Where the API server is, and how to be known to it: by the settings, or else as a pod.

use std::path::Path;
use std::{env, io};

use sup_config::{ConfigError, Key, Secret, Section};
use sup_io::size::ByteSize;
use sup_io::text;
use sup_net::http::{ClientSettings, Credential, HttpUrl};

const POD_FILES: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const MOST_REPLY_BYTES: ByteSize = ByteSize::mebibytes(16);

pub struct Connection {
    url: Option<HttpUrl>,
    url_key: Key,
    token: Option<Secret>,
    pub client: ClientSettings,
}

impl Connection {
    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let url: Option<HttpUrl> = section.get("url")?;
        let client = match &url {
            Some(url) if !url.is_https() && !url.is_loopback() => {
                return Err(section.invalid("url", "would send the token in clear. Use https://"));
            }
            Some(url) => ClientSettings::read(section, [url], MOST_REPLY_BYTES)?,
            None => {
                // Only its scheme matters here.
                let some_url = HttpUrl::parse("https://kubernetes.default.svc");
                let ca_file = format!("{POD_FILES}/ca.crt");
                section.with_default_path("ca_file", &ca_file, |section| {
                    ClientSettings::read(section, &some_url, MOST_REPLY_BYTES)
                })?
            }
        };
        Ok(Self {
            url,
            url_key: section.key("url"),
            token: Secret::read(section, "token")?,
            client,
        })
    }

    pub fn url(&self) -> Result<HttpUrl, ConfigError> {
        let why = "is not set, and this is no pod. Set it to the API server's address";
        (self.url.clone().or_else(url_in_pod)).ok_or_else(|| self.url_key.invalid(why))
    }

    /// Read for each run, since a pod's is replaced every hour. It goes to no configured `url`.
    pub fn token(&self) -> Result<Option<Credential>, ConfigError> {
        if self.token.is_some() || self.url.is_some() {
            return self.token.as_ref().map(Credential::token).transpose();
        }
        let token = pod_file("token").map_err(|cause| {
            self.url_key.invalid(format!(
                "is not set, and {POD_FILES}/token cannot be read: {cause}. \
                 Set the pod's automountServiceAccountToken"
            ))
        })?;
        let origin = "the token of the pod's service account";
        Ok(Some(Credential::new(token.trim(), origin)))
    }
}

pub fn pod_file(name: &str) -> io::Result<String> {
    text::read(&Path::new(POD_FILES).join(name))
}

fn url_in_pod() -> Option<HttpUrl> {
    let host = env::var("KUBERNETES_SERVICE_HOST").ok()?;
    let port = env::var("KUBERNETES_SERVICE_PORT").ok()?;
    HttpUrl::parse(&match host.contains(':') {
        true => format!("https://[{host}]:{port}"),
        false => format!("https://{host}:{port}"),
    })
}
