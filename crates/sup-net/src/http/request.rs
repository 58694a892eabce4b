//! What is asked, and with which secret.

use std::fmt::Display;

use bytes::Bytes;
use reqwest::header::{self, HeaderName, HeaderValue, InvalidHeaderValue};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use sup_config::{ConfigError, Revealed, Secret};
use sup_io::json;
use url::form_urlencoded::byte_serialize;
use zeroize::{Zeroize, Zeroizing};

use super::address::HttpUrl;

/// A secret, with where it came from for the error that says it was refused.
#[derive(Clone)]
pub struct Credential {
    value: Revealed,
    origin: String,
}

impl Credential {
    /// `origin` completes "the server did not accept …".
    pub fn new(value: &str, origin: impl Display) -> Self {
        Self {
            value: Revealed::new(value),
            origin: origin.to_string(),
        }
    }

    /// A bearer token, without the blanks that pasting leaves around it.
    pub fn token(secret: &Secret) -> Result<Self, ConfigError> {
        let origin = format_args!("the token from {secret}");
        Ok(Self::new(secret.reveal()?.expose().trim(), origin))
    }

    /// The `access_token` in the reply of an OAuth server.
    pub fn issued(reply: Vec<u8>, origin: impl Display) -> serde_json::Result<Option<Self>> {
        let mut reply = json::parse_noting(&Zeroizing::new(reply), &Default::default())?;
        let token = json::text_field(&reply, "access_token").map(|it| Self::new(&it, origin));
        if let Some(Value::String(token)) = reply.get_mut("access_token") {
            token.zeroize();
        }
        Ok(token)
    }

    pub(super) fn origin(&self) -> &str {
        &self.origin
    }

    /// For text from a server, which may quote what it was sent.
    pub(super) fn blank_out(&self, text: &str) -> String {
        let plain = self.value.expose();
        text.replace(plain, "…").replace(&*form_encoded(plain), "…")
    }

    /// For `Authorization`. Libraries do not log it, and it is zeroed with the request.
    fn header(&self, scheme: &str) -> Result<HeaderValue, InvalidHeaderValue> {
        let blank = if scheme.is_empty() { "" } else { " " };
        let text = Zeroizing::new([scheme, blank, self.value.expose()].concat());
        let mut value = HeaderValue::from_maybe_shared(Bytes::from_owner(text))?;
        value.set_sensitive(true);
        Ok(value)
    }
}

#[derive(Clone, Copy)]
enum Authentication<'a> {
    /// Such as `Bearer`, or none.
    Scheme(&'a str, &'a Credential),
    Basic(&'a str, &'a Credential),
    FormField(&'a str, &'a Credential),
}

pub struct Request<'a> {
    method: Method,
    pub(super) url: &'a HttpUrl,
    headers: Vec<(HeaderName, String)>,
    body: Option<&'a [u8]>,
    form: Option<&'a [(&'a str, &'a str)]>,
    accept: &'static str,
    authentication: Option<Authentication<'a>>,
    pub(super) shuns_proxies: bool,
    pub(super) is_tried_once: bool,
    pub(super) first_bytes: Option<usize>,
}

impl<'a> Request<'a> {
    pub fn get(url: &'a HttpUrl) -> Self {
        Self::new(Method::GET, url)
    }

    pub fn new(method: Method, url: &'a HttpUrl) -> Self {
        Self {
            method,
            url,
            headers: Vec::new(),
            body: None,
            form: None,
            accept: "*/*",
            authentication: None,
            shuns_proxies: false,
            is_tried_once: false,
            first_bytes: None,
        }
    }

    pub fn post_form(url: &'a HttpUrl, fields: &'a [(&'a str, &'a str)]) -> Self {
        let form = Some(fields);
        Self {
            form,
            ..Self::new(Method::POST, url)
        }
    }

    pub fn header(mut self, name: HeaderName, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    pub fn body(mut self, content_type: &str, bytes: &'a [u8]) -> Self {
        self.body = Some(bytes);
        self.header(header::CONTENT_TYPE, content_type)
    }

    pub fn accept(mut self, media_types: &'static str) -> Self {
        self.accept = media_types;
        self
    }

    pub fn bearer(mut self, token: Option<&'a Credential>) -> Self {
        self.authentication = token.map(|it| Authentication::Scheme("Bearer", it));
        self
    }

    /// The token is the whole header.
    pub fn authorization(mut self, token: Option<&'a Credential>) -> Self {
        self.authentication = token.map(|it| Authentication::Scheme("", it));
        self
    }

    /// For an address that means something only from this host.
    pub(crate) fn past_any_proxy(mut self) -> Self {
        self.shuns_proxies = true;
        self
    }

    pub fn once(mut self) -> Self {
        self.is_tried_once = true;
        self
    }

    /// The rest of the reply's body is not read.
    pub fn only_first(mut self, bytes: Option<usize>) -> Self {
        self.first_bytes = bytes;
        self
    }

    pub fn scheme(mut self, scheme: &'a str, token: &'a Credential) -> Self {
        self.authentication = Some(Authentication::Scheme(scheme, token));
        self
    }

    /// As OAuth has it: both parts are form-encoded first.
    pub fn oauth_basic(mut self, client_id: &'a str, secret: &'a Credential) -> Self {
        self.authentication = Some(Authentication::Basic(client_id, secret));
        self
    }

    pub fn secret_field(mut self, name: &'a str, secret: &'a Credential) -> Self {
        self.authentication = Some(Authentication::FormField(name, secret));
        self
    }

    pub(super) fn expects_json(&self) -> bool {
        self.accept.contains("json")
    }

    pub(super) fn credential(&self) -> Option<&Credential> {
        use Authentication::{Basic, FormField, Scheme};
        let (Scheme(_, secret) | Basic(_, secret) | FormField(_, secret)) = self.authentication?;
        Some(secret)
    }

    pub(super) fn build(
        &self,
        client: &reqwest::Client,
    ) -> Result<RequestBuilder, InvalidHeaderValue> {
        let request = client.request(self.method.clone(), self.url.expose().clone());
        let request =
            (self.headers.iter()).fold(request, |it, (name, value)| it.header(name, value));
        let request = match (self.form, self.body) {
            (None, None) => request,
            (None, Some(bytes)) => request.body(bytes.to_vec()),
            (Some(fields), _) => {
                let mut fields = fields.to_vec();
                if let Some(Authentication::FormField(name, secret)) = self.authentication {
                    fields.push((name, secret.value.expose()));
                }
                request.form(&fields)
            }
        };
        let request = request.header(header::ACCEPT, self.accept);
        Ok(match self.authentication {
            Some(Authentication::Scheme(scheme, token)) => {
                request.header(header::AUTHORIZATION, token.header(scheme)?)
            }
            Some(Authentication::Basic(id, secret)) => {
                let secret = form_encoded(secret.value.expose());
                request.basic_auth(&*form_encoded(id), Some(&*secret))
            }
            Some(Authentication::FormField(..)) | None => request,
        })
    }
}

fn form_encoded(text: &str) -> Zeroizing<String> {
    let mut encoded = Zeroizing::new(String::with_capacity(text.len() * "%00".len()));
    encoded.extend(byte_serialize(text.as_bytes()));
    encoded
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_marked_as_sensitive_and_must_be_one_line() {
        let header = |token| Credential::new(token, "a test").header("Token");
        let value = header("abc").unwrap();
        assert!(value.is_sensitive() && value == "Token abc");
        assert!(header("a\nb").is_err());
    }
}
