//! `type = "waldur"`: the accounts and project groups of some offerings, over Waldur's REST API.

mod api;
mod error;
mod people;

use std::collections::{BTreeMap, HashMap};

use futures_util::future::{try_join_all, try_join3};
use serde_json::Value;
use sup_config::{ConfigError, Id, Keys as _, Lazy, QuotaKeys, Secret, SecretKeys};
use sup_engine::{Context, Progress, Source, SourceKind};
use sup_io::failure::Failure;
use sup_io::json::Latin1Paths;
use sup_io::json::{list_field, text_or_empty as text};
use sup_io::quota::Quota;
use sup_io::size::ByteSize;
use sup_model::records::{Project, RawRecords};
use sup_model::uuid::Uuid;
use sup_net::http::{ClientKeys, ClientSettings, Credential, HttpUrl};
use sup_net::runtime::OnShutdown;
use sup_policy::accounts::SourceDefaults;

use api::Api;
use error::WaldurError;
use people::{Keys, OnMissingIds, People};

pub const KIND: SourceKind = SourceKind {
    name: "waldur",
    defaults: SourceDefaults {
        ids_come_from: Some("Waldur"),
        parks_leavers: true,
    },
    keys: WaldurKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Waldur::new(section.read()?)?)),
};

sup_config::keys! {
    /// Reads the users, project groups and SSH keys of offerings in [Waldur](../guides/waldur.md).
    struct WaldurKeys {
        /// Waldur's address, with or without `/api`.
        url: HttpUrl,
        /// The API token of somebody who manages the service provider. A token with fewer rights
        /// gets a short list, and no error.
        /// Default: required
        token: SecretKeys as secret,
        /// The offerings to read. Where they disagree about a person, the first one counts.
        /// Default: required
        offerings: Lazy<Vec<Id>>,
        /// With the service provider's UUID, SSH keys come from the provider's list. Without it,
        /// they come from each offering's `glauth_tree`.
        service_provider: Option<Id>,
        /// With `false`, SUP reads no SSH keys, as for a Waldur that lacks them.
        ssh_keys: bool = true,
        /// With `false`, SUP reads no project groups, as for a Waldur that lacks them.
        project_groups: bool = true,
        /// For an account without a uid or a primary gid. `"error"` refuses the account with a
        /// warning, which fails the sync under `--strict`. `"skip"` treats the account as absent.
        on_missing_posix_ids: OnMissingIds = "error",
        client: ClientKeys as shared,
        quota: QuotaKeys as group,
    }
}

struct Waldur {
    url: HttpUrl,
    token: Secret,
    /// Where they differ about a person, the first wins.
    offerings: Vec<Uuid>,
    service_provider: Option<Uuid>,
    reads_keys: bool,
    reads_groups: bool,
    on_missing_ids: OnMissingIds,
    client: ClientSettings,
    quota: Quota,
}

impl Waldur {
    fn new(keys: WaldurKeys) -> Result<Self, ConfigError> {
        let offerings = Vec::from_iter(keys.offerings.get()?.into_iter().map(|it| it.0));
        if offerings.is_empty() {
            return Err(keys.offerings.invalid("must list at least one"));
        }
        let url = keys.url;
        let names_api = url.to_string().trim_end_matches('/').ends_with("/api");
        Ok(Self {
            token: keys
                .token
                .require("the file that holds a Waldur API token")?,
            service_provider: keys.service_provider.map(|it| it.0),
            reads_keys: keys.ssh_keys,
            reads_groups: keys.project_groups,
            on_missing_ids: keys.on_missing_posix_ids,
            client: ClientSettings::new(keys.client, [&url], ByteSize::mebibytes(64))?,
            quota: keys.quota.get()?,
            url: if names_api { url } else { url.below("api") },
            offerings,
        })
    }

    /// One list for each offering, in their order.
    async fn for_offerings(
        &self,
        api: &Api<'_>,
        url: HttpUrl,
        filter: &str,
    ) -> Result<Vec<Value>, Failure> {
        let url = url.with_parameter("o", "created");
        let lists =
            (self.offerings.iter()).map(|it| api.list(url.clone().with_parameter(filter, &it.0)));
        Ok(try_join_all(lists).await?.into_iter().flatten().collect())
    }

