//! Where S3 credentials come from. Left to itself object_store ends up asking the instance's
//! metadata service, so each way is chosen here.

use std::collections::HashMap;
use std::path::PathBuf;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use sup_config::{ConfigError, Key, Secret, Section};
use sup_io::text;

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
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

impl Credentials {
    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        match (
            section.get("access_key_id")?,
            Secret::read(section, "secret_access_key")?,
        ) {
            (Some(key_id), Some(secret)) => Ok(Self::Configured { key_id, secret }),
            (Some(_), None) => {
                Err(section.missing("secret_access_key_file", "the file that holds its secret"))
            }
            (None, Some(_)) => {
                Err(section.missing("access_key_id", "the id that the secret is for"))
            }
            (None, None) if section.get_or("instance_credentials", false)? => Ok(Self::Instance),
            (None, None) => Ok(Self::Ambient(section.key("access_key_id"))),
        }
    }

    /// A builder that has the credentials, and where they came from.
    pub fn builder(&self) -> Result<(AmazonS3Builder, String), ConfigError> {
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

fn with_key(key_id: String, secret: String, token: Option<String>) -> AmazonS3Builder {
    let builder = AmazonS3Builder::new()
        .with_access_key_id(key_id)
        .with_secret_access_key(secret);
    token.into_iter().fold(builder, AmazonS3Builder::with_token)
}

fn with_variables(names: &[&str]) -> AmazonS3Builder {
    let setting = |name: &&str| {
        Some((
            name.to_lowercase().parse::<AmazonS3ConfigKey>().ok()?,
            variable(name)?,
        ))
    };
    let settings = names.iter().filter_map(setting);
    settings.fold(AmazonS3Builder::new(), |builder, (key, value)| {
        builder.with_config(key, value)
    })
}

fn from_environment() -> Option<(AmazonS3Builder, String)> {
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

fn from_shared_file() -> Option<(AmazonS3Builder, String)> {
    let usual = || Some(PathBuf::from(variable("HOME")?).join(".aws/credentials"));
    let path = variable("AWS_SHARED_CREDENTIALS_FILE")
        .map(PathBuf::from)
        .or_else(usual)?;
    let heading = format!(
        "[{}]",
        variable("AWS_PROFILE").as_deref().unwrap_or("default")
    );
    let file = text::read(&path).ok()?;
    let lines = text::content_lines(&file).map(|(_, line)| line);
    let profile = lines
        .skip_while(|line| *line != heading)
        .skip(1)
        .take_while(|line| !line.starts_with('['));
    let mut values: HashMap<&str, String> = profile
        .filter_map(|line| line.split_once('='))
        .map(|(key, value)| (key.trim(), value.trim().into()))
        .collect();
    let (key_id, secret) = (
        values.remove("aws_access_key_id")?,
        values.remove("aws_secret_access_key")?,
    );
    let builder = with_key(key_id, secret, values.remove("aws_session_token"));
    Some((
        builder,
        format!("the key of {heading} in {}", path.display()),
    ))
}
