//! `type = "scim"`: a full read of users and groups from a SCIM 2.0 server.

mod attributes;
mod choice;
mod error;
mod join;
mod listing;
mod members;
mod page;
mod paging;
mod parameters;
mod path;
mod preset;
pub mod pushed;
mod session;
mod settings;
mod validity;

use std::time::Duration;

use serde_json::Value;
use sup_config::Keys as _;
use sup_engine::{Context, Progress, Source, SourceKind};
use sup_io::failure::Failure;
use sup_model::records::RawRecords;
use sup_net::runtime::OnShutdown;
use sup_policy::access::Access;
use sup_policy::accounts::SourceDefaults;
use sup_policy::reads::{Earlier, Reading, Steadiness};

use attributes::{Group, Listed, User};
use choice::Choice;
use error::ScimError;
use members::Members;
use paging::{List, Pager};
use session::Session;
use settings::{Endpoint, Login, MemberSource, ScimKeys, Settings};

pub const KIND: SourceKind = SourceKind {
    name: "scim",
    defaults: SourceDefaults::NONE,
    keys: ScimKeys::DESCRIPTION,
    read: |section| Ok(Box::new(Settings::new(section.read()?)?)),
};

impl Source for Settings {
    fn fetch(&self, cx: &Context<'_>) -> Result<RawRecords, Failure> {
        let progress = &Progress::start();
        let on_shutdown = OnShutdown::Cancel(cx.shutdown.token());
        self.client.run(on_shutdown, async |client| {
            let session = Session::new(client, &self.login, self.quota)?;
            let mut records = self.read_all(&session, progress).await?;
            records.mark_strays(&session.latin1_paths);
            Ok(records)
        })
    }

    fn read(&self, cx: &Context<'_>, earlier: Earlier<'_>) -> Result<Reading, Failure> {
        if let Login::OAuth(oauth) = &self.login
            && let Some(mut token) = oauth.current.try_lock().filter(|_| !earlier.is_repeat)
        {
            *token = None;
        }
        Ok(Reading::new(self.fetch(cx)?, Steadiness::Unknown))
    }

    fn poll(&self) -> Duration {
        self.poll
    }

    fn caution(&self, access: &Access) -> Option<&'static str> {
        let relies_on_server = self.users.parameters.get(parameters::GROUPS).is_some()
            && self.chosen_groups.is_empty();
        (relies_on_server && access.admits_everyone()).then_some(
            "[source] users_parameters holds groups=, but a server may ignore that and send \
             everyone. Name those groups in [access] login too, or set [source] enforce_groups = true",
        )
    }
}

impl Settings {
    async fn read_all(
        &self,
        session: &Session<'_>,
        progress: &Progress,
    ) -> Result<RawRecords, ScimError> {
        progress.begin(format!("reading users from {}", self.users.url));
        let user = |resource: &Value| self.attributes.user(resource);
        let (mut users, users_at) = self.list(session, &self.users, &user, progress).await?;
        let Some(endpoint) = &self.groups else {
            return Ok(join::records(users, Vec::new()));
        };

        let read_groups = async |endpoint: &Endpoint| {
            (self.read_groups(session, endpoint, &users, &users_at, progress)).await
        };
        let groups = read_groups(endpoint).await?;
        if !self.chosen_groups.is_empty() {
            let mut choice = Choice::new(&self.chosen_groups, &users, &groups);
            if !choice.has_everyone()
                && !choice::is_made_by_server(session, &users_at, progress).await?
            {
                // A filter can hide a chosen group, or one that is nested in it.
                if endpoint.parameters.get("filter").is_some() {
                    let unfiltered = Endpoint {
                        parameters: endpoint.parameters.without_selection(),
                        ..endpoint.clone()
                    };
                    choice = Choice::new(
                        &self.chosen_groups,
                        &users,
                        &read_groups(&unfiltered).await?,
                    );
                }
                choice.apply(&mut users, progress);
            }
        }

        let records = join::records(users, groups);
        let has_no_members = records.groups.iter().all(|group| group.members.is_empty());
        if has_no_members && !records.groups.is_empty() && self.members != MemberSource::List {
            progress.warn(format_args!(
                "no group at {} has a member among the users. Check the token's rights, and \
                 [source.attributes] member_name. If they are all empty, set [source] members = \"list\"",
                endpoint.url
            ));
        }
        Ok(records)
    }

    async fn read_groups(
        &self,
        session: &Session<'_>,
        endpoint: &Endpoint,
        users: &[User],
        users_at: &Endpoint,
        progress: &Progress,
    ) -> Result<Vec<Group>, ScimError> {
        progress.begin(format!("reading groups from {}", endpoint.url));
        let group = |resource: &Value| self.attributes.group(resource);
        let (mut groups, groups_at) = self.list(session, endpoint, &group, progress).await?;

        progress.begin(format!("reading members from {}", endpoint.url));
        let members = Members {
            session,
            settings: self,
            users: users_at,
            groups: &groups_at,
            progress,
        };
        members.fill_in(&mut groups).await?;
        if self.members == MemberSource::Detect {
            join::add_claimed_members(users, &mut groups);
        }
        Ok(groups)
    }

    /// Also gives the endpoint with the spelling and the paging that the server turned out to have.
    async fn list<T: Listed>(
        &self,
        session: &Session<'_>,
        endpoint: &Endpoint,
        convert: &dyn Fn(&Value) -> T,
        progress: &Progress,
    ) -> Result<(Vec<T>, Endpoint), ScimError> {
        let read = async |endpoint: Endpoint| {
            let pager = Pager {
                session,
                url: endpoint.parameters.added_to(endpoint.url.clone()),
                page_size: endpoint.page_size,
                concurrency: self.concurrency,
                convert,
                progress,
            };
            let List { items, paging } = pager.read(endpoint.paging).await?;
            Ok::<_, ScimError>((items, Endpoint { paging, ..endpoint }))
        };
        match (read(endpoint.clone()).await, endpoint.respelled()) {
            (Err(first), Some(respelled)) if first.is_not_found() => {
                let second = read(respelled).await;
                second.map_err(|second| if second.is_not_found() { first } else { second })
            }
            (outcome, _) => outcome,
        }
    }
}
