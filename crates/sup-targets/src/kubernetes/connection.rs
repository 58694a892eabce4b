//! Where the API server is, and how to be known to it: by the settings, or else as a pod.

use std::path::Path;
use std::{env, io};

use sup_config::{ConfigError, Key, Lazy, Secret, SecretKeys};
use sup_io::size::ByteSize;
use sup_io::text;
use sup_net::http::{ClientKeys, ClientSettings, Credential, HttpUrl};

const POD_FILES: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
const MOST_REPLY_BYTES: ByteSize = ByteSize::mebibytes(16);

sup_config::keys! {
    pub struct ConnectionKeys {
        /// The API server. Without it, `ca_file` defaults to the pod's CA. With it, SUP uses
        /// neither the pod's CA nor the pod's token.
        /// If `https_proxy` is set, put the API server in `no_proxy`.
        /// Default: the pod's cluster
        url: Lazy<HttpUrl>,
        /// A bearer token for the API server. SUP reads it at each sync.
        /// Default: the pod's token
        token: SecretKeys as secret,
        client: ClientKeys as shared,
    }
}

pub struct Connection {
    url: Option<HttpUrl>,
    url_key: Key,
    token: Option<Secret>,
    pub client: ClientSettings,
}

impl Connection {
    pub fn new(keys: ConnectionKeys) -> Result<Self, ConfigError> {
        let url = keys.url.optional()?;
        let client = match &url {
            Some(url) if !url.is_https() && !url.is_loopback() => {
                return Err(keys
                    .url
                    .invalid("would send the token in clear. Use https://"));
            }
            Some(url) => ClientSettings::new(keys.client, [url], MOST_REPLY_BYTES)?,
            None => {
                // Only its scheme matters here.
                let some_url = HttpUrl::parse("https://kubernetes.default.svc");
                let client = keys
                    .client
                    .with_default_ca_file(&format!("{POD_FILES}/ca.crt"));
                ClientSettings::new(client, &some_url, MOST_REPLY_BYTES)?
            }
        };
        Ok(Self {
            url,
            url_key: keys.url.key(),
            token: keys.token.optional()?,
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
