//! The keys of `[source]` for SCIM.

use sup_config::{ConfigError, Secret, Section};
use sup_io::quota::Quota;
use sup_io::size::ByteSize;
use sup_net::http::{ClientSettings, HttpUrl};

use super::attributes::Attributes;
use super::parameters::Parameters;
use super::preset::{PLAIN, PRESETS, Preset};

pub const KEYS: &[&str] = &[
    "url",
    "preset",
    "attributes",
    "token_file",
    "token_env",
    "token_url",
    "client_id",
    "client_secret_file",
    "client_secret_env",
    "oauth_scope",
    "users_endpoint",
    "groups_endpoint",
    "users_parameters",
    "groups_parameters",
    "paging",
    "page_size",
    "members",
    "concurrency",
];

/// The most that AWS accepts.
const PAGE_SIZE: u32 = 100;
const MOST_CONCURRENCY: u32 = 64;

pub struct Settings {
    pub client: ClientSettings,
    pub quota: Quota,
    pub login: Login,
    pub users: Endpoint,
    pub groups: Option<Endpoint>,
    pub attributes: Attributes,
    pub members: MemberSource,
    pub concurrency: usize,
}

pub enum Login {
    Anonymous,
    Token(Secret),
    OAuth(Box<OAuth>),
}

pub struct OAuth {
    pub token_url: HttpUrl,
    pub client_id: String,
    pub client_secret: Secret,
    pub scope: Option<String>,
}

#[derive(Clone)]
pub struct Endpoint {
    pub url: HttpUrl,
    /// Entra documents its endpoints in lower case. This is tried if a default one is not found.
    pub lower_case_url: Option<HttpUrl>,
    pub parameters: Parameters,
    pub paging: Paging,
    /// `None` leaves it to the server.
    pub page_size: Option<usize>,
}

impl Settings {
    pub fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let url: HttpUrl = section.require("url")?;
        if url.has_user() {
            let why = "holds a user or a password. Use token_file or token_env instead";
            return Err(section.invalid("url", why));
        }
        let preset = section.choice("preset", PRESETS)?.unwrap_or(PLAIN);
        let login = Login::read(section, &preset)?;
        let token_url = match &login {
            Login::OAuth(oauth) => Some(&oauth.token_url),
            _ => None,
        };
        let urls = [&url].into_iter().chain(token_url);
        let concurrency = section.get_or("concurrency", 8)?;
        if !(1..=MOST_CONCURRENCY).contains(&concurrency) {
            let why = format!("must be from 1 to {MOST_CONCURRENCY}");
            return Err(section.invalid("concurrency", why));
        }
        let endpoint = |map, name| Endpoint::read(section, &url, map, name, preset.paging);
        Ok(Self {
            client: ClientSettings::read(section, urls, ByteSize::mebibytes(64))?,
            quota: sup_config::quota(section)?,
            login,
            users: endpoint("users", preset.users_endpoint)?
                .ok_or_else(|| section.invalid("users_endpoint", "must not be empty"))?,
            groups: endpoint("groups", preset.groups_endpoint)?,
            attributes: Attributes::read(section, &preset, &url.to_string())?,
            members: section.choice_or("members", MemberSource::NAMES, preset.members)?,
            concurrency: concurrency as usize,
        })
    }
}

impl Login {
    fn read(section: &Section<'_>, preset: &Preset) -> Result<Self, ConfigError> {
        let token = Secret::read(section, "token")?;
        let client_secret = Secret::read(section, "client_secret")?;
        let client_id = section.get("client_id")?;
        let scope: Option<String> = section.get("oauth_scope")?;
        let Some(token_url) = section.get("token_url")? else {
            if client_secret.is_some() || client_id.is_some() || scope.is_some() {
                return Err(section.missing("token_url", "the URL that hands out OAuth tokens"));
            }
            return Ok(token.map_or(Self::Anonymous, Self::Token));
        };
        if token.is_some() {
            return Err(section.invalid("token_url", "and a fixed token are both set; keep one"));
        }
        let no_secret = "the file that holds the client's secret, or set client_secret_env";
        Ok(Self::OAuth(Box::new(OAuth {
            token_url,
            client_id: client_id
                .ok_or_else(|| section.missing("client_id", "the OAuth client's id"))?,
            client_secret: client_secret
                .ok_or_else(|| section.missing("client_secret_file", no_secret))?,
            scope: match preset.oauth_scope {
                Some(usual) => Some(section.get_or("oauth_scope", usual)?),
                None => scope,
            },
        })))
    }
}

impl Endpoint {
    fn read(
        section: &Section<'_>,
        base: &HttpUrl,
        map: &str,
        default_name: &str,
        default_paging: &str,
    ) -> Result<Option<Self>, ConfigError> {
        let name_key = format!("{map}_endpoint");
        let name: String = section.get_or_imply(&name_key, default_name)?;
        let parameters_key = format!("{map}_parameters");
        let mut parameters: Parameters = section.get(&parameters_key)?.unwrap_or_default();

        // The parameters of paging change from request to request, so they are SUP's to send.
        parameters.take("startIndex");
        let paging = section.choice_or("paging", Paging::NAMES, default_paging)?;
        let paging = parameters.take("cursor").map_or(paging, |_| Paging::Cursor);
        let page_size = section.get_or::<u32>("page_size", PAGE_SIZE)? as usize;
        let count = parameters.take("count").map(|count| count.trim().parse());
        let count = (count.transpose())
            .map_err(|_| section.invalid(&parameters_key, "has a count that is not a number"))?;

        let lower_case = default_name.to_lowercase();
        let may_respell = !section.has(&name_key) && lower_case != default_name;
        Ok((!name.is_empty()).then(|| Self {
            url: base.below(&name),
            lower_case_url: may_respell.then(|| base.below(&lower_case)),
            parameters,
            paging,
            page_size: Some(count.unwrap_or(page_size)).filter(|&size| size > 0),
        }))
    }

    pub fn respelled(&self) -> Option<Self> {
        let url = self.lower_case_url.clone()?;
        Some(Self {
            url,
            ..self.clone()
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MemberSource {
    Detect,
    /// They are in the list of groups.
    List,
    /// `Groups/ID?attributes=members`
    Group,
    /// `Users?filter=groups.value eq "ID"`
    Filter,
}

impl MemberSource {
    pub const NAMES: &[(&str, Self)] = &[
        ("auto", Self::Detect),
        ("list", Self::List),
        ("group", Self::Group),
        ("filter", Self::Filter),
    ];
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Paging {
    Detect,
    Index,
    /// Asked for with an empty `cursor`, as RFC 9865 and AWS have it.
    Cursor,
    /// The server sends `nextCursor` unasked, as Entra does.
    OfferedCursor,
}

impl Paging {
    pub const NAMES: &[(&str, Self)] = &[
        ("auto", Self::Detect),
        ("index", Self::Index),
        ("cursor", Self::Cursor),
        ("offered-cursor", Self::OfferedCursor),
    ];
}
