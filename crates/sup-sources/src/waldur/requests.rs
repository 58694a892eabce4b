//! All that a sync asks of Waldur, side by side.

use std::collections::{BTreeMap, HashMap, HashSet};

use futures_util::future::{try_join_all, try_join3};
use serde_json::Value;
use sup_io::json::{list_field, text_or_empty as text};
use sup_model::uuid::Uuid;
use sup_net::http::HttpUrl;

use super::api::Api;
use super::error::WaldurError;
use super::optional::OptionalAnswers;
use super::people::Keys;
use super::projects::{RESOURCE_FIELDS, RESOURCE_STATES};
use super::tree::Tree;
use super::{account, tree};

pub struct Scope {
    pub url: HttpUrl,
    /// Where they differ about a person, the first wins.
    pub offerings: Vec<Uuid>,
    pub service_provider: Option<Uuid>,
    pub reads_keys: bool,
    pub reads_groups: bool,
    pub reads_trees: bool,
}

pub struct Replies {
    /// For each offering, in their order.
    pub accounts: Vec<Vec<Value>>,
    /// Likewise.
    pub trees: Vec<Option<Tree>>,
    pub deactivated: HashSet<String>,
    pub groups: Vec<Value>,
    pub resources: Vec<Value>,
    pub keys: Keys,
}

pub struct Requests<'a> {
    pub scope: &'a Scope,
    pub api: Api<'a>,
    pub optional: &'a OptionalAnswers,
}

fn with_each(url: HttpUrl, parameter: &str, values: &[&str]) -> HttpUrl {
    (values.iter()).fold(url, |url, value| url.with_parameter(parameter, value))
}

