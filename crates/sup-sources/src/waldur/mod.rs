//! `type = "waldur"`: the accounts and project groups of some offerings, over Waldur's REST API.

mod account;
mod api;
mod error;
mod events;
mod optional;
mod people;
mod projects;
mod requests;
mod token;
mod tree;

use std::cell::RefCell;
use std::time::Duration;

use sup_config::{ConfigError, Id, Keys as _, Lazy, PollKeys, QuotaKeys, Secret, SecretKeys};
use sup_engine::{Context, Progress, Source, SourceKind, Watch};
use sup_io::failure::Failure;
use sup_io::json::Latin1Paths;
use sup_io::json::text_or_empty as text;
use sup_io::quota::Quota;
use sup_io::size::ByteSize;
use sup_model::records::RawRecords;
use sup_net::http::{ClientKeys, ClientSettings, HttpUrl};
use sup_net::runtime::OnShutdown;
use sup_policy::accounts::SourceDefaults;
use sup_store::Store;

use account::Offering;
use api::Api;
use error::WaldurError;
use events::{EventKeys, Events};
use optional::OptionalAnswers;
use people::{OnMissingIds, People};
use projects::Projects;
use requests::{Replies, Requests, Scope};
use token::Token;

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
        /// A personal or classic token of somebody who manages the service provider. A token with
        /// fewer rights gets a short list, and no error.
        /// Default: required
        token: SecretKeys as secret,
        /// The offerings to read. Where they disagree about a newcomer, the first one counts.
        /// Default: required
        offerings: Lazy<Vec<Id>>,
        /// With the service provider's UUID, SSH keys come from the provider's list. Without it,
        /// and for people whom that list lacks, they come from each offering's `glauth_tree`.
        service_provider: Option<Id>,
        /// With `false`, SUP reads no SSH keys, as for a Waldur that lacks them.
        ssh_keys: bool = true,
        /// With `false`, SUP reads no project groups, as for a Waldur that lacks them.
        project_groups: bool = true,
        /// With `false`, SUP does not read `glauth_tree`, and so does not see that somebody has lost
        /// their last role. That needs `service_provider`, or `ssh_keys = false`.
        glauth_tree: Lazy<bool> = true,
        /// With `false`, people need no consent to an offering's terms of service, as for a Waldur
        /// that does not enforce it.
        /// Consent to an older version of the terms counts until Waldur revokes it.
        require_consent: bool = true,
        /// For an account without a uid or a primary gid. `"error"` refuses the account with a
        /// warning, which fails the sync under `--strict`. `"skip"` treats the account as absent.
        on_missing_posix_ids: OnMissingIds = "error",
        watching: EventKeys as group,
        polling: PollKeys as shared,
        client: ClientKeys as shared,
        quota: QuotaKeys as group,
    }
}

struct Waldur {
    scope: Scope,
    token: Secret,
    requires_consent: bool,
    on_missing_ids: OnMissingIds,
    client: ClientSettings,
    quota: Quota,
    poll: Duration,
    /// `None` without events.
    broker: Option<HttpUrl>,
    events: RefCell<events::State>,
}

impl Waldur {
    fn new(keys: WaldurKeys) -> Result<Self, ConfigError> {
        let offerings = Vec::from_iter(keys.offerings.get()?.into_iter().map(|it| it.0));
        if offerings.is_empty() {
            return Err(keys.offerings.invalid("must list at least one"));
        }
        let reads_trees = keys.glauth_tree.get()?;
        if !reads_trees && keys.ssh_keys && keys.service_provider.is_none() {
            let why = "is false, but the SSH keys come from there. Set service_provider, or ssh_keys = false";
            return Err(keys.glauth_tree.invalid(why));
        }
        let url = keys.url;
        let names_api = url.to_string().trim_end_matches('/').ends_with("/api");
        let broker = keys.watching.broker(&url)?;
        let urls = [&url].into_iter().chain(&broker);
        Ok(Self {
            token: keys
                .token
                .require("the file that holds a Waldur API token")?,
            requires_consent: keys.require_consent,
            on_missing_ids: keys.on_missing_posix_ids,
            client: ClientSettings::new(keys.client, urls, ByteSize::mebibytes(64))?,
            quota: keys.quota.get()?,
            poll: keys.polling.or(Duration::from_secs(60))?,
            broker,
            events: RefCell::default(),
            scope: Scope {
                url: if names_api { url } else { url.below("api") },
                offerings,
                service_provider: keys.service_provider.map(|it| it.0),
                reads_keys: keys.ssh_keys,
                reads_groups: keys.project_groups,
                reads_trees,
            },
        })
    }

    fn records(&self, replies: Replies, progress: &Progress) -> Result<RawRecords, WaldurError> {
        let mut accounts = Vec::new();
        for (records, tree) in replies.accounts.into_iter().zip(&replies.trees) {
            let offering = Offering {
                tree: tree.as_ref(),
                deactivated: &replies.deactivated,
                requires_consent: self.requires_consent,
            };
            accounts.extend(offering.judge(records)?);
        }
        let people = People::of(&accounts, self.on_missing_ids);
        people
            .disagreements()
            .for_each(|warning| progress.warn(warning));
        let projects = Projects::new(&self.scope.offerings, &replies.resources);
        let groups = (replies.groups.iter()).map(|it| people.group(it, projects.may_grant(it)));
        Ok(RawRecords {
            users: people.users(&replies.keys),
            groups: groups.collect::<Result<_, _>>()?,
            projects: (replies.groups.iter())
                .map(|group| (text(group, "name"), projects.project(group)))
                .collect(),
            ..RawRecords::default()
        })
    }
}

impl Source for Waldur {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        let progress = &Progress::start();
        let token = Token::read(&self.token)?;
        progress.begin(format!("reading {}", self.scope.url));
        let (latin1_paths, optional) = (&Latin1Paths::default(), OptionalAnswers::load(cx));
        let on_shutdown = OnShutdown::Cancel(cx.shutdown.token());
        let replies = self.client.run(on_shutdown, async |client| {
            let api = Api {
                token,
                client: client.within(self.quota),
                quota: self.quota,
                items: self.quota.items(),
                progress,
                latin1_paths,
            };
            let requests = Requests {
                scope: &self.scope,
                api,
                optional: &optional,
            };
            Ok::<_, Failure>(requests.make_all().await?)
        })?;
        let mut records = self.records(replies, progress)?;
        records.mark_strays(latin1_paths);
        optional.save(cx)?;
        Ok(records)
    }

    fn watch(&self, _: &Store) -> Option<Box<dyn Watch + '_>> {
        Some(Box::new(Events {
            scope: &self.scope,
            token: &self.token,
            client: &self.client,
            broker: self.broker.as_ref()?,
            poll: self.poll,
            state: &self.events,
        }))
    }

    fn poll(&self) -> Duration {
        self.poll
    }
}
