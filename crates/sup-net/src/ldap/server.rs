//! How to reach a directory, for reading or for writing.

use std::fmt;
use std::sync::Arc;

use rustls::ClientConfig;
use sup_config::{ConfigError, Lazy, QuotaKeys, Revealed, Secret, SecretKeys, Size};
use sup_io::quota::Quota;
use sup_io::size::ByteSize;
use url::Url;

use crate::error::NetError;
use crate::time_limits::{TimeLimitKeys, TimeLimits};
use crate::tls::{Tls, TlsKeys};

sup_config::keys! {
    /// LDAP server keys
    pub struct ServerKeys {
        /// The server, as `ldap://`, `ldaps://` or `ldapi://`. SUP tries a list in turn. A read
        /// starts over on each server, and `[target.ldap]` writes to the first that answers.
        /// Default: required
        uri: Lazy<Vec<Uri>>,
        /// The DN for a simple bind.
        /// Default: an anonymous bind
        bind_dn: Lazy<String>,
        /// The password of `bind_dn`. SUP does not retry a rejected password.
        bind_password: SecretKeys as secret,
        /// Upgrades an `ldap://` connection to TLS, or fails. Without it, the password crosses
        /// `ldap://` in the clear.
        start_tls: bool = false,
        tls: TlsKeys as group,
        /// How many entries SUP asks for at a time. 0 turns paging off.
        page_size: Lazy<u32> = 500,
        /// The largest entry that SUP accepts. See [limits](limits.md).
        max_reply_size: Size = "128MiB",
        quota: QuotaKeys as group,
        limits: TimeLimitKeys as group,
    }
}

pub struct Server {
    pub uris: Vec<Uri>,
    pub bind: Option<Bind>,
    pub start_tls: bool,
    tls: Tls,
    pub page_size: i32,
    pub limits: TimeLimits,
    /// Of one entry.
    pub max_reply_size: ByteSize,
    pub quota: Quota,
}

pub struct Bind {
    pub dn: String,
    pub password: Secret,
}

/// What is read from disk before any server is asked.
pub struct Credentials {
    pub(super) password: Option<Revealed>,
    pub(super) tls: Option<Arc<ClientConfig>>,
}

impl Server {
    pub fn new(keys: &ServerKeys) -> Result<Self, ConfigError> {
        let uris = keys.uri.get()?;
        if uris.is_empty() {
            return Err(keys.uri.invalid(format!("must be {URI}")));
        }
        let page_size = i32::try_from(keys.page_size.get()?)
            .map_err(|_| keys.page_size.invalid("must be at most 2147483647"))?;
        let server = Self {
            uris,
            bind: Bind::new(keys)?,
            start_tls: keys.start_tls,
            tls: Tls::new(&keys.tls)?,
            page_size,
            limits: TimeLimits::new(&keys.limits),
            max_reply_size: keys.max_reply_size.0,
            quota: keys.quota.get()?,
        };
        let client = &keys.tls.client_cert_file;
        let needless = (keys.tls.trust_key()).or_else(|| client.is_set().then(|| client.key()));
        if let Some(key) = needless.filter(|_| !server.uses_tls()) {
            let why =
                "is set, but nothing would be encrypted. Use ldaps://, or set start_tls = true";
            return Err(key.invalid(why));
        }
        Ok(server)
    }

    fn uses_tls(&self) -> bool {
        self.start_tls || self.uris.iter().any(|uri| uri.0.scheme() == "ldaps")
    }

    pub fn credentials(&self) -> Result<Credentials, NetError> {
        let password = self.bind.as_ref().map(|bind| bind.password.reveal());
        let tls = self.uses_tls().then(|| self.tls.client_config());
        Ok(Credentials {
            password: password.transpose()?,
            tls: tls.transpose()?.map(Arc::new),
        })
    }
}

impl Bind {
    fn new(keys: &ServerKeys) -> Result<Option<Self>, ConfigError> {
        let dn = keys.bind_dn.optional()?.filter(|dn| !dn.is_empty());
        match (dn, keys.bind_password.optional()?) {
            (None, None) => Ok(None),
            (Some(dn), Some(password)) => Ok(Some(Self { dn, password })),
            (None, Some(_)) => Err(keys.bind_dn.missing("the DN that the password is for")),
            (Some(_), None) => Err(keys
                .bind_password
                .missing("the file that holds the password of bind_dn, or set bind_password_env")),
        }
    }
}

/// A server's address, with no password in it.
pub struct Uri(pub Url);

const URI: &str =
    "a server such as \"ldaps://ldap.example.org\", with no user or path, or a list of them";

sup_config::from_text!(Uri, URI, |text| {
    let url = Url::parse(text).ok()?;
    let is_plain = matches!(url.scheme(), "ldap" | "ldaps" | "ldapi")
        && url.host_str().is_some_and(|host| !host.is_empty())
        && (url.username(), url.password(), url.query()) == ("", None, None)
        && matches!(url.path(), "" | "/");
    is_plain.then_some(Self(url))
});

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
