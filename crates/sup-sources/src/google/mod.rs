//! `type = "google"`: Google Workspace, through the Admin SDK's Directory API.

mod credentials;
mod error;
mod records;

use std::collections::HashSet;

use futures_util::future::try_join;
use futures_util::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use serde_json::Value;
use sup_config::{ConfigError, Keys as _, QuotaKeys, Secret, SecretKeys};
use sup_engine::{Context, Progress, Source, SourceKind};
use sup_io::failure::Failure;
use sup_io::json;
use sup_io::json::Latin1Paths;
use sup_io::quota::{Allowance, Excess, MOST_EMPTY_PAGES, Quota};
use sup_io::size::ByteSize;
use sup_model::records::{RawGroup, RawRecords};
use sup_net::http::{Client, ClientKeys, ClientSettings, Credential, HttpUrl, Request};
use sup_net::runtime::OnShutdown;
use sup_policy::accounts::SourceDefaults;

use credentials::ServiceAccount;
use error::GoogleError;
use records::UserIds;

pub const KIND: SourceKind = SourceKind {
    name: "google",
    defaults: SourceDefaults::NONE,
    keys: GoogleKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Google::new(section.read()?)?)),
};

sup_config::keys! {
    /// Reads [Google Workspace](../guides/google.md) as a service account.
    struct GoogleKeys {
        /// The service account's JSON key.
        /// Default: required
        credentials: SecretKeys as secret,
        /// The administrator whom the service account acts as. Without one, the service account
        /// itself needs an admin role, and `customer` must be set.
        admin_email: Option<String>,
        /// The customer's id.
        customer: String = "my_customer",
        /// SUP reads those of a user's `posixAccounts` that have this system id.
        system_id: String = "",
        /// Reads only the users that match this search, such as `"orgUnitPath=/Research"`.
        users_query: Option<String>,
        /// Reads only the groups that match this search. Each sync makes a request for each group.
        groups_query: Option<String>,
        /// Fails the sync if a group lists fewer members than its `directMembersCount`.
        check_member_counts: bool = true,
        /// The address of the API.
        url: HttpUrl = "https://admin.googleapis.com/",
        /// The address that hands out tokens.
        token_url: HttpUrl = "https://oauth2.googleapis.com/token",
        client: ClientKeys as shared,
        quota: QuotaKeys as group,
    }
}

/// Groups whose members are asked for at once.
const CONCURRENCY: usize = 8;

struct Google {
    credentials: Secret,
    /// The administrator whom the service account acts as.
    admin_email: Option<String>,
    customer: String,
    system_id: String,
    users_query: Option<String>,
    groups_query: Option<String>,
    checks_member_counts: bool,
    url: HttpUrl,
    token_url: HttpUrl,
    client: ClientSettings,
    quota: Quota,
}

struct ListedGroup {
    id: String,
    direct_members: usize,
    record: RawGroup,
}

struct Session<'a> {
    client: Client,
    token: Credential,
    quota: Quota,
    items: Allowance,
    progress: &'a Progress,
    latin1_paths: &'a json::Latin1Paths,
}

impl Google {
    fn new(keys: GoogleKeys) -> Result<Self, ConfigError> {
        let urls = [&keys.url, &keys.token_url];
        Ok(Self {
            credentials: keys
                .credentials
                .require("the JSON key of a service account")?,
            admin_email: keys.admin_email,
            customer: keys.customer,
            system_id: keys.system_id,
            users_query: keys.users_query,
            groups_query: keys.groups_query,
            checks_member_counts: keys.check_member_counts,
            client: ClientSettings::new(keys.client, urls, ByteSize::mebibytes(64))?,
            quota: keys.quota.get()?,
            url: keys.url,
            token_url: keys.token_url,
        })
    }

    fn endpoint(&self, name: &str) -> HttpUrl {
        self.url.below("admin/directory/v1").child(name)
    }

    async fn read_all(&self, session: &Session<'_>) -> Result<RawRecords, Failure> {
        let listing = |name, most, query: &Option<String>| {
            let url = self
                .endpoint(name)
                .with_parameter("customer", &self.customer)
                .with_parameter("maxResults", most);
            query
                .iter()
                .fold(url, |url, query| url.with_parameter("query", query))
        };
        let now = Timestamp::now().as_microsecond();
        let (mut users, mut user_ids) = (Vec::new(), UserIds::default());
        let read_users = session.list(
            listing("users", "500", &self.users_query),
            "users",
            |user| {
                let record = records::user(user, &self.system_id, now);
                session.items.spend(record.keys.len())?;
                users.push(record);
                user_ids.add(user);
                Ok(())
            },
        );
        let mut groups = Vec::new();
        let read_groups = session.list(
            listing("groups", "200", &self.groups_query),
            "groups",
            |group| {
                groups.push(ListedGroup {
                    id: records::id(group),
                    direct_members: records::direct_members(group),
                    record: records::group(group),
                });
                Ok(())
            },
        );
        try_join(read_users, read_groups).await?;

        let groups = stream::iter(groups).map(|group| self.with_members(session, group, &user_ids));
        Ok(RawRecords {
            groups: groups.buffered(CONCURRENCY).try_collect().await?,
            users,
            ..RawRecords::default()
        })
    }

