//! `type = "google"`: Google Workspace, through the Admin SDK's Directory API.

mod credentials;
mod error;
mod records;
mod session;

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join;
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use sup_config::{ConfigError, Keys as _, Lazy, PollKeys, QuotaKeys, Secret, SecretKeys};
use sup_engine::{Context, Progress, Source, SourceKind};
use sup_io::failure::Failure;
use sup_io::json::Latin1Paths;
use sup_io::quota::Quota;
use sup_io::size::ByteSize;
use sup_model::records::{RawGroup, RawRecords};
use sup_net::http::{ClientKeys, ClientSettings, HttpUrl, Pace};
use sup_net::runtime::OnShutdown;
use sup_policy::accounts::SourceDefaults;

use credentials::ServiceAccount;
use error::GoogleError;
use records::UserIds;
use session::Session;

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
        /// SUP makes no more queries than this in any minute. The default is Google's quota for
        /// one administrator in one Cloud project.
        queries_per_minute: Lazy<u32> = 2400,
        /// The address of the API.
        url: HttpUrl = "https://admin.googleapis.com/",
        /// The address that hands out tokens.
        token_url: HttpUrl = "https://oauth2.googleapis.com/token",
        client: ClientKeys as shared,
        polling: PollKeys as shared,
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
    pace: Arc<Pace>,
    quota: Quota,
    poll: Duration,
}

struct ListedGroup {
    id: String,
    direct_members: usize,
    record: RawGroup,
}

impl Google {
    fn new(keys: GoogleKeys) -> Result<Self, ConfigError> {
        let urls = [&keys.url, &keys.token_url];
        let per_minute = NonZeroU32::new(keys.queries_per_minute.get()?);
        let per_minute =
            per_minute.ok_or_else(|| keys.queries_per_minute.invalid("must be at least 1"))?;
        let pace = Arc::new(Pace::new(per_minute));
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
            client: ClientSettings::paced(
                keys.client,
                urls,
                ByteSize::mebibytes(64),
                pace.clone(),
            )?,
            pace,
            quota: keys.quota.get()?,
            poll: keys.polling.or(Duration::from_secs(60))?,
            url: keys.url,
            token_url: keys.token_url,
        })
    }

    fn endpoint(&self, name: &str) -> HttpUrl {
        self.url.below("admin/directory/v1").child(name)
    }

    fn listing(&self, name: &str, page_size: &str, query: Option<&String>) -> HttpUrl {
        let url = self
            .endpoint(name)
            .with_parameter("customer", &self.customer)
            .with_parameter("maxResults", page_size);
        (query.into_iter()).fold(url, |url, query| url.with_parameter("query", query))
    }

    async fn read_all(&self, session: &Session<'_>) -> Result<RawRecords, GoogleError> {
        let now = Timestamp::now().as_microsecond();
        let (mut users, mut user_ids) = (Vec::new(), UserIds::default());
        let read_users = session.list(
            self.listing("users", "500", self.users_query.as_ref()),
            "users",
            |user| {
                let record = records::user(user, &self.system_id, now);
                session.items.spend(record.keys.len())?;
                users.push(record);
                user_ids.add(user);
                Ok(())
            },
        );
        let (_, groups) = try_join(read_users, self.list_groups(session)).await?;
        Ok(RawRecords {
            groups: self.with_all_members(session, groups, &user_ids).await?,
            users,
            ..RawRecords::default()
        })
    }

    async fn list_groups(&self, session: &Session<'_>) -> Result<Vec<ListedGroup>, GoogleError> {
        let mut groups = Vec::new();
        let url = self.listing("groups", "200", self.groups_query.as_ref());
        let read = session.list(url, "groups", |group| {
            groups.push(ListedGroup {
                id: records::id(group),
                direct_members: records::direct_members(group),
                record: records::group(group),
            });
            Ok(())
        });
        read.await.map(|_| groups)
    }

    /// No group can be skipped: `directMembersCount` counts users, so one with 0 may hold groups.
    async fn with_all_members(
        &self,
        session: &Session<'_>,
        groups: Vec<ListedGroup>,
        user_ids: &UserIds,
    ) -> Result<Vec<RawGroup>, GoogleError> {
        let least_time = self.pace.time_for(groups.len());
        if least_time >= self.client.limits.deadline {
            // With room for further pages, and for what an earlier read has used.
            let (groups, minutes) = (groups.len(), least_time.as_secs() / 40 + 5);
            return Err(GoogleError::TooManyGroups { groups, minutes });
        }
        let reads = stream::iter(groups).map(async |group| {
            let id = group.id.clone();
            (id, self.with_members(session, group, user_ids).await)
        });
        let (mut reads, mut whole, mut lost) =
            (reads.buffered(CONCURRENCY), Vec::new(), HashMap::new());
        while let Some((id, outcome)) = reads.next().await {
            match outcome {
                Err(error) if error.is_not_found() => _ = lost.insert(id, error),
                outcome => whole.push(outcome?),
            }
        }
        // A read takes minutes, in which a group may be deleted. Only the list can vouch for that.
        if !lost.is_empty() {
            let mut listed = self.list_groups(session).await?.into_iter();
            if let Some(error) = listed.find_map(|group| lost.remove(&group.id)) {
                return Err(error);
            }
        }
        Ok(whole)
    }

    /// Google has flattened them already.
    async fn with_members(
        &self,
        session: &Session<'_>,
        mut group: ListedGroup,
        user_ids: &UserIds,
    ) -> Result<RawGroup, GoogleError> {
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
                });
            }
        }
        Ok(group.record)
    }
}

impl Source for Google {
    fn poll(&self) -> Duration {
        self.poll
    }

    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        let progress = &Progress::start();
        let account = &ServiceAccount::load(
            &self.credentials,
            &self.token_url,
            self.admin_email.as_deref(),
        )?;
        progress.begin("reading Google's directory".into());
        let on_shutdown = OnShutdown::Cancel(cx.shutdown.token());
        let latin1_paths = &Latin1Paths::default();
        let mut records = self.client.run(on_shutdown, async |client| {
            let session = Session {
                token: account.token(&client).await?.into(),
                client: client.within(self.quota),
                account,
                quota: self.quota,
                items: self.quota.items(),
                progress,
                latin1_paths,
            };
            Ok::<_, Failure>(self.read_all(&session).await?)
        })?;
        records.mark_strays(latin1_paths);
        Ok(records)
    }
}
