//! `type = "google"`: Google Workspace, through the Admin SDK's Directory API.

mod credentials;
mod records;

use std::collections::HashSet;

use futures_util::future::try_join;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde_json::Value;

use super::client::{ByteSize, Client, ClientSettings, Credential, HttpError, HttpUrl, Request};
use super::{Fetch, Kind, RawRecords, Source, json};
use crate::config::{ConfigError, Secret, Section};
use crate::console::Progress;
use crate::error::Error;
use credentials::ServiceAccount;

pub(super) const KIND: Kind = Kind {
    keys: &[
        &[
            "credentials_file",
            "credentials_env",
            "admin_email",
            "customer",
            "system_id",
            "users_query",
            "groups_query",
            "url",
            "token_url",
        ],
        ClientSettings::KEYS,
    ],
    read: |section| Ok(Source::Records(Box::new(Google::read(section)?))),
};

/// Groups whose members are asked for at once.
const CONCURRENCY: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum GoogleError {
    #[error(
        "Google gave no token: {0}. Check that the service account has domain-wide delegation for \
         the read-only user and group scopes, [source] admin_email, and this node's clock"
    )]
    NoToken(Box<HttpError>),
    #[error("{0} is not a reply of Google's. Check [source] url and token_url, and any proxy")]
    Foreign(HttpUrl),
    #[error(
        "the pages of {0} repeat, so the list is not whole. It may have changed meanwhile; the next run tries again"
    )]
    Repeats(HttpUrl),
}

struct Google {
    credentials: Secret,
    /// The administrator whom the service account acts as.
    admin_email: Option<String>,
    customer: String,
    system_id: String,
    users_query: Option<String>,
    groups_query: Option<String>,
    url: HttpUrl,
    token_url: HttpUrl,
    client: ClientSettings,
}

struct Session<'a> {
    client: Client,
    token: Credential,
    progress: &'a Progress,
}

impl Google {
    fn read(section: &Section<'_>) -> Result<Self, ConfigError> {
        let no_key = || section.missing("credentials_file", "the JSON key of a service account");
        let url = section.get_or("url", "https://admin.googleapis.com/")?;
        let token_url = section.get_or("token_url", "https://oauth2.googleapis.com/token")?;
        Ok(Self {
            credentials: Secret::read(section, "credentials")?.ok_or_else(no_key)?,
            admin_email: section.get("admin_email")?,
            customer: section.get_or("customer", "my_customer")?,
            system_id: section.get_or("system_id", "")?,
            users_query: section.get("users_query")?,
            groups_query: section.get("groups_query")?,
            client: ClientSettings::read(section, [&url, &token_url], ByteSize::mebibytes(64))?,
            url,
            token_url,
        })
    }

    fn endpoint(&self, name: &str) -> HttpUrl {
        self.url.below("admin/directory/v1").child(name)
    }

    async fn read_all(&self, session: &Session<'_>) -> Result<RawRecords, Error> {
        let listing = |name, most, query: &Option<String>| {
            let url = self
                .endpoint(name)
                .with_parameter("customer", &self.customer)
                .with_parameter("maxResults", most);
            query
                .iter()
                .fold(url, |url, query| url.with_parameter("query", query))
        };
        let users = session.list(listing("users", "500", &self.users_query), "users");
        let groups = session.list(listing("groups", "200", &self.groups_query), "groups");
        let (users, groups) = try_join(users, groups).await?;

        let members = groups.iter().map(|group| {
            let url = self
                .endpoint("groups")
                .child(&records::id(group))
                .child("members");
            let url = url.with_parameter("includeDerivedMembership", "true");
            session.list(url.with_parameter("maxResults", "200"), "members")
        });
        let members: Vec<_> = stream::iter(members)
            .buffered(CONCURRENCY)
            .try_collect()
            .await?;
        let now = Timestamp::now().as_microsecond();
        Ok(RawRecords {
            groups: (groups.iter().zip(members))
                .map(|(group, members)| records::group(group, &members, &users))
                .collect(),
            users: (users.iter())
                .map(|user| records::user(user, &self.system_id, now))
                .collect(),
            ..RawRecords::default()
        })
    }
}

impl Fetch for Google {
    fn fetch(&self, progress: &Progress) -> Result<RawRecords, Error> {
        let (account, client) = (
            ServiceAccount::load(&self.credentials)?,
            self.client.client()?,
        );
        progress.begin("reading Google's directory".into());
        self.client.limits.run(async {
            let token = account
                .token(&client, &self.token_url, self.admin_email.as_deref())
                .await?;
            self.read_all(&Session {
                client,
                token,
                progress,
            })
            .await
        })
    }
}

impl Session<'_> {
    /// All pages. `field` names both the list in a page and the page's kind.
    async fn list(&self, url: HttpUrl, field: &str) -> Result<Vec<Value>, Error> {
        let (mut all, mut tokens, mut ids) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut page_url = url.clone();
        loop {
            let body = self
                .client
                .send(&Request::get(&page_url).bearer(Some(&self.token)))
                .await?;
            let page = json::parse(body).unwrap_or_default();
            let items = match json::field(&page, field) {
                Some(Value::Array(items)) => items.clone(),
                // An empty page leaves the list out.
                None if page["kind"] == format!("admin#directory#{field}") => Vec::new(),
                _ => return Err(GoogleError::Foreign(url).into()),
            };
            self.progress.advance(items.len());
            // Somebody can be a member both directly and through a group.
            let is_new = |item| ids.insert(records::id(item));
            let repeats = field != "members" && !items.iter().all(is_new);
            all.extend(items);
            match json::text_field(&page, "nextPageToken") {
                _ if repeats => return Err(GoogleError::Repeats(url).into()),
                None => return Ok(all),
                Some(token) if tokens.insert(token.to_string()) => {
                    page_url = url.clone().with_parameter("pageToken", &token)
                }
                Some(_) => return Err(GoogleError::Repeats(url).into()),
            }
        }
    }
}