    /// Google has flattened them already.
    async fn with_members(
        &self,
        session: &Session<'_>,
        mut group: ListedGroup,
        user_ids: &UserIds,
    ) -> Result<RawGroup, Failure> {
        let group_url = self.endpoint("groups").child(&group.id);
        let url = group_url.child("members");
        let url = url.with_parameter("includeDerivedMembership", "true");
        let read = session.list(
            url.with_parameter("maxResults", "200"),
            "members",
            |member| {
                let users = user_ids.meant_by(member);
                session.items.spend(users.len())?;
                group.record.members.extend(users);
                Ok(())
            },
        );
        let listed = read.await?;
        if self.checks_member_counts && listed < group.direct_members {
            // Somebody may have left since the groups were listed.
            let now = session.get(&group_url).await.ok();
            let now = now.filter(|it| records::id(it) == group.id);
            let counted = now.map_or(group.direct_members, |it| records::direct_members(&it));
            if listed < counted {
                let group = group.record.name;
                return Err(GoogleError::MembersMissing {
                    group,
                    counted,
                    listed,
                }
                .into());
            }
        }
        Ok(group.record)
    }
}

impl Source for Google {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        let progress = &Progress::start();
        let account = ServiceAccount::load(&self.credentials)?;
        progress.begin("reading Google's directory".into());
        let on_shutdown = OnShutdown::Cancel(cx.shutdown.token());
        let latin1_paths = &Latin1Paths::default();
        let mut records = self.client.run(on_shutdown, async |client| {
            let token = account
                .token(&client, &self.token_url, self.admin_email.as_deref())
                .await?;
            self.read_all(&Session {
                client: client.within(self.quota),
                token,
                quota: self.quota,
                items: self.quota.items(),
                progress,
                latin1_paths,
            })
            .await
        })?;
        records.mark_strays(latin1_paths);
        Ok(records)
    }
}

impl Session<'_> {
    async fn get(&self, url: &HttpUrl) -> Result<Value, Failure> {
        let request = Request::get(url).accept("application/json");
        let body = self.client.send(&request.bearer(Some(&self.token))).await?;
        let reply = json::parse_noting(&body, self.latin1_paths).ok();
        let reply = reply.filter(|it| json::field(it, "error").is_none());
        Ok(reply.ok_or_else(|| GoogleError::Foreign(url.clone()))?)
    }

    /// Hands on the items of all pages, and counts them. `field` names both the list in a page and
    /// the page's kind.
    async fn list(
        &self,
        url: HttpUrl,
        field: &str,
        mut take: impl FnMut(&Value) -> Result<(), Excess>,
    ) -> Result<usize, Failure> {
        let (mut tokens, mut ids) = (HashSet::new(), HashSet::new());
        let (mut page_url, mut count, mut empty_pages) = (url.clone(), 0, 0);
        // A member from outside may have only an address.
        let is_record = |item: &Value| {
            let has = |key| json::text_field(item, key).is_some();
            has("id") || field == "members" && has("email")
        };
        loop {
            let page = self.get(&page_url).await?;
            let items = match json::field(&page, field) {
                Some(Value::Array(items)) if items.iter().all(is_record) => &items[..],
                // An empty page leaves the list out.
                None if page["kind"] == format!("admin#directory#{field}") => &[],
                _ => return Err(GoogleError::Foreign(url).into()),
            };
            self.progress.advance(items.len());
            count += items.len();
            empty_pages = if items.is_empty() { empty_pages + 1 } else { 0 };
            self.quota.check_records(count)?;
            items.iter().try_for_each(&mut take)?;
            // Somebody can be a member both directly and through a group.
            let is_new = |item| ids.insert(records::id(item));
            let repeats = field != "members" && !items.iter().all(is_new);
            match json::text_field(&page, "nextPageToken") {
                _ if repeats => return Err(GoogleError::Repeats(url).into()),
                None => return Ok(count),
                Some(_) if empty_pages > MOST_EMPTY_PAGES => {
                    return Err(GoogleError::Endless(url).into());
                }
                Some(token) if tokens.insert(token.to_string()) => {
                    page_url = url.clone().with_parameter("pageToken", &token)
                }
                Some(_) => return Err(GoogleError::Repeats(url).into()),
            }
        }
    }
}
