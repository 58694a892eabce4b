//! Services that hand out a temporary key. The common client asks them, so they get its CAs, its
//! limits and, unless they are beside this host, its proxy.

use std::path::{Path, PathBuf};

use reqwest::Method;
use reqwest::header::HeaderName;
use serde::Deserialize;
use sup_config::FileText;
use sup_io::text;
use zeroize::Zeroizing;

use super::access_key::AccessKey;
use super::environment::{Environment, amazons, url};
use super::error::S3Error;
use crate::http::{Client, Credential, HttpUrl, Request};

const FULL_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
const RELATIVE_URI: &str = "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI";
pub const CONTAINER_URIS: [&str; 2] = [RELATIVE_URI, FULL_URI];
/// ECS's agent, and that of EKS Pod Identity.
const AGENTS: [&str; 3] = ["169.254.170.2", "169.254.170.23", "[fd00:ec2::23]"];

pub struct Issuer {
    pub url: HttpUrl,
    protocol: Protocol,
}

enum Protocol {
    /// STS's `AssumeRoleWithWebIdentity`.
    WebIdentity {
        role: String,
        session: String,
        token: Token,
    },
    /// That of ECS, EKS Pod Identity and CoreWeave.
    Container(Option<Token>),
    /// EC2's, in version 2.
    InstanceMetadata,
}

enum Token {
    /// It is replaced before it expires, so it is read for each request.
    File(PathBuf),
    Fixed(Credential),
}

/// As all three spell it.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Issued {
    access_key_id: String,
    secret_access_key: String,
    token: Option<String>,
    session_token: Option<String>,
}

#[derive(Deserialize)]
struct StsReply {
    #[serde(rename = "AssumeRoleWithWebIdentityResult")]
    result: StsResult,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct StsResult {
    credentials: Issued,
}

/// The errors of the constructors say what is wrong with a variable.
impl Issuer {
    /// `None` if the environment has no web identity.
    pub fn of_web_identity(env: Environment<'_>, region: &str) -> Option<Result<Self, String>> {
        let session = env.get("AWS_ROLE_SESSION_NAME");
        let protocol = Protocol::WebIdentity {
            role: env.get("AWS_ROLE_ARN")?,
            session: session.unwrap_or_else(|| "WebIdentitySession".into()),
            token: Token::File(env.get("AWS_WEB_IDENTITY_TOKEN_FILE")?.into()),
        };
        // At Amazon, the address of S3 is never that of STS.
        let is_amazons = |text: &str| {
            HttpUrl::parse(text).is_some_and(|it| it.host().contains(".amazonaws.com"))
        };
        let shared = env.endpoint(&["AWS_ENDPOINT_URL"]);
        let named = (env.endpoint(&["AWS_ENDPOINT_URL_STS"]))
            .or(shared.filter(|(_, address)| !is_amazons(address)));
        let url = url(named.unwrap_or_else(|| ("the address of STS", amazons("sts", region))));
        Some(url.map(|url| Self { url, protocol }))
    }

    /// The container's service if the environment names one, or else the instance's.
    pub fn of_host(env: Environment<'_>) -> Result<Self, String> {
        let url = match env.first(&CONTAINER_URIS) {
            None => return Self::of_instance(env),
            Some((RELATIVE_URI, path)) => {
                let path = path.trim_start_matches('/');
                url((RELATIVE_URI, format!("http://{}/{path}", AGENTS[0])))?
            }
            Some(full) => url(full)?,
        };
        if !url.is_https() && !is_beside_host(&url) {
            return Err(format!(
                "{FULL_URI} would carry a key from {} unencrypted. Use https://",
                url.host()
            ));
        }
        let in_file = env.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
        let token = in_file.map(|path| Token::File(path.into())).or_else(|| {
            let name = "AWS_CONTAINER_AUTHORIZATION_TOKEN";
            let value = Zeroizing::new(env.get(name)?);
            Some(Token::Fixed(Credential::new(value.trim(), name)))
        });
        let protocol = Protocol::Container(token);
        Ok(Self { url, protocol })
    }

    fn of_instance(env: Environment<'_>) -> Result<Self, String> {
        if env.is("AWS_EC2_METADATA_DISABLED", "true") {
            return Err("AWS_EC2_METADATA_DISABLED forbids asking EC2's metadata service".into());
        }
        let usual = match env.is("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "IPv6") {
            true => "http://[fd00:ec2::254]",
            false => "http://169.254.169.254",
        };
        let name = "AWS_EC2_METADATA_SERVICE_ENDPOINT";
        Ok(Self {
            url: url((name, env.get(name).unwrap_or_else(|| usual.into())))?,
            protocol: Protocol::InstanceMetadata,
        })
    }

