//! The keys of `[source]` for SCIM.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::lock::Mutex;
use serde::Deserialize;
use sup_config::{ConfigError, Lazy, PollKeys, QuotaKeys, Secret, SecretKeys, Subtable};
use sup_io::quota::Quota;
use sup_io::size::ByteSize;
use sup_net::http::{ClientKeys, ClientSettings, Credential, HttpUrl};

use super::attributes::{AttributeKeys, Attributes};
use super::parameters::{GROUPS, Parameters};
use super::preset::{PLAIN, Preset, Provider};

sup_config::keys! {
    /// Reads users and groups from a [SCIM 2.0 server](../guides/scim.md).
    pub struct ScimKeys {
        /// The server's address: what comes before `/Users`.
        /// Default: required
        url: Lazy<HttpUrl>,
        /// The [provider](../guides/scim.md#providers). A preset only changes defaults.
        /// Default: plain SCIM
        preset: Option<Provider>,
        /// Where each field is in a resource. Write each as a [path](../guides/scim.md#attributes),
        /// such as `name/formatted`. Of a list, SUP uses the first path that finds anything. `""`
        /// turns a preset's path off.
        attributes: Subtable<AttributeKeys> as table,
        /// A bearer token.
        token: SecretKeys as secret,
        /// In place of a fixed token, the address that hands out tokens for OAuth client
        /// credentials. SUP renews a token that runs out during a sync.
        token_url: Lazy<HttpUrl>,
        /// With `token_url`, the OAuth client's id.
        client_id: Lazy<String>,
        /// With `token_url`, the OAuth client's secret. SUP sends it by Basic authentication, or in
        /// the form if that is refused.
        client_secret: SecretKeys as secret,
        /// With `token_url`, the scope to ask for.
        oauth_scope: Lazy<String>,
        /// The list of users, below `url`. If the default is not found, SUP tries it in lower case.
        users_endpoint: Lazy<String>,
        /// The list of groups, in the same way. `""` reads no groups.
        groups_endpoint: Lazy<String>,
        /// Added to the query for users. Write it without URL encoding:
        /// `'filter=active eq "true"&groups=a,b'`. For that list, a `cursor` in it sets
        /// `paging = "cursor"`, and a `count` sets `page_size`.
        users_parameters: Lazy<Parameters>,
        /// Added to the query for groups, in the same way.
        groups_parameters: Lazy<Parameters>,
        /// Applies `groups=a,b` of `users_parameters` [in SUP](../guides/scim.md#choosing-users-by-group),
        /// if the server ignores it.
        /// A name is a group's id, `displayName` or `group_name`.
        enforce_groups: Lazy<bool> = false,
        /// How SUP asks for the next page. See [Paging](../guides/scim.md#paging).
        /// `"cursor"` asks for cursors, `"index"` never does, and `"offered-cursor"` follows only those
        /// that the server sends unasked.
        paging: Lazy<Paging>,
        /// How many records SUP asks for at a time. 0 leaves it to the server. AWS accepts at most
        /// 100.
        page_size: u32 = 100,
        /// Where a group's members come from. See [Members](../guides/scim.md#members).
        /// `"list"` reads them from the list of groups, `"group"` asks for each group, and `"filter"`
        /// searches for each group's users. `"auto"` takes the first of these that finds a member.
        members: Lazy<MemberSource>,
        /// How many requests SUP makes at once, from 1 to 64.
        concurrency: Lazy<u32> = 8,
        polling: PollKeys as shared,
        client: ClientKeys as shared,
        quota: QuotaKeys as group,
    }
}

const MOST_CONCURRENCY: u32 = 64;

pub struct Settings {
    pub client: ClientSettings,
    pub quota: Quota,
    pub login: Login,
    pub users: Endpoint,
    pub groups: Option<Endpoint>,
    /// The groups whose members alone are users. With none, all are.
    pub chosen_groups: Vec<String>,
    pub attributes: Attributes,
    pub members: MemberSource,
    pub concurrency: usize,
    pub poll: Duration,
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
    /// It serves all the reads of one sync.
    pub current: Mutex<Option<Rc<IssuedToken>>>,
}

