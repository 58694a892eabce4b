//! Where S3 credentials come from. Left to itself object_store ends up asking the instance's
//! metadata service, so each way is chosen here.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::FutureExt;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, AwsCredential};
use object_store::{CredentialProvider, StaticCredentialProvider};
use sup_config::{ConfigError, FileText, Key, Lazy, Secret, SecretKeys};
use sup_io::text;
use tracing::warn;
use zeroize::Zeroize;

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

sup_config::keys! {
    pub struct CredentialKeys {
        /// The id of an access key. Without it, SUP tries `AWS_ACCESS_KEY_ID`, then a web identity
        /// in the environment, then `~/.aws/credentials`.
        access_key_id: Lazy<String>,
        /// The secret of `access_key_id`.
        secret_access_key: SecretKeys as secret,
        /// Without `access_key_id`, gets credentials from the metadata service of EC2, ECS or EKS.
        /// SUP never asks that service otherwise.
        instance_credentials: Lazy<bool> = false,
    }
}

pub enum Credentials {
    Configured {
        key_id: String,
        secret: Secret,
    },
    /// A metadata service: EC2's, ECS's or that of EKS Pod Identity.
    Instance,
    /// The environment, then the shared credentials file. `Key` is where to point if both fail.
    Ambient(Key),
}

/// object_store's own handle on a fixed key. Dropped after the store, it zeroes the key.
pub struct FixedKey(Arc<AwsCredential>);

impl Drop for FixedKey {
    fn drop(&mut self) {
        if let Some(key) = Arc::get_mut(&mut self.0) {
            key.secret_key.zeroize();
            key.token.zeroize();
        }
    }
}

/// A builder that has the credentials.
pub type Prepared = (AmazonS3Builder, Option<FixedKey>);

impl Credentials {
    pub fn new(keys: &CredentialKeys) -> Result<Self, ConfigError> {
        let (id, secret) = (&keys.access_key_id, &keys.secret_access_key);
        match (id.optional()?, secret.optional()?) {
            (Some(key_id), Some(secret)) => Ok(Self::Configured { key_id, secret }),
            (Some(_), None) => Err(secret.missing("the file that holds its secret")),
            (None, Some(_)) => Err(id.missing("the id that the secret is for")),
            (None, None) if keys.instance_credentials.get()? => Ok(Self::Instance),
            (None, None) => Ok(Self::Ambient(id.key())),
        }
    }

    /// With where they came from.
    pub fn builder(&self) -> Result<(Prepared, String), ConfigError> {
        match self {
            Self::Configured { key_id, secret } => {
                let value = secret.reveal()?.expose().trim().into();
                Ok((
                    with_key(key_id.clone(), value, None),
                    format!("the key from {secret}"),
                ))
            }
            Self::Instance => {
                let names = [
                    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
                    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
                ];
                Ok((with_variables(&names), "the instance's role".into()))
            }
            Self::Ambient(key) => from_environment().or_else(from_shared_file).ok_or_else(|| {
                key.invalid(
                    "is not set, and there are no S3 credentials in AWS_ACCESS_KEY_ID and \
                     AWS_SECRET_ACCESS_KEY or in ~/.aws/credentials. To use the instance's role, \
                     set instance_credentials = true",
                )
            }),
        }
    }
}

fn with_key(key_id: String, secret_key: String, token: Option<String>) -> Prepared {
    let provider = StaticCredentialProvider::new(AwsCredential {
        key_id,
        secret_key,
        token,
    });
    let key = provider.get_credential().now_or_never();
    let builder = AmazonS3Builder::new().with_credentials(Arc::new(provider));
    (builder, key.and_then(Result::ok).map(FixedKey))
}

fn with_variables(names: &[&str]) -> Prepared {
    let setting = |name: &&str| {
        Some((
            name.to_lowercase().parse::<AmazonS3ConfigKey>().ok()?,
            variable(name)?,
        ))
    };
    let settings = names.iter().filter_map(setting);
    let builder = settings.fold(AmazonS3Builder::new(), |builder, (key, value)| {
        builder.with_config(key, value)
    });
    (builder, None)
}

fn from_environment() -> Option<(Prepared, String)> {
    if let Some((key_id, secret)) =
        variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY"))
    {
        let builder = with_key(key_id, secret, variable("AWS_SESSION_TOKEN"));
        return Some((builder, "the key in AWS_ACCESS_KEY_ID".into()));
    }
    let role = ["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"];
    let is_set = role.iter().all(|name| variable(name).is_some());
    is_set.then(|| (with_variables(&role), "the role in AWS_ROLE_ARN".into()))
}

fn from_shared_file() -> Option<(Prepared, String)> {
    let usual = || Some(PathBuf::from(variable("HOME")?).join(".aws/credentials"));
    let path = variable("AWS_SHARED_CREDENTIALS_FILE")
        .map(PathBuf::from)
        .or_else(usual)?;
    let heading = format!(
        "[{}]",
        variable("AWS_PROFILE").as_deref().unwrap_or("default")
    );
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
    if [secret]
        .into_iter()
        .chain(token)
        .any(|it| file.has_changed(it))
    {
        warn!(
            "the key of {heading} in {} {}",
            path.display(),
            sup_config::LATIN1_SECRET
        );
    }
    let builder = with_key(key_id.into(), secret.into(), token.map(String::from));
    Some((
        builder,
        format!("the key of {heading} in {}", path.display()),
    ))
}
