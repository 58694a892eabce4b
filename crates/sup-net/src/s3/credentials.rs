//! Where the key for S3 comes from.

use std::collections::HashMap;
use std::path::PathBuf;

use sup_config::{ConfigError, FileText, Key, Lazy, Secret, SecretKeys};
use sup_io::text;
use tracing::warn;

use super::access_key::AccessKey;
use super::environment::Environment;
use super::error::S3Error;
use super::issuer::{CONTAINER_URIS, Issuer};
use crate::http::{Client, HttpUrl};

const ENV: Environment<'static> = Environment::OF_PROCESS;

sup_config::keys! {
    pub struct CredentialKeys {
        /// The id of an access key. Without it, SUP tries `AWS_ACCESS_KEY_ID`, then a web identity
        /// in the environment, then `~/.aws/credentials`.
        access_key_id: Lazy<String>,
        /// The secret of `access_key_id`.
        secret_access_key: SecretKeys as secret,
        /// Without `access_key_id`, gets credentials from the service in the `AWS_CONTAINER_*`
        /// variables, or else from EC2's metadata service. SUP never asks either otherwise.
        /// A container's service must be on HTTPS, loopback or the address of Amazon's agent. The
        /// `AWS_EC2_METADATA_*` variables apply.
        instance_credentials: Lazy<bool> = false,
    }
}

pub enum Credentials {
    Configured {
        key_id: String,
        secret: Secret,
    },
    /// The environment, then the shared credentials file. `Key` is where to point if both fail.
    Ambient(Key),
    Issued(Issuer),
    /// Only a command that needs the key fails for a bad variable.
    Unusable(Key, String),
}

impl Credentials {
    pub fn new(keys: &CredentialKeys, region: &str) -> Result<Self, ConfigError> {
        let (id, secret) = (&keys.access_key_id, &keys.secret_access_key);
        let issued = |issuer: Result<Issuer, String>, key: Key, lead: &str| match issuer {
            Ok(issuer) => Self::Issued(issuer),
            Err(why) => Self::Unusable(key, format!("{lead} {why}")),
        };
        match (id.optional()?, secret.optional()?) {
            (Some(key_id), Some(secret)) => Ok(Self::Configured { key_id, secret }),
            (Some(_), None) => Err(secret.missing("the file that holds its secret")),
            (None, Some(_)) => Err(id.missing("the id that the secret is for")),
            (None, None) if keys.instance_credentials.get()? => {
                let key = keys.instance_credentials.key();
                Ok(issued(Issuer::of_host(ENV), key, "is true, but"))
            }
            (None, None) => Ok(match Issuer::of_web_identity(ENV, region) {
                Some(sts) if from_variables().is_none() => issued(sts, id.key(), "is not set, and"),
                _ => Self::Ambient(id.key()),
            }),
        }
    }

    pub fn issuer(&self) -> Option<&HttpUrl> {
        match self {
            Self::Issued(issuer) => Some(&issuer.url),
            _ => None,
        }
    }

    /// A command that runs without the service's variables cannot tell whether there is one.
    pub(crate) fn may_have_issuer(&self) -> bool {
        match self {
            Self::Configured { .. } => false,
            Self::Ambient(_) => from_variables().is_none(),
            Self::Issued(_) | Self::Unusable(..) => true,
        }
    }

    pub async fn key(&self, client: &Client) -> Result<AccessKey, S3Error> {
        match self {
            Self::Configured { key_id, secret } => {
                let value = secret.reveal()?.expose().trim().into();
                let origin = format!("the key from {secret}");
                Ok(AccessKey::new(key_id.clone(), value, None, origin))
            }
            Self::Ambient(key) => {
                Ok(from_variables().or_else(from_shared_file).ok_or_else(|| {
                    let role = ENV.first(&CONTAINER_URIS);
                    key.invalid(format!(
                        "is not set, and there are no S3 credentials in AWS_ACCESS_KEY_ID and \
                     AWS_SECRET_ACCESS_KEY or in ~/.aws/credentials. To use {}, set \
                     instance_credentials = true",
                        role.map_or("the instance's role", |(variable, _)| variable)
                    ))
                })?)
            }
            Self::Issued(issuer) => issuer.key(client).await,
            Self::Unusable(key, why) => Err(key.invalid(why).into()),
        }
    }
}

fn from_variables() -> Option<AccessKey> {
    let token = ENV.first(&["AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN"]);
    Some(AccessKey::new(
        ENV.get("AWS_ACCESS_KEY_ID")?,
        ENV.get("AWS_SECRET_ACCESS_KEY")?,
        token.map(|(_, token)| token),
        "the key in AWS_ACCESS_KEY_ID".into(),
    ))
}

fn from_shared_file() -> Option<AccessKey> {
    let usual = || Some(PathBuf::from(ENV.get("HOME")?).join(".aws/credentials"));
    let path = (ENV.get("AWS_SHARED_CREDENTIALS_FILE").map(PathBuf::from)).or_else(usual)?;
    let profile = ENV.first(&["AWS_PROFILE", "AWS_DEFAULT_PROFILE"]);
    let heading = format!("[{}]", profile.map_or("default".into(), |(_, name)| name));
    let file = FileText::read(&path).ok()?;
    let lines = text::content_lines(&file).map(|(_, line)| line);
    let profile = lines
        .skip_while(|line| *line != heading)
        .skip(1)
        .take_while(|line| !line.starts_with('['));
    let values: HashMap<&str, &str> = profile
        .filter_map(|line| line.split_once('='))
        .map(|(key, value)| (key.trim(), value.trim()))
        .collect();
    let (key_id, secret) = (
        *values.get("aws_access_key_id")?,
        *values.get("aws_secret_access_key")?,
    );
    let token = values.get("aws_session_token").copied();
    let origin = format!("the key of {heading} in {}", path.display());
    if [secret]
        .into_iter()
        .chain(token)
        .any(|it| file.has_changed(it))
    {
        warn!("{origin} {}", sup_config::LATIN1_SECRET);
    }
    let token = token.map(String::from);
    Some(AccessKey::new(key_id.into(), secret.into(), token, origin))
}
