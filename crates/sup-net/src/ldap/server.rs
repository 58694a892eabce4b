//! How to reach a directory, for reading or for writing.

use std::sync::Arc;

use rustls::ClientConfig;
use sup_config::{ConfigError, Lazy, QuotaKeys, Revealed, Secret, SecretKeys, Size};
use sup_io::quota::Quota;
use sup_io::size::ByteSize;

use super::uri::{self, DnsName, Location};
use crate::error::NetError;
use crate::kerberos::{Kerberos, KerberosKeys};
use crate::time_limits::{TimeLimitKeys, TimeLimits};
use crate::tls::{Tls, TlsKeys};

sup_config::keys! {
    /// LDAP server keys
    pub struct ServerKeys {
        /// The server, as `ldap://`, `ldaps://` or `ldapi://`, or those that
        /// [DNS lists](../guides/kerberos.md#servers-from-dns) for a domain, as `ldap+srv://` or
        /// `ldaps+srv://`. SUP tries a list in turn. A read
        /// starts over on each server, and `[target.ldap]` writes to the first that answers.
        /// Default: required
        uri: Lazy<Vec<Location>>,
        /// Further domains in which a server from DNS may lie.
        /// Default: only the domain that `uri` names
        server_domains: Lazy<Vec<DnsName>>,
        /// The DN for a simple bind.
        /// Default: an anonymous bind
        bind_dn: Lazy<String>,
        /// The password of `bind_dn`. SUP does not retry a rejected password.
        bind_password: SecretKeys as secret,
        kerberos: KerberosKeys as group,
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
    pub(super) locations: Vec<Location>,
    pub(super) server_domains: Vec<DnsName>,
    pub bind: Option<Bind>,
    pub(super) kerberos: Option<Kerberos>,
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
        let locations = keys.uri.get()?;
        if locations.is_empty() {
            return Err(keys.uri.invalid(format!("must be {}", uri::EXPECTED)));
        }
        let page_size = i32::try_from(keys.page_size.get()?)
            .map_err(|_| keys.page_size.invalid("must be at most 2147483647"))?;
        let server = Self {
            locations,
            server_domains: keys.server_domains.optional()?.unwrap_or_default(),
            bind: Bind::new(keys)?,
            kerberos: Kerberos::new(&keys.kerberos)?,
            start_tls: keys.start_tls,
            tls: Tls::new(&keys.tls)?,
            page_size,
            limits: TimeLimits::new(&keys.limits),
            max_reply_size: keys.max_reply_size.0,
            quota: keys.quota.get()?,
        };
        server.check_kerberos()?;
        let client = &keys.tls.client_cert_file;
        let needless = (keys.tls.trust_key()).or_else(|| client.is_set().then(|| client.key()));
        if let Some(key) = needless.filter(|_| !server.uses_tls()) {
            let why =
                "is set, but nothing would be encrypted. Use ldaps://, or set start_tls = true";
            return Err(key.invalid(why));
        }
        Ok(server)
    }

    fn check_kerberos(&self) -> Result<(), ConfigError> {
        let is_encrypted =
            |it: &Location| it.scheme() == "ldaps" || it.scheme() == "ldap" && self.start_tls;
        match &self.kerberos {
            Some(Kerberos { key, .. }) if self.bind.is_some() => {
                Err(key.invalid("and `bind_dn` are both set; keep one"))
            }
            Some(Kerberos { key, .. }) if !self.locations.iter().all(is_encrypted) => Err(key
                .invalid(
                    "needs TLS with every server, since Kerberos protects only the bind. \
                 Use ldaps://, or ldap:// with start_tls = true",
                )),
            _ => Ok(()),
        }
    }

    fn uses_tls(&self) -> bool {
        self.start_tls || self.locations.iter().any(|it| it.scheme() == "ldaps")
    }

    pub fn credentials(&self) -> Result<Credentials, NetError> {
        self.kerberos
            .as_ref()
            .map_or(Ok(()), Kerberos::check_host)?;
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
