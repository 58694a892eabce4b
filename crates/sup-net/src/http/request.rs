//! What is asked, and with which secret.

use std::fmt::Display;

use reqwest::header::{self, HeaderName};
use reqwest::{Method, RequestBuilder};
use sup_config::{ConfigError, Secret};
use url::form_urlencoded::byte_serialize;

use super::address::HttpUrl;

/// A secret, with where it came from for the error that says it was refused.
pub struct Credential {
    value: String,
    origin: String,
}

impl Credential {
    /// `origin` completes "the server did not accept …".
    pub fn new(value: &str, origin: impl Display) -> Self {
        Self {
            value: value.into(),
            origin: origin.to_string(),
        }
    }

    /// A bearer token, without the blanks that pasting leaves around it.
    pub fn token(secret: &Secret) -> Result<Self, ConfigError> {
        let origin = format_args!("the token from {secret}");
        Ok(Self::new(secret.reveal()?.expose().trim(), origin))
    }

    pub(super) fn origin(&self) -> &str {
        &self.origin
    }

    /// For text from a server, which may quote what it was sent.
    pub(super) fn blank_out(&self, text: &str) -> String {
        let [plain, encoded] = [self.value.clone(), form_encoded(&self.value)];
        text.replace(&plain, "…").replace(&encoded, "…")
    }
}

#[derive(Clone, Copy)]
enum Authentication<'a> {
    Bearer(&'a Credential),
    /// Another word in place of `Bearer`.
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
        self.authentication = token.map(Authentication::Bearer);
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
        use Authentication::{Basic, Bearer, FormField, Scheme};
        let (Bearer(secret) | Scheme(_, secret) | Basic(_, secret) | FormField(_, secret)) =
            self.authentication?;
        Some(secret)
    }

    pub(super) fn build(&self, client: &reqwest::Client) -> RequestBuilder {
        let request = client.request(self.method.clone(), self.url.expose().clone());
        let request =
            (self.headers.iter()).fold(request, |it, (name, value)| it.header(name, value));
        let request = match (self.form, self.body) {
            (None, None) => request,
            (None, Some(bytes)) => request.body(bytes.to_vec()),
            (Some(fields), _) => {
                let mut fields = fields.to_vec();
                if let Some(Authentication::FormField(name, secret)) = self.authentication {
                    fields.push((name, &secret.value));
                }
                request.form(&fields)
            }
        };
        let request = request.header(header::ACCEPT, self.accept);
        match self.authentication {
            Some(Authentication::Bearer(token)) => request.bearer_auth(&token.value),
            Some(Authentication::Scheme(scheme, token)) => {
                request.header(header::AUTHORIZATION, format!("{scheme} {}", token.value))
            }
            Some(Authentication::Basic(id, secret)) => {
                request.basic_auth(form_encoded(id), Some(form_encoded(&secret.value)))
            }
            Some(Authentication::FormField(..)) | None => request,
        }
    }
}

fn form_encoded(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}