pub struct IssuedToken {
    pub credential: Credential,
    pub was_accepted: Cell<bool>,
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
    pub fn new(keys: ScimKeys) -> Result<Self, ConfigError> {
        let url = keys.url.get()?;
        if url.has_user() {
            let why = "holds a user or a password. Use token_file or token_env instead";
            return Err(keys.url.invalid(why));
        }
        let preset = keys.preset.map_or(PLAIN, Provider::preset);
        let login = Login::new(&keys, &preset)?;
        let token_url = match &login {
            Login::OAuth(oauth) => Some(&oauth.token_url),
            _ => None,
        };
        let urls = [&url].into_iter().chain(token_url);
        let concurrency = keys.concurrency.get()?;
        if !(1..=MOST_CONCURRENCY).contains(&concurrency) {
            let why = format!("must be from 1 to {MOST_CONCURRENCY}");
            return Err(keys.concurrency.invalid(why));
        }
        let plain = Endpoint {
            url: url.clone(),
            lower_case_url: None,
            parameters: Parameters::default(),
            paging: keys.paging.or(preset.paging)?,
            page_size: Some(keys.page_size as usize),
        };
        let users = plain.below(
            &keys.users_endpoint,
            preset.users_endpoint,
            &keys.users_parameters,
        )?;
        let mut users = users.ok_or_else(|| keys.users_endpoint.invalid("must not be empty"))?;
        users.parameters.ensure("active");
        let groups = plain.below(
            &keys.groups_endpoint,
            preset.groups_endpoint,
            &keys.groups_parameters,
        )?;
        let mut chosen_groups = Vec::new();
        if keys.enforce_groups.get()? {
            let names = users.parameters.get(GROUPS).unwrap_or_default().split(',');
            chosen_groups.extend(names.map(|it| it.trim().to_owned()));
            chosen_groups.retain(|it| !it.is_empty());
            if chosen_groups.is_empty() || groups.is_none() {
                let why = "needs groups=a,b in users_parameters, and a groups_endpoint";
                return Err(keys.enforce_groups.invalid(why));
            }
        }
        Ok(Self {
            client: ClientSettings::new(keys.client, urls, ByteSize::mebibytes(64))?,
            quota: keys.quota.get()?,
            login,
            users,
            groups,
            chosen_groups,
            attributes: Attributes::new(keys.attributes.read()?, &preset, &url.to_string())?,
            members: keys.members.or(preset.members)?,
            concurrency: concurrency as usize,
            poll: keys.polling.or(Duration::from_secs(60))?,
        })
    }
}

impl Login {
    fn new(keys: &ScimKeys, preset: &Preset) -> Result<Self, ConfigError> {
        let (token, client_secret) = (keys.token.optional()?, keys.client_secret.optional()?);
        let (client_id, scope) = (keys.client_id.optional()?, keys.oauth_scope.optional()?);
        let Some(token_url) = keys.token_url.optional()? else {
            if client_secret.is_some() || client_id.is_some() || scope.is_some() {
                return Err(keys
                    .token_url
                    .missing("the URL that hands out OAuth tokens"));
            }
            return Ok(token.map_or(Self::Anonymous, Self::Token));
        };
        if token.is_some() {
            return Err(keys
                .token_url
                .invalid("and a fixed token are both set; keep one"));
        }
        let no_secret = "the file that holds the client's secret, or set client_secret_env";
        Ok(Self::OAuth(Box::new(OAuth {
            token_url,
            current: Mutex::new(None),
            client_id: keys.client_id.require("the OAuth client's id")?,
            client_secret: keys.client_secret.require(no_secret)?,
            scope: keys
                .oauth_scope
                .with_default(preset.oauth_scope)
                .optional()?,
        })))
    }
}

impl Endpoint {
    /// A list below this one's URL. Its parameters override this one's paging.
    fn below(
        &self,
        name_key: &Lazy<String>,
        default_name: &str,
        parameters_key: &Lazy<Parameters>,
    ) -> Result<Option<Self>, ConfigError> {
        let name = name_key.or_imply(default_name)?;
        let mut parameters = parameters_key.optional()?.unwrap_or_default();

        // The parameters of paging change from request to request, so they are SUP's to send.
        parameters.take("startIndex");
        let paging = parameters
            .take("cursor")
            .map_or(self.paging, |_| Paging::Cursor);
        let count = parameters.take("count").map(|count| count.trim().parse());
        let count = (count.transpose())
            .map_err(|_| parameters_key.invalid("has a count that is not a number"))?;

        let lower_case = default_name.to_lowercase();
        let may_respell = !name_key.is_set() && lower_case != default_name;
        Ok((!name.is_empty()).then(|| Self {
            url: self.url.below(&name),
            lower_case_url: may_respell.then(|| self.url.below(&lower_case)),
            parameters,
            paging,
            page_size: count.or(self.page_size).filter(|&size| size > 0),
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

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemberSource {
    #[serde(rename = "auto")]
    Detect,
    /// They are in the list of groups.
    List,
    /// `Groups/ID?attributes=members`
    Group,
    /// `Users?filter=groups.value eq "ID"`
    Filter,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Paging {
    #[serde(rename = "auto")]
    Detect,
    Index,
    /// Asked for with an empty `cursor`, as RFC 9865 and AWS have it.
    Cursor,
    /// The server sends `nextCursor` unasked, as Entra does.
    OfferedCursor,
}
