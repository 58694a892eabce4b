//! `type = "scim"`: a full read of users and groups from a SCIM 2.0 server.

mod attributes;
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

pub use error::ScimError;

use super::{Fetch, Kind, RawRecords};
use crate::console::Progress;
use crate::error::Error;
use crate::quota::Quota;
use attributes::Listed;
use members::{MemberSource, Members};
use paging::{List, Pager};
use serde_json::Value;
use session::Session;
use settings::{Endpoint, Settings};

pub(super) const KIND: Kind = Kind {
    keys: &[
        settings::KEYS,
        crate::remote::http::ClientSettings::KEYS,
        Quota::KEYS,
    ],
    read: |section| Ok(super::Source::Records(Box::new(Settings::read(section)?))),
};

impl Fetch for Settings {
    fn fetch(&self, progress: &Progress) -> Result<RawRecords, Error> {
        let session = Session::new(self.client.client()?, &self.login, self.quota)?;
        (self.client.limits).run(async { Ok(self.read_all(&session, progress).await?) })
    }

    fn asks_for_groups_only(&self) -> bool {
        self.users.parameters.get("groups").is_some()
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
        let (users, users_at) = self.list(session, &self.users, &user, progress).await?;
        let Some(endpoint) = &self.groups else {
            return Ok(join::records(users, Vec::new()));
        };

        progress.begin(format!("reading groups from {}", endpoint.url));
        let group = |resource: &Value| self.attributes.group(resource);
        let (mut groups, groups_at) = self.list(session, endpoint, &group, progress).await?;

        progress.begin(format!("reading members from {}", endpoint.url));
        let members = Members {
            session,
            settings: self,
            users: &users_at,
            groups: &groups_at,
            progress,
        };
        members.fill_in(&mut groups).await?;
        if self.members == MemberSource::Detect {
            join::add_claimed_members(&users, &mut groups);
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
