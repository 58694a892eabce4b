//! A directory that is served in one provider's way, as far as its documentation tells.

use serde_json::{Value, json};

use super::TOKEN;
use crate::http::{Reply, Request, ScriptedHttp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Paging {
    Index,
    /// Cursors unasked, `resources` in lower case, no total, and `startIndex` refused.
    Entra,
    /// Cursors only when asked. Otherwise one page, whose total is its own length.
    Aws,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Members {
    Listed,
    /// Only in `Groups/ID?attributes=members`.
    OnRequest,
    /// Always an empty list; the filter on users tells.
    ByFilter,
}

#[derive(Clone)]
pub struct StandIn {
    pub users: Vec<Value>,
    pub groups: Vec<Value>,
    pub paging: Paging,
    pub members: Members,
    pub largest_page: usize,
    pub ignores_filters: bool,
    pub endpoints: [&'static str; 2],
}

/// A reply that holds a whole list.
pub fn list(resources: &[Value]) -> Value {
    json!({ "totalResults": resources.len(), "Resources": resources })
}

impl StandIn {
    pub fn plain(users: Vec<Value>, groups: Vec<Value>) -> Self {
        Self {
            users,
            groups,
            paging: Paging::Index,
            members: Members::Listed,
            largest_page: 100,
            ignores_filters: false,
            endpoints: ["/Users", "/Groups"],
        }
    }

    pub fn like_entra(mut self) -> Self {
        (self.paging, self.members) = (Paging::Entra, Members::ByFilter);
        self.endpoints = ["/users", "/groups"];
        self
    }

    pub fn like_aws(mut self) -> Self {
        (self.paging, self.members) = (Paging::Aws, Members::ByFilter);
        self
    }

    pub fn like_keycloak(mut self) -> Self {
        self.members = Members::OnRequest;
        self
    }

    pub fn start(self) -> ScriptedHttp {
        ScriptedHttp::start(move |request| self.reply(request))
    }

    /// Lets `alter` change each page of users before it is sent.
    pub fn start_altered(
        self,
        alter: impl Fn(&Request, &mut Value) + Send + Sync + 'static,
    ) -> ScriptedHttp {
        ScriptedHttp::start(move |request| match self.answer(request) {
            Ok(mut page) if request.path == self.endpoints[0] => {
                alter(request, &mut page);
                Reply::json(&page)
            }
            _ => self.reply(request),
        })
    }

    pub fn reply(&self, request: &Request) -> Reply {
        if request.header("Authorization") != Some(&format!("Bearer {TOKEN}")) {
            return Reply::status(401);
        }
        self.answer(request)
            .map_or_else(Reply::status, |body| Reply::json(&body))
    }

    /// The body, or the status of the refusal. The token is not checked.
    pub fn answer(&self, request: &Request) -> Result<Value, u16> {
        let [users, groups] = self.endpoints;
        if request.path == users {
            return self.page(request, self.filtered_users(request)?);
        }
        if request.path == groups {
            let shown = Vec::from_iter(self.groups.iter().map(|group| self.shown(group, false)));
            return self.page(request, shown.iter().collect());
        }
        let id = request.path.strip_prefix(&format!("{groups}/"));
        let group = id.and_then(|id| self.group(id)).ok_or(404_u16)?;
        let is_asked = request.parameter("attributes").as_deref() == Some("members");
        Ok(self.shown(group, is_asked))
    }

    fn group(&self, id: &str) -> Option<&Value> {
        self.groups.iter().find(|group| group["id"] == id)
    }

    fn shown(&self, group: &Value, is_asked_for_members: bool) -> Value {
        let mut group = group.clone();
        match self.members {
            Members::Listed => {}
            Members::OnRequest if is_asked_for_members => {}
            Members::OnRequest => drop(group.as_object_mut().unwrap().remove("members")),
            Members::ByFilter => group["members"] = json!([]),
        }
        group
    }

    fn filtered_users(&self, request: &Request) -> Result<Vec<&Value>, u16> {
        let Some(filter) = request
            .parameter("filter")
            .filter(|_| !self.ignores_filters)
        else {
            return Ok(self.users.iter().collect());
        };
        let id = filter.strip_prefix("groups.value eq ");
        let id = id
            .filter(|_| self.members == Members::ByFilter)
            .ok_or(400_u16)?;
        let members = self
            .group(id.trim_matches('"'))
            .and_then(|it| it["members"].as_array());
        let is_member = |user: &&Value| {
            (members.into_iter().flatten()).any(|member| member["value"] == user["id"])
        };
        Ok(self.users.iter().filter(is_member).collect())
    }

    fn page(&self, request: &Request, all: Vec<&Value>) -> Result<Value, u16> {
        let number = |name| {
            request
                .parameter(name)
                .map(|text| text.parse::<usize>().unwrap())
        };
        let count = number("count").unwrap_or(usize::MAX).min(self.largest_page);
        let from = |skipped| Vec::from_iter(all.iter().skip(skipped).take(count));
        // Cursors hold what must be encoded, as those of AWS do.
        let by_cursor = |key: &str, cursor: &str| {
            let skipped: usize = match cursor {
                "" => 0,
                _ => cursor.strip_prefix("+/=:").ok_or(400_u16)?.parse().unwrap(),
            };
            let mut page = json!({ key: from(skipped), "itemsPerPage": count });
            if skipped + count < all.len() {
                page["nextCursor"] = format!("+/=:{}", skipped + count).into();
            }
            Ok(page)
        };
        match (self.paging, request.parameter("cursor")) {
            (Paging::Index, _) => {
                let start = number("startIndex").unwrap_or(1);
                Ok(
                    json!({ "totalResults": all.len(), "startIndex": start, "Resources": from(start - 1) }),
                )
            }
            (Paging::Entra, _) if number("startIndex").is_some() => Err(400),
            (Paging::Entra, cursor) => by_cursor("resources", &cursor.unwrap_or_default()),
            (Paging::Aws, Some(cursor)) => by_cursor("Resources", &cursor),
            (Paging::Aws, None) => {
                Ok(json!({ "totalResults": from(0).len(), "startIndex": 1, "Resources": from(0) }))
            }
        }
    }
}