impl Requests<'_> {
    pub async fn make_all(&self) -> Result<Replies, WaldurError> {
        let trees = try_join_all(self.scope.offerings.iter().map(|it| self.tree(it)));
        let (accounts, groups, keys) =
            try_join3(self.accounts(), self.groups(), self.providers_keys()).await?;
        // Apart, so that fewer large replies are in memory at once.
        let (trees, deactivated, resources) =
            try_join3(trees, self.deactivated(), self.resources()).await?;
        if keys.is_some() {
            self.warn_of_unshared(&trees).await;
        }
        let keys = Keys {
            by_account: self.keys_in(&trees)?,
            by_user_uuid: keys.unwrap_or_default(),
        };
        Ok(Replies {
            accounts,
            trees,
            deactivated,
            groups,
            resources,
            keys,
        })
    }

    /// One list for each offering, in their order.
    async fn for_offerings(
        &self,
        url: HttpUrl,
        filter: &str,
    ) -> Result<Vec<Vec<Value>>, WaldurError> {
        let url = url.with_parameter("o", "created");
        let offerings = self.scope.offerings.iter();
        try_join_all(offerings.map(|it| self.api.list(url.clone().with_parameter(filter, &it.0))))
            .await
    }

    async fn accounts(&self) -> Result<Vec<Vec<Value>>, WaldurError> {
        // The rest of a record is personal data that SUP has no use for.
        let url = self.scope.url.below("marketplace-offering-users/");
        let url = with_each(url, "field", &account::FIELDS);
        self.for_offerings(url, "offering_uuid").await
    }

    async fn tree(&self, Uuid(offering): &Uuid) -> Result<Option<Tree>, WaldurError> {
        if !self.scope.reads_trees {
            return Ok(None);
        }
        let path = format!("marketplace-provider-offerings/{offering}/glauth_tree/");
        let url = self.scope.url.below(&path);
        let gives_keys = self.scope.reads_keys && self.scope.service_provider.is_none();
        let outcome = match self.api.get(&url).await {
            Err(error) if gives_keys => return Err(error),
            outcome => outcome,
        };
        let Some((reply, _)) = self.optional.accept(path, outcome)? else {
            self.api.progress.warn(format_args!(
                "Waldur does not offer {url} to this token, so people who lose their last role are not \
                 parked. Upgrade Waldur, check the token's rights, or set [source] glauth_tree = false"
            ));
            return Ok(None);
        };
        let tree = Tree::new(reply).ok_or(WaldurError::Foreign(url))?;
        let keys = tree.users().map(|it| list_field(it, "ssh_keys").len());
        self.api.items.spend(keys.sum())?;
        Ok(Some(tree))
    }

    /// Only staff and support see them. Nothing in an offering user or the tree tells.
    async fn deactivated(&self) -> Result<HashSet<String>, WaldurError> {
        let path = "users/";
        let url = self
            .scope
            .url
            .below(path)
            .with_parameter("is_active", "false");
        let users = self
            .api
            .list(with_each(url, "field", &["uuid", "is_active"]))
            .await;
        let users = self
            .optional
            .accept(path.into(), users)?
            .unwrap_or_default();
        let deactivated = users.iter().filter(|it| it["is_active"] == false);
        Ok(deactivated
            .map(|it| Uuid::digits(&text(it, "uuid")))
            .collect())
    }

    /// Offerings of one provider all give the same groups.
    async fn groups(&self) -> Result<Vec<Value>, WaldurError> {
        if !self.scope.reads_groups {
            return Ok(Vec::new());
        }
        let url = (self.scope.url).below("marketplace-service-provider-project-groups/");
        let lists = self.for_offerings(url, "provider_offering_uuid").await?;
        let groups = lists.into_iter().flatten();
        let by_uuid = BTreeMap::from_iter(groups.map(|it| (text(&it, "uuid"), it)));
        Ok(by_uuid.into_values().collect())
    }

    async fn resources(&self) -> Result<Vec<Value>, WaldurError> {
        if !self.scope.reads_groups {
            return Ok(Vec::new());
        }
        let path = "marketplace-provider-resources/";
        let url = with_each(self.scope.url.below(path), "field", &RESOURCE_FIELDS);
        let url = with_each(url, "state", &RESOURCE_STATES);
        let lists = self.for_offerings(url, "offering_uuid").await;
        let lists = self.optional.accept(path.into(), lists)?;
        Ok(lists.into_iter().flatten().flatten().collect())
    }

    async fn providers_keys(&self) -> Result<Option<HashMap<String, Vec<String>>>, WaldurError> {
        let provider = self.scope.service_provider.as_ref();
        let Some(Uuid(provider)) = provider.filter(|_| self.scope.reads_keys) else {
            return Ok(None);
        };
        let path = format!("marketplace-service-providers/{provider}/keys/");
        let mut keys = HashMap::<_, Vec<String>>::new();
        for key in self.api.list(self.scope.url.below(&path)).await? {
            keys.entry(text(&key, "user_uuid"))
                .or_default()
                .push(text(&key, "public_key"));
        }
        Ok(Some(keys))
    }

    /// Only a tree has the keys of their people. It is advice, so a refusal fails nothing.
    async fn warn_of_unshared(&self, trees: &[Option<Tree>]) {
        let offerings = self.scope.offerings.iter().zip(trees);
        for (Uuid(offering), _) in offerings.filter(|(_, tree)| tree.is_none()) {
            let path = format!("marketplace-provider-offerings/{offering}/");
            let url = self
                .scope
                .url
                .below(&path)
                .with_parameter("field", "shared");
            if matches!(self.api.get(&url).await, Ok((it, _)) if it["shared"] == false) {
                self.api.progress.warn(format_args!(
                    "the offering {offering} is not shared, so the provider's list lacks the SSH \
                     keys of people who are only there. SUP needs its glauth_tree for them"
                ));
            }
        }
    }

    fn keys_in(
        &self,
        trees: &[Option<Tree>],
    ) -> Result<HashMap<(String, String), Vec<String>>, WaldurError> {
        let mut keys = HashMap::<_, Vec<String>>::new();
        let trees = trees.iter().flatten().filter(|_| self.scope.reads_keys);
        for user in trees.flat_map(Tree::users) {
            let own = match tree::keys_of(user) {
                Err(_) if self.scope.service_provider.is_some() => continue,
                own => own?,
            };
            keys.entry((text(user, "username"), text(user, "uidnumber")))
                .or_default()
                .extend(own);
        }
        Ok(keys)
    }
}
