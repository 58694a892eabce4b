//! A service account's key, and the OAuth token that an assertion signed with it buys (RFC 7523).

use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{RSA_PKCS1_SHA256, RsaKeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::Timestamp;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use sup_config::{ConfigError, Secret};
use sup_net::http::{Client, Credential, HttpUrl, Request};
use zeroize::Zeroizing;

use super::error::GoogleError;

const SCOPES: &str = "https://www.googleapis.com/auth/admin.directory.user.readonly \
                      https://www.googleapis.com/auth/admin.directory.group.readonly";
const GRANT: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
/// The longest that Google takes.
const ASSERTION_SECONDS: i64 = 3600;

pub struct ServiceAccount<'a> {
    secret: &'a Secret,
    token_url: &'a HttpUrl,
    /// Whom it acts as.
    subject: Option<&'a str>,
    email: String,
    key: RsaKeyPair,
}

impl<'a> ServiceAccount<'a> {
    /// The parsers' own errors are dropped, since they can quote the key.
    pub fn load(
        secret: &'a Secret,
        token_url: &'a HttpUrl,
        subject: Option<&'a str>,
    ) -> Result<Self, ConfigError> {
        let file = secret.reveal_key_file()?;
        let mut file: Value = serde_json::from_str(file.expose()).unwrap_or_default();
        let mut account = || {
            let Value::String(pem) = file.get_mut("private_key")?.take() else {
                return None;
            };
            let der = PrivatePkcs8KeyDer::from_pem_slice(Zeroizing::new(pem).as_bytes());
            let der = Zeroizing::new(der.ok()?);
            Some(Self {
                secret,
                token_url,
                subject,
                email: file["client_email"].as_str()?.into(),
                key: RsaKeyPair::from_pkcs8(der.secret_pkcs8_der()).ok()?,
            })
        };
        account().ok_or_else(|| {
            secret.unusable(&"which is not the JSON key of a service account. Download a new one")
        })
    }

    pub async fn token(&self, client: &Client) -> Result<Credential, GoogleError> {
        let (url, subject) = (self.token_url, self.subject);
        let origin = format!("the key from {}", self.secret);
        let assertion = Credential::new(&Zeroizing::new(self.assertion()?), origin);
        let request = Request::post_form(url, &[("grant_type", GRANT)])
            .secret_field("assertion", &assertion)
            .accept("application/json");
        let reply = client
            .send(&request)
            .await
            .map_err(|error| GoogleError::NoToken(error.into()))?;
        let token = Credential::issued(reply, subject.unwrap_or(&self.email));
        (token.unwrap_or_default()).ok_or_else(|| GoogleError::Foreign(url.clone()))
    }

    fn assertion(&self) -> Result<String, ConfigError> {
        let now = Timestamp::now().as_second();
        let mut claims = json!({
            "iss": self.email,
            "scope": SCOPES,
            "aud": self.token_url.to_string(),
            "iat": now,
            "exp": now + ASSERTION_SECONDS,
        });
        if let Some(subject) = self.subject {
            claims["sub"] = subject.into();
        }
        let parts = [json!({ "alg": "RS256", "typ": "JWT" }), claims];
        let message = parts
            .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
            .join(".");
        let mut signature = vec![0; self.key.public_modulus_len()];
        let signed = self.key.sign(
            &RSA_PKCS1_SHA256,
            &SystemRandom::new(),
            message.as_bytes(),
            &mut signature,
        );
        signed.map_err(|_| {
            self.secret
                .unusable(&"whose key cannot sign. Download a new one")
        })?;
        Ok(format!(
            "{message}.{}",
            BASE64_URL_SAFE_NO_PAD.encode(signature)
        ))
    }
}