    async fn accounts(&self, api: &Api<'_>) -> Result<Vec<Value>, Failure> {
        // The rest of a record is personal data that SUP has no use for.
        let url = self.url.below("marketplace-offering-users/");
        let url =
            (people::FIELDS.iter()).fold(url, |url, field| url.with_parameter("field", field));
        self.for_offerings(api, url, "offering_uuid").await
    }

    /// Offerings of one provider all give the same groups.
    async fn groups(&self, api: &Api<'_>) -> Result<Vec<Value>, Failure> {
        if !self.reads_groups {
            return Ok(Vec::new());
        }
        let url = self
            .url
            .below("marketplace-service-provider-project-groups/");
        let groups = self
            .for_offerings(api, url, "provider_offering_uuid")
            .await?;
        let by_uuid = BTreeMap::from_iter(groups.into_iter().map(|it| (text(&it, "uuid"), it)));
        Ok(by_uuid.into_values().collect())
    }

    fn project(&self, group: &Value) -> Project {
        let offerings = list_field(group, "offerings").iter();
        let offerings = Vec::from_iter(offerings.map(|it| Uuid::digits(&text(it, "uuid"))));
        Project {
            organization: text(group, "customer_slug"),
            is_served_here: self.offerings.iter().any(|it| offerings.contains(&it.0)),
            offerings,
        }
    }

    async fn keys(&self, api: &Api<'_>) -> Result<Keys, Failure> {
        if let Some(Uuid(provider)) = self.service_provider.as_ref().filter(|_| self.reads_keys) {
            let mut keys = HashMap::<_, Vec<String>>::new();
            let url = self
                .url
                .below(&format!("marketplace-service-providers/{provider}/keys/"));
            for key in api.list(url).await? {
                keys.entry(text(&key, "user_uuid"))
                    .or_default()
                    .push(text(&key, "public_key"));
            }
            return Ok(Keys::ByUserUuid(keys));
        }
        let mut keys = HashMap::<_, Vec<String>>::new();
        for Uuid(offering) in self.offerings.iter().filter(|_| self.reads_keys) {
            let url = self.url.below(&format!(
                "marketplace-provider-offerings/{offering}/glauth_tree/"
            ));
            let tree = api.get(&url).await?.0;
            for user in tree["users"].as_array().ok_or(WaldurError::Foreign(url))? {
                let own = list_field(user, "ssh_keys");
                api.items.spend(own.len())?;
                let own = own.iter().filter_map(Value::as_str);
                keys.entry((text(user, "username"), text(user, "uidnumber")))
                    .or_default()
                    .extend(own.map(String::from));
            }
        }
        Ok(Keys::ByAccount(keys))
    }
}

impl Source for Waldur {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        let progress = &Progress::start();
        let token = Credential::token(&self.token)?;
        progress.begin(format!("reading {}", self.url));
        let latin1_paths = &Latin1Paths::default();
        let on_shutdown = OnShutdown::Cancel(cx.shutdown.token());
        let (accounts, groups, keys) = self.client.run(on_shutdown, async |client| {
            let api = Api {
                token,
                client: client.within(self.quota),
                quota: self.quota,
                items: self.quota.items(),
                progress,
                latin1_paths,
            };
            try_join3(self.accounts(&api), self.groups(&api), self.keys(&api)).await
        })?;
        let people = People::of(&accounts, self.on_missing_ids)?;
        people
            .disagreements()
            .for_each(|warning| progress.warn(warning));
        let mut records = RawRecords {
            users: people.users(&keys),
            groups: groups.iter().map(|group| people.group(group)).collect(),
            projects: (groups.iter())
                .map(|group| (text(group, "name"), self.project(group)))
                .collect(),
            ..RawRecords::default()
        };
        records.mark_strays(latin1_paths);
        Ok(records)
    }
}
