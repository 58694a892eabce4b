//! How to reach a directory, for reading or for writing.

use std::fmt;
use std::sync::Arc;

use rustls::ClientConfig;
use sup_config::{ConfigError, Revealed, Secret, Section, Setting};
use sup_io::quota::Quota;
use sup_io::size::ByteSize;
use toml::Value;
use url::Url;

use crate::error::NetError;
use crate::time_limits::TimeLimits;
use crate::tls::Tls;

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
    pub const KEYS: &[&str] = &[
        "uri",
        "bind_dn",
        "bind_password_file",
        "bind_password_env",
        "start_tls",
        "ca_file",
        "client_cert_file",
        "client_key_file",
        "page_size",
        "max_reply_size",
        "max_records",
        "timeout",
        "deadline",
    ];

    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let uris: Vec<Uri> = section.require("uri")?;
        if uris.is_empty() {
            return Err(section.invalid("uri", Uri::mismatch()));
        }
        let page_size: u32 = section.get_or("page_size", 500)?;
        let page_size = i32::try_from(page_size)
            .map_err(|_| section.invalid("page_size", "must be at most 2147483647"))?;
        let server = Self {
            uris,
            bind: Bind::read(section)?,
            start_tls: section.get_or("start_tls", false)?,
            tls: Tls::read(section)?,
            page_size,
            limits: TimeLimits::read(section)?,
            max_reply_size: section.get_or("max_reply_size", "128MiB")?,
            quota: sup_config::quota(section)?,
        };
        for key in ["ca_file", "client_cert_file"] {
            if !server.uses_tls() && section.path(key)?.is_some() {
                let why =
                    "is set, but nothing would be encrypted. Use ldaps://, or set start_tls = true";
                return Err(section.invalid(key, why));
            }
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
    fn read(section: &Section<'_>) -> Result<Option<Self>, ConfigError> {
        let dn = section
            .get::<String>("bind_dn")?
            .filter(|dn| !dn.is_empty());
        match (dn, Secret::read(section, "bind_password")?) {
            (None, None) => Ok(None),
            (Some(dn), Some(password)) => Ok(Some(Self { dn, password })),
            (None, Some(_)) => Err(section.missing("bind_dn", "the DN that the password is for")),
            (Some(_), None) => Err(section.missing(
                "bind_password_file",
                "the file that holds the password of bind_dn, or set bind_password_env",
            )),
        }
    }
}

/// A server's address, with no password in it.
pub struct Uri(pub Url);

impl Setting for Uri {
    const EXPECTED: &'static str =
        "a server such as \"ldaps://ldap.example.org\", with no user or path, or a list of them";

    fn read(value: &Value) -> Result<Self, String> {
        let url = Url::parse(Self::text(value)?).map_err(|_| Self::mismatch())?;
        let is_plain = matches!(url.scheme(), "ldap" | "ldaps" | "ldapi")
            && url.host_str().is_some_and(|host| !host.is_empty())
            && (url.username(), url.password(), url.query()) == ("", None, None)
            && matches!(url.path(), "" | "/");
        is_plain.then_some(Self(url)).ok_or_else(Self::mismatch)
    }
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
