//! Requests that carry the token, which is either fixed or got by OAuth client credentials.

use std::cell::Cell;
use std::rc::Rc;

use reqwest::StatusCode;
use serde_json::Value;
use sup_config::ConfigError;
use sup_io::json;
use sup_io::quota::{Allowance, Quota};
use sup_net::http::{Client, Credential, HttpError, HttpUrl, Request};

use super::error::{Fault, ScimError};
use super::settings::{IssuedToken, Login, OAuth};

pub struct Session<'a> {
    client: Client,
    tokens: Tokens<'a>,
    pub quota: Quota,
    items: Allowance,
    pub latin1_paths: json::Latin1Paths,
}

enum Tokens<'a> {
    Fixed(Option<Credential>),
    Issued(Issuer<'a>),
}

struct Issuer<'a> {
    settings: &'a OAuth,
    secret: Credential,
}

impl<'a> Session<'a> {
    pub fn new(client: Client, login: &'a Login, quota: Quota) -> Result<Self, ConfigError> {
        let tokens = match login {
            Login::Anonymous => Tokens::Fixed(None),
            Login::Token(secret) => Tokens::Fixed(Some(Credential::token(secret)?)),
            Login::OAuth(settings) => {
                let secret = &settings.client_secret;
                let origin = format_args!("client_id with the secret from {secret}");
                Tokens::Issued(Issuer {
                    settings,
                    secret: Credential::new(secret.reveal()?.expose(), origin),
                })
            }
        };
        Ok(Self {
            client: client.within(quota),
            tokens,
            quota,
            items: quota.items(),
            latin1_paths: json::Latin1Paths::default(),
        })
    }

    /// Counts members and keys that came from `url`.
    pub fn spend(&self, items: usize, url: &HttpUrl) -> Result<(), ScimError> {
        (self.items.spend(items)).map_err(|excess| Fault::from(excess).at(url))
    }

    pub async fn get(&self, url: &HttpUrl) -> Result<Value, ScimError> {
        let body = match &self.tokens {
            Tokens::Fixed(None) => self.send(url, None).await.map_err(|it| match it.status() {
                Some(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => ScimError::Anonymous(it),
                _ => it.into(),
            })?,
            Tokens::Fixed(token) => self.send(url, token.as_ref()).await?,
            Tokens::Issued(issuer) => self.send_renewing(url, issuer).await?,
        };
        let reply = json::parse_noting(&body, &self.latin1_paths).map_err(not_json(url))?;
        Fault::in_reply(&reply).map_or(Ok(reply), |fault| Err(fault.at(url)))
    }

    async fn send(&self, url: &HttpUrl, token: Option<&Credential>) -> Result<Vec<u8>, HttpError> {
        let request = Request::get(url).accept("application/scim+json, application/json");
        self.client.send(&request.bearer(token)).await
    }

    /// A token that worked and is now refused has run out. One that never worked is just wrong.
    async fn send_renewing(
        &self,
        url: &HttpUrl,
        issuer: &Issuer<'_>,
    ) -> Result<Vec<u8>, ScimError> {
        let mut token = issuer.token(&self.client, None).await?;
        let mut outcome = self.send(url, Some(&token.credential)).await;
        let status = outcome.as_ref().err().and_then(HttpError::status);
        if status == Some(StatusCode::UNAUTHORIZED) && token.was_accepted.get() {
            token = issuer.token(&self.client, Some(&token)).await?;
            outcome = self.send(url, Some(&token.credential)).await;
        }
        let body = outcome?;
        token.was_accepted.set(true);
        Ok(body)
    }
}

impl Issuer<'_> {
    /// Requests that find the same token `expired` share one new one.
    async fn token(
        &self,
        client: &Client,
        expired: Option<&Rc<IssuedToken>>,
    ) -> Result<Rc<IssuedToken>, ScimError> {
        let mut current = self.settings.current.lock().await;
        current.take_if(|token| expired.is_some_and(|expired| Rc::ptr_eq(token, expired)));
        if let Some(token) = &*current {
            return Ok(token.clone());
        }
        let url = &self.settings.token_url;
        let reply = self.ask(client).await.map_err(ScimError::NoToken)?;
        let issued = Credential::issued(reply, format_args!("the OAuth token from {url}"));
        let token = Rc::new(IssuedToken {
            credential: (issued.map_err(not_json(url))?)
                .ok_or_else(|| Fault::NoAccessToken.at(url))?,
            was_accepted: Cell::new(false),
        });
        Ok(current.insert(token).clone())
    }

    /// A client is registered either for Basic authentication or for a secret in the form.
    async fn ask(&self, client: &Client) -> Result<Vec<u8>, HttpError> {
        let (url, id) = (&self.settings.token_url, self.settings.client_id.as_str());
        let mut fields = vec![("grant_type", "client_credentials")];
        fields.extend(self.settings.scope.as_deref().map(|scope| ("scope", scope)));
        let request = Request::post_form(url, &fields).oauth_basic(id, &self.secret);
        let outcome = client.send(&request.accept("application/json")).await;
        let status = outcome.as_ref().err().and_then(HttpError::status);
        if !matches!(
            status,
            Some(StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED)
        ) {
            return outcome;
        }
        fields.push(("client_id", id));
        let request = Request::post_form(url, &fields).secret_field("client_secret", &self.secret);
        client.send(&request.accept("application/json")).await
    }
}

fn not_json(url: &HttpUrl) -> impl Fn(serde_json::Error) -> ScimError {
    move |cause| Fault::NotJson(cause).at(url)
}
