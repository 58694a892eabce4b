//! How a bucket's name goes into a URL.

use sup_config::{ConfigError, Key, Lazy};

use crate::http::HttpUrl;

/// CoreWeave's, which refuse a bucket in the path.
const VIRTUAL_ONLY: [&str; 2] = ["cwobject.com", "cwlota.com"];

#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Path,
    Virtual,
}

pub struct Addressing {
    pub endpoint: HttpUrl,
    style: Style,
    key: Key,
}

fn usual_style(endpoint: &HttpUrl) -> &'static str {
    match VIRTUAL_ONLY.contains(&endpoint.host().trim_end_matches('.')) {
        true => "virtual",
        false => "path",
    }
}

impl Addressing {
    pub fn new(endpoint: HttpUrl, style: &Lazy<Style>) -> Result<Self, ConfigError> {
        let (key, style) = (style.key(), style.or(usual_style(&endpoint))?);
        if style == Style::Virtual && endpoint.with_subdomain("bucket").is_none() {
            let why =
                "is \"virtual\", but the endpoint is an IP address. Give its name, or use \"path\"";
            return Err(key.invalid(why));
        }
        Ok(Self {
            endpoint,
            style,
            key,
        })
    }

    /// What an object's name follows.
    pub fn bucket_url(&self, bucket: &str) -> Result<HttpUrl, ConfigError> {
        match self.style {
            Style::Path => Ok(self.endpoint.below(bucket)),
            Style::Virtual => self.endpoint.with_subdomain(bucket).ok_or_else(|| {
                self.key.invalid(format!(
                    "is \"virtual\", but the bucket \"{bucket}\" cannot be part of a host name. \
                     Check its name, which must be in lower case"
                ))
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_coreweaves_own_endpoints_are_virtual_by_default() {
        for (endpoint, style) in [
            ("https://cwobject.com", "virtual"),
            ("http://CWLOTA.com:80/", "virtual"),
            // It has the bucket already.
            ("https://people.cwobject.com", "path"),
            ("https://s3.eu-west-1.amazonaws.com", "path"),
        ] {
            assert_eq!(usual_style(&HttpUrl::parse(endpoint).unwrap()), style);
        }
    }
}
