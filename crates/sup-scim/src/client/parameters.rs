//! Extra query parameters, written unencoded as in `filter=active eq "true"&groups=a,b`.

use sup_config::{redact_query, show_redacted};
use sup_net::http::HttpUrl;

use super::validity::CORE_USER;

/// CoreWeave's way to ask only for the members of some groups. SCIM has no such parameter.
pub const GROUPS: &str = "groups";

#[derive(Clone, Default)]
pub struct Parameters(Vec<(String, String)>);

sup_config::from_text!(Parameters, "text in quotes", |text| {
    Some(Self::parse(text)).inspect(|it| show_redacted(it.redacted()))
});

impl Parameters {
    /// As nsscache reads them: a bare key has an empty value, and of two alike the last holds.
    pub fn parse(text: &str) -> Self {
        let mut parameters = Self::default();
        let terms = text.trim().trim_start_matches('?').split('&');
        for term in terms.filter(|term| !term.is_empty()) {
            let (key, value) = term.split_once('=').unwrap_or((term, ""));
            parameters.take(key);
            parameters.0.push((key.into(), value.into()));
        }
        parameters
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        Some(&self.0[self.position(key)?].1)
    }

    pub fn take(&mut self, key: &str) -> Option<String> {
        Some(self.0.remove(self.position(key)?).1)
    }

    /// For a request that makes its own choice of records and attributes.
    pub fn without_selection(&self) -> Self {
        let mut rest = self.clone();
        for key in ["filter", "attributes", "excludedAttributes"] {
            rest.take(key);
        }
        rest
    }

    /// Amends the choice of attributes, if there is one, so that it cannot hide `attribute`.
    pub fn ensure(&mut self, attribute: &str) {
        let is_it = |name: &str| {
            let short = name
                .trim()
                .trim_start_matches(CORE_USER)
                .trim_start_matches(':');
            short.eq_ignore_ascii_case(attribute)
        };
        self.0.retain_mut(|(key, value)| {
            let names_it = value.split(',').any(is_it);
            if key.eq_ignore_ascii_case("attributes") && !names_it && !value.is_empty() {
                *value = format!("{value},{attribute}");
            } else if key.eq_ignore_ascii_case("excludedAttributes") && names_it {
                *value = Vec::from_iter(value.split(',').filter(|it| !is_it(it))).join(",");
                return !value.is_empty();
            }
            true
        });
    }

    pub fn added_to(&self, url: HttpUrl) -> HttpUrl {
        (self.0.iter()).fold(url, |url, (key, value)| url.with_parameter(key, value))
    }

    fn redacted(&self) -> Option<String> {
        let terms = self.0.iter().map(|(key, value)| format!("{key}={value}"));
        let query = Vec::from_iter(terms).join("&");
        Some(redact_query(&query)).filter(|redacted| *redacted != query)
    }

    fn position(&self, key: &str) -> Option<usize> {
        (self.0.iter()).position(|(name, _)| name.eq_ignore_ascii_case(key))
    }
}