    pub async fn key(&self, client: &Client) -> Result<AccessKey, S3Error> {
        let (origin, remedy) = match self.protocol {
            Protocol::WebIdentity { .. } => (
                "the role in AWS_ROLE_ARN",
                "Check that the role in AWS_ROLE_ARN trusts the token in AWS_WEB_IDENTITY_TOKEN_FILE",
            ),
            Protocol::Container(_) => (
                "the container's role",
                "Check the address, and the token in AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE or \
                 AWS_CONTAINER_AUTHORIZATION_TOKEN",
            ),
            Protocol::InstanceMetadata => (
                "the instance's role",
                "Check that the instance has a role, and that its metadata service is on",
            ),
        };
        let send = async |request: Request<'_>| {
            let reply = client.send(&request).await.map(Zeroizing::new);
            reply.map_err(|error| S3Error::NoKey(error.with_remedy(remedy)))
        };
        // The parsers' own errors are dropped, since they can quote the key.
        let issued: Option<Issued> = match &self.protocol {
            Protocol::WebIdentity {
                role,
                session,
                token,
            } => {
                let fields = [
                    ("Action", "AssumeRoleWithWebIdentity"),
                    ("Version", "2011-06-15"),
                    ("DurationSeconds", "3600"),
                    ("RoleArn", role),
                    ("RoleSessionName", session),
                ];
                let (request, token) = (Request::post_form(&self.url, &fields), token.read()?);
                let reply = send(request.secret_field("WebIdentityToken", &token)).await?;
                let reply: Option<StsReply> = quick_xml::de::from_reader(&reply[..]).ok();
                reply.map(|it| it.result.credentials)
            }
            Protocol::Container(token) => {
                let token = token.as_ref().map(Token::read).transpose()?;
                let request = Request::get(&self.url).authorization(token.as_ref());
                let request = match is_beside_host(&self.url) {
                    true => request.past_any_proxy(),
                    false => request,
                };
                serde_json::from_slice(&send(request).await?).ok()
            }
            Protocol::InstanceMetadata => {
                let session = self.url.below("latest/api/token");
                let life = HeaderName::from_static("x-aws-ec2-metadata-token-ttl-seconds");
                let request = Request::new(Method::PUT, &session).header(life, "600");
                let session = send(request.past_any_proxy()).await?;
                let get = async |url: &HttpUrl| {
                    let name = HeaderName::from_static("x-aws-ec2-metadata-token");
                    let request = Request::get(url).header(name, text::lossy(&session).trim());
                    send(request.past_any_proxy()).await
                };
                let roles = self.url.below("latest/meta-data/iam/security-credentials/");
                let role = roles.child(text::lossy(&get(&roles).await?).trim());
                serde_json::from_slice(&get(&role).await?).ok()
            }
        };
        let issued = issued.ok_or_else(|| S3Error::NoKeyInReply(self.url.clone()))?;
        let token = issued.token.or(issued.session_token);
        let (id, secret) = (issued.access_key_id, issued.secret_access_key);
        Ok(AccessKey::new(id, secret, token, origin.into()))
    }
}

/// To a proxy, such an address would mean the proxy's own host.
fn is_beside_host(url: &HttpUrl) -> bool {
    url.is_loopback() || AGENTS.contains(&url.host())
}

impl Token {
    fn read(&self) -> Result<Credential, S3Error> {
        let in_file = |path: &Path| match FileText::read(path) {
            Ok(text) => Ok(Credential::new(text.trim(), path.display())),
            Err(cause) => Err(S3Error::TokenFile(path.into(), cause)),
        };
        match self {
            Self::File(path) => in_file(path),
            Self::Fixed(token) => Ok(token.clone()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `variables` is as on a command line. Nothing is asked.
    fn address(
        variables: &str,
        choose: impl Fn(Environment<'_>) -> Result<Issuer, String>,
    ) -> String {
        let look_up = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|it| it.split_once('='));
            Some(pairs.find(|it| it.0 == name)?.1.to_owned())
        };
        choose(Environment(&look_up)).map_or_else(|why| why, |it| it.url.to_string())
    }

    #[test]
    fn the_variables_choose_the_hosts_service() {
        for (variables, expected) in [
            ("", "http://169.254.169.254/"),
            (
                "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE=ipv6",
                "[fd00:ec2::254]",
            ),
            (
                "AWS_EC2_METADATA_SERVICE_ENDPOINT=http://localhost:1",
                "localhost:1",
            ),
            ("AWS_EC2_METADATA_DISABLED=True", "forbids"),
            (
                "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=/v2/a",
                "http://169.254.170.2/v2/a",
            ),
            (
                "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=@a.test/",
                "http://169.254.170.2/@",
            ),
            (
                "AWS_CONTAINER_CREDENTIALS_FULL_URI=http://[fd00:ec2::23]/v1",
                "::23]/v1",
            ),
            (
                "AWS_CONTAINER_CREDENTIALS_FULL_URI=https://a.test/v1",
                "https://a.test/v1",
            ),
            (
                "AWS_CONTAINER_CREDENTIALS_FULL_URI=http://a.test/v1",
                "unencrypted",
            ),
            (
                "AWS_CONTAINER_CREDENTIALS_FULL_URI=/v1",
                "FULL_URI is no http",
            ),
        ] {
            let address = address(variables, Issuer::of_host);
            assert!(address.contains(expected), "{variables}: {address}");
        }
    }

    #[test]
    fn the_variables_and_the_region_choose_sts() {
        let amazons = "https://sts.cn-north-1.amazonaws.com.cn/";
        for (variables, expected) in [
            ("", amazons),
            ("AWS_ENDPOINT_URL_S3=https://a.test/", amazons),
            (
                "AWS_ENDPOINT_URL=https://s3.cn-north-1.amazonaws.com.cn",
                amazons,
            ),
            ("AWS_ENDPOINT_URL=https://a.test/", "https://a.test/"),
            (
                "AWS_ENDPOINT_URL=https://a.test/ AWS_ENDPOINT_URL_STS=https://b.test/",
                "https://b.test/",
            ),
            (
                "AWS_ENDPOINT_URL_STS=https://b.test/ AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true",
                amazons,
            ),
        ] {
            let variables = format!("AWS_ROLE_ARN=r AWS_WEB_IDENTITY_TOKEN_FILE=t {variables}");
            let sts = address(&variables, |it| {
                Issuer::of_web_identity(it, "cn-north-1").unwrap()
            });
            assert_eq!(sts, expected, "{variables}");
        }
    }
}
