//! Asks for the members of groups, where a server leaves them out of its list.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use sup_engine::Progress;
use sup_io::json;

use super::attributes::{Group, Reference, id_of};
use super::error::{Fault, ScimError, if_supported};
use super::paging::Pager;
use super::session::Session;
use super::settings::{Endpoint, MemberSource, Settings};

/// Well-formed for servers that check, and the id of no group.
pub const NO_SUCH_GROUP: &str = "00000000-0000-4000-8000-000000000000";

pub struct Members<'a> {
    pub session: &'a Session<'a>,
    pub settings: &'a Settings,
    pub users: &'a Endpoint,
    pub groups: &'a Endpoint,
    pub progress: &'a Progress,
}

impl Members<'_> {
    pub async fn fill_in(&self, groups: &mut [Group]) -> Result<(), ScimError> {
        let source = match self.settings.members {
            _ if groups.is_empty() => MemberSource::List,
            MemberSource::Detect => self.detect(groups).await?,
            MemberSource::Filter => self.check_filter().await.map(|()| MemberSource::Filter)?,
            chosen => chosen,
        };
        let fill = async |group: &mut Group| {
            group.members = match (source, &group.id) {
                (MemberSource::Group, Some(id)) => self.ask_group(id).await?,
                (MemberSource::Filter, Some(id)) => self.ask_users(id).await?,
                _ => return Ok(()),
            };
            Ok(())
        };
        let filled = stream::iter(groups).map(fill);
        filled
            .buffer_unordered(self.settings.concurrency)
            .try_collect()
            .await
    }

    /// A list that shows any member shows them all. Otherwise the first way to yield one is taken.
    async fn detect(&self, groups: &[Group]) -> Result<MemberSource, ScimError> {
        if groups.iter().any(|group| !group.members.is_empty()) {
            return Ok(MemberSource::List);
        }
        let may_filter = if_supported(self.check_filter().await)?.is_some();
        let try_both = async |id: &str| -> Result<_, ScimError> {
            if if_supported(self.ask_group(id).await)?.is_some_and(|members| !members.is_empty()) {
                return Ok(Some(MemberSource::Group));
            }
            let has_any =
                may_filter && if_supported(self.users_in(id).has_any().await)? == Some(true);
            Ok(has_any.then_some(MemberSource::Filter))
        };
        let ids = Vec::from_iter(groups.iter().filter_map(|group| group.id.as_deref()));
        // The first group settles it as a rule, so it is tried alone.
        for batch in ids.chunks(1).take(1).chain(ids.get(1..)) {
            let tries = stream::iter(batch.iter().copied()).map(&try_both);
            let mut tries = tries.buffered(self.settings.concurrency);
            while let Some(outcome) = tries.try_next().await? {
                if let Some(source) = outcome {
                    return Ok(source);
                }
            }
        }
        Ok(MemberSource::List)
    }

    /// A server that finds members of a group that does not exist would find everyone in each.
    async fn check_filter(&self) -> Result<(), ScimError> {
        match if_supported(self.users_in(NO_SUCH_GROUP).has_any().await)? {
            Some(true) => Err(Fault::IgnoredFilter.at(&self.users.url)),
            Some(false) | None => Ok(()),
        }
    }

    async fn ask_group(&self, id: &str) -> Result<Vec<Reference>, ScimError> {
        let parameters = self.groups.parameters.without_selection();
        let url = parameters.added_to(self.groups.url.child(id));
        let url = url.with_parameter("attributes", "members");
        let group = self.session.get(&url).await?;
        match id_of(&group) {
            Some(answered) if answered == id => {}
            None if json::field(&group, "members").is_some() => {}
            _ => return Err(Fault::NotTheGroup.at(&url)),
        }
        let members = self.settings.attributes.members(&group);
        self.session.spend(members.len(), &url)?;
        self.progress.advance(members.len());
        Ok(members)
    }

    async fn ask_users(&self, id: &str) -> Result<Vec<Reference>, ScimError> {
        let list = self.users_in(id).read(self.users.paging).await?;
        Ok(list.items.into_iter().map(Reference::to_user).collect())
    }

    /// The users' own filter is left out, since AWS refuses two. Those it hides join no group.
    fn users_in(&self, group_id: &str) -> Pager<'_, Option<String>> {
        let parameters = self.users.parameters.without_selection();
        let filter = format!("groups.value eq {}", Value::from(group_id));
        Pager {
            session: self.session,
            url: (parameters.added_to(self.users.url.clone())).with_parameter("filter", &filter),
            page_size: self.users.page_size,
            // The groups are already asked for side by side.
            concurrency: 1,
            convert: &id_of,
            progress: self.progress,
        }
    }
}
