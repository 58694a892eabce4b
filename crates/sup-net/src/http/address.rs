//! URLs that are safe to print.

use std::fmt;

use sup_config::{PLACEHOLDER, show_redacted};
use url::{Host, Position, Url};

/// An http or https URL. It prints without user, password or query, since those can be secret.
#[derive(Clone)]
pub struct HttpUrl(Url);

impl HttpUrl {
    pub fn parse(text: &str) -> Option<Self> {
        Url::parse(text).ok().and_then(Self::checked)
    }

    fn checked(url: Url) -> Option<Self> {
        matches!(url.scheme(), "http" | "https").then_some(Self(url))
    }

    /// `path` below this URL's own, with one slash between them. The query stays.
    pub fn below(&self, path: &str) -> Self {
        let mut url = self.0.clone();
        let base = self.0.path().trim_end_matches('/');
        url.set_path(&format!("{base}/{}", path.trim_start_matches('/')));
        Self(url)
    }

    /// One segment below this URL, whatever characters `name` holds.
    pub fn child(&self, name: &str) -> Self {
        let mut url = self.0.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().push(name);
        }
        Self(url)
    }

    /// At the end of its path. The query stays.
    pub fn with_suffix(&self, suffix: &str) -> Self {
        let mut url = self.0.clone();
        url.set_path(&format!("{}{suffix}", self.0.path()));
        Self(url)
    }

    /// Adds to the query. A space becomes `%20`, since not every server reads `+` as one.
    pub fn with_parameter(mut self, key: &str, value: &str) -> Self {
        let [key, value] = [key, value].map(|text| {
            String::from_iter(url::form_urlencoded::byte_serialize(text.as_bytes()))
                .replace('+', "%20")
        });
        let query = match self.0.query() {
            None | Some("") => format!("{key}={value}"),
            Some(earlier) => format!("{earlier}&{key}={value}"),
        };
        self.0.set_query(Some(&query));
        self
    }

    /// `None` for an IP address, or if a host name cannot hold `name` as it is.
    pub(crate) fn with_subdomain(&self, name: &str) -> Option<Self> {
        let (mut url, host) = (self.0.clone(), format!("{name}.{}", self.0.domain()?));
        url.set_host(Some(&host)).ok()?;
        (url.host_str() == Some(&host)).then_some(Self(url))
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    pub fn has_user(&self) -> bool {
        !self.0.username().is_empty() || self.0.password().is_some()
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Domain(name)) => name.trim_end_matches('.') == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
            None => false,
        }
    }

    /// What to print in its place, if it may hold a secret.
    pub fn redacted(&self) -> Option<String> {
        let mut url = self.0.clone();
        // These fail only for a URL without a host, which has no user either.
        if self.has_user() {
            _ = url.set_password(None);
            _ = url.set_username(PLACEHOLDER);
        }
        url.set_query(self.0.query().map(|_| PLACEHOLDER));
        url.set_fragment(None);
        (url != self.0).then(|| url.into())
    }

    pub fn resolve(&self, reference: &str) -> Option<Self> {
        self.0.join(reference).ok().and_then(Self::checked)
    }

    pub(super) fn expose(&self) -> &Url {
        &self.0
    }
}

sup_config::from_text!(
    HttpUrl,
    "a URL in quotes that starts with https:// or http://",
    |text| Self::parse(text).inspect(|url| show_redacted(url.redacted()))
);

impl fmt::Display for HttpUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let host_and_path = &self.0[Position::BeforeHost..Position::AfterPath];
        write!(f, "{}://{host_and_path}", self.0.scheme())
    }
}

impl fmt::Debug for HttpUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> HttpUrl {
        HttpUrl::parse(text).unwrap()
    }

    #[test]
    fn a_url_prints_without_what_may_be_secret() {
        let shown = url("https://me:hunter2@example.org:8443/a?signature=s#f").to_string();
        assert_eq!(shown, "https://example.org:8443/a");
    }

    #[test]
    fn paths_and_parameters_are_joined_and_encoded() {
        let built = url("http://h/v2/?t=1").below("/Groups").child("a/b?");
        let built = built.with_parameter("filter", "a eq \"+&\"");
        assert_eq!(
            built.expose().as_str(),
            "http://h/v2/Groups/a%2Fb%3F?t=1&filter=a%20eq%20%22%2B%26%22"
        );
    }

    #[test]
    fn a_subdomain_keeps_the_port_and_is_never_respelled() {
        let below = |base, name| url(base).with_subdomain(name).map(|it| it.to_string());
        assert_eq!(below("http://h:9/p", "a.b").unwrap(), "http://a.b.h:9/p");
        assert_eq!(below("http://h/", "People"), None);
        assert_eq!(below("http://[::1]/", "a"), None);
    }

    #[test]
    fn loopback_is_known_in_each_spelling() {
        for host in ["LocalHost", "127.0.0.2", "[::1]", "[::ffff:127.0.0.1]"] {
            assert!(url(&format!("http://{host}/")).is_loopback(), "{host}");
        }
        assert!(!url("http://localhost.example.org/").is_loopback());
    }
}
