//! Where a server is.

use std::fmt;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};

use url::Url;

/// One server's address, with no password in it.
#[derive(Clone)]
pub struct Uri {
    pub(super) url: Url,
    /// Where it last answered.
    address: Arc<Mutex<Option<SocketAddr>>>,
    is_dns_down: bool,
}

/// An item of the key `uri`.
pub enum Location {
    Named(Uri),
    InDns(Service),
}

/// A name whose SRV records list servers.
pub struct Service {
    pub scheme: &'static str,
    /// A domain, a part of one such as `paris._sites.example.org`, or the records' whole name.
    pub name: String,
}

pub struct DnsName(pub String);

pub const EXPECTED: &str = "a server such as \"ldaps://ldap.example.org\" or a domain such as \
    \"ldaps+srv://example.org\", with no user or path, or a list of them";

sup_config::from_text!(Location, EXPECTED, |text| {
    let url = Url::parse(text).ok()?;
    let host = url.host_str().filter(|host| !host.is_empty())?;
    let is_plain = (url.username(), url.password(), url.query()) == ("", None, None)
        && matches!(url.path(), "" | "/");
    let scheme = match url.scheme() {
        _ if !is_plain => return None,
        "ldap" | "ldaps" | "ldapi" => return Some(Self::Named(Uri::new(url))),
        "ldap+srv" if url.port().is_none() => "ldap",
        "ldaps+srv" if url.port().is_none() => "ldaps",
        _ => return None,
    };
    let DnsName(name) = DnsName::parse(host)?;
    let has_domain = name
        .rsplit('.')
        .next()
        .is_some_and(|it| !it.starts_with('_'));
    has_domain.then_some(Self::InDns(Service { scheme, name }))
});

sup_config::from_text!(
    DnsName,
    "a domain such as \"example.org\", or a list of them",
    DnsName::parse
);

impl DnsName {
    pub fn parse(text: &str) -> Option<Self> {
        let name = text.strip_suffix('.').unwrap_or(text);
        let fits = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
        let is_label = |it: &str| (1..64).contains(&it.len()) && it.chars().all(fits);
        name.split('.')
            .all(is_label)
            .then(|| Self(name.to_lowercase()))
    }
}

impl Location {
    pub fn scheme(&self) -> &str {
        match self {
            Self::Named(uri) => uri.url.scheme(),
            Self::InDns(service) => service.scheme,
        }
    }
}

impl Uri {
    pub(super) fn new(url: Url) -> Self {
        Self {
            url,
            address: Arc::default(),
            is_dns_down: false,
        }
    }

    pub(super) fn without_dns(&self, is_dns_down: bool) -> Self {
        Self {
            is_dns_down,
            ..self.clone()
        }
    }

    /// In place of its name, while DNS is down.
    pub(super) fn known_address(&self) -> Option<SocketAddr> {
        let address = *self.address.lock().unwrap_or_else(PoisonError::into_inner);
        address.filter(|_| self.is_dns_down)
    }

    pub(super) fn note_address(&self, address: SocketAddr) {
        *self.address.lock().unwrap_or_else(PoisonError::into_inner) = Some(address);
    }

    pub(super) fn host(&self) -> &str {
        let host = self.url.host_str().unwrap_or_default();
        host.trim_matches(['[', ']'])
    }
}

impl fmt::Display for Uri {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.url.fmt(f)
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}+srv://{}", self.scheme, self.name)
    }
}
