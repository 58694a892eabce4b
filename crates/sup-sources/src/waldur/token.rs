//! Waldur's three kinds of token, which differ in how they are sent and in how they end.

use jiff::Timestamp;
use sup_config::{ConfigError, Revealed, Secret};
use sup_net::http::{Credential, Request};

pub struct Token {
    credential: Credential,
    value: Revealed,
    kind: Kind,
    origin: String,
}

#[derive(Clone, Copy)]
enum Kind {
    /// `w_`, the second at which it expires, `_` and the secret.
    Personal(Option<Timestamp>),
    /// A JWT of Waldur's OpenID provider.
    OpenId,
    Classic,
}

impl Kind {
    fn of(token: &str) -> Self {
        match token.strip_prefix("w_") {
            Some(rest) => {
                let second = rest.split_once('_').and_then(|it| it.0.parse().ok());
                Self::Personal(second.and_then(|it| Timestamp::from_second(it).ok()))
            }
            None if token.starts_with("eyJ") && token.contains('.') => Self::OpenId,
            None => Self::Classic,
        }
    }
}

impl Token {
    pub fn read(secret: &Secret) -> Result<Self, ConfigError> {
        let (value, origin) = (secret.reveal()?, format!("the token from {secret}"));
        let value = value.expose().trim();
        Ok(Self {
            credential: Credential::new(value, &origin),
            value: Revealed::new(value),
            kind: Kind::of(value),
            origin,
        })
    }

    pub fn sign<'r>(&'r self, request: Request<'r>) -> Request<'r> {
        let scheme = match self.kind {
            Kind::Personal(_) | Kind::OpenId => "Bearer",
            Kind::Classic => "Token",
        };
        request.scheme(scheme, &self.credential)
    }

    /// Waldur makes the token that registers a consumer its password at the broker.
    pub fn passcode(&self) -> Option<Revealed> {
        (!matches!(self.kind, Kind::OpenId)).then(|| self.value.clone())
    }

    /// For a 401. Waldur says only "Invalid token" of most that have expired.
    pub fn remedy(&self) -> String {
        let advice = match self.kind {
            Kind::Personal(Some(end)) if end < Timestamp::now() => {
                format!("It expired at {end}. Make a new personal access token")
            }
            Kind::Personal(_) => "Check that it is whole and not revoked, and that this Waldur \
                                  allows its owner personal access tokens"
                .into(),
            Kind::OpenId => "An OpenID token soon expires. Use a personal access token".into(),
            Kind::Classic => "A classic token expires when it is idle for its owner's token \
                              lifetime, an hour by default. Use a personal access token, or make \
                              that lifetime unlimited in Waldur and copy the owner's new token"
                .into(),
        };
        format!("It did not accept {}. {advice}", self.origin)
    }
}
