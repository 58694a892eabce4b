//! SCIM's endpoints (RFC 7644, section 3), apart from HTTP's machinery.

use axum::http::{Method, StatusCode};
use serde_json::Value;
use sup_io::json;
use sup_io::json::shape::{self, LimitExceeded};
use sup_io::size::ByteSize;
use sup_io::text::some_of;
use tracing::warn;

use super::database::{Column, Database, Edits, Scope, Stored};
use super::problem::Problem;
use super::projection::Projection;
use super::resource::Resource;
use super::schema::Kind;
use super::search::{list_response, search};
use super::work::Work;
use super::{discovery, patch};

/// How far PATCH may grow a resource beyond what one request can hold.
const REQUESTS_PER_RESOURCE: usize = 8;

pub struct Call {
    pub method: Method,
    /// The URL up to and including `/scim/v2`, and what follows it.
    pub base: String,
    pub path: String,
    /// The query, as an object.
    pub parameters: Value,
    pub body: Vec<u8>,
    /// `[source] max_request_size`
    pub max_size: ByteSize,
}

pub enum Reply {
    Found(Value),
    Created { location: String, resource: Value },
    Done,
}

impl Reply {
    pub fn status(&self) -> StatusCode {
        match self {
            Self::Found(_) => StatusCode::OK,
            Self::Created { .. } => StatusCode::CREATED,
            Self::Done => StatusCode::NO_CONTENT,
        }
    }
}

impl Call {
    pub fn is_change(&self) -> bool {
        let is_search =
            self.method == Method::POST && self.path.trim_matches('/').ends_with(".search");
        !is_search && self.method != Method::GET
    }

    /// Only reads. The reply holds once `edits` are committed.
    pub fn answer(
        &self,
        database: &Database,
        work: &Work,
        edits: &mut Edits,
    ) -> Result<Reply, Problem> {
        work.read(self.body.len())?;
        let path = self.path.trim_matches('/');
        let (endpoint, id) = path.split_once('/').unwrap_or((path, ""));
        let mut kinds = Kind::ALL.into_iter();
        if let Some(kind) = kinds.find(|it| it.endpoint().eq_ignore_ascii_case(endpoint)) {
            return self.about(
                kind,
                id,
                Editor {
                    database,
                    work,
                    edits,
                },
            );
        }
        let described = match (endpoint.to_ascii_lowercase().as_str(), id) {
            (".search", "") if self.method == Method::POST => {
                return search(database, &Kind::ALL, &self.json()?, &self.base, work)
                    .map(Reply::Found);
            }
            ("serviceproviderconfig", "") => Some(discovery::provider_config(&self.base)),
            ("resourcetypes", _) => one_or_all(discovery::resource_types(&self.base), id),
            ("schemas", _) => one_or_all(discovery::schemas(&self.base), id),
            ("bulk" | "me", "") => return Err(Problem::Unsupported),
            _ => None,
        };
        match described.ok_or(Problem::NotFound)? {
            described if self.method == Method::GET => Ok(Reply::Found(described)),
            _ => Err(Problem::Method),
        }
    }

    fn json(&self) -> Result<Value, Problem> {
        shape::check(&self.body, self.max_size).map_err(|growth| match growth {
            LimitExceeded::Depth => Problem::Syntax("its body is nested too deeply"),
            LimitExceeded::Count(most, what) => Problem::PastSetting(most, what),
        })?;
        let paths = json::Latin1Paths::default();
        let body = json::parse_noting(&self.body, &paths)
            .ok()
            .filter(Value::is_object);
        // The database holds UTF-8, so no later sync could tell.
        let paths = Vec::from_iter(paths.take());
        if !paths.is_empty() {
            warn!(
                "a pushed path is not UTF-8, and is read as Latin-1: {} may be another path than \
                 was meant. Have the provider send UTF-8",
                some_of(&paths)
            );
        }
        body.ok_or(Problem::Syntax("its body is not a JSON object"))
    }

    fn about(&self, kind: Kind, id: &str, mut editor: Editor<'_>) -> Result<Reply, Problem> {
        let (database, work) = (editor.database, editor.work);
        let projection = Projection::new(kind, &self.parameters, &self.base)?;
        let list =
            |parameters| search(database, &[kind], parameters, &self.base, work).map(Reply::Found);
        let stored = || (database.find(kind, (Column::Id, id), work)?).ok_or(Problem::NotFound);
        let sent = || patch::from_nothing(kind, &self.json()?, work);
        let room = self.max_size.bytes().saturating_mul(REQUESTS_PER_RESOURCE);
        let found = |resource| Reply::Found(projection.show(resource));
        match (self.method.as_str(), id) {
            ("GET", "") => list(&self.parameters),
            ("POST", ".search") => list(&self.json()?),
            ("POST", "") => {
                let resource = editor.save(kind, sent()?, None, room)?;
                Ok(Reply::Created {
                    location: projection.location(&resource),
                    resource: projection.show(resource),
                })
            }
            (_, "") => Err(Problem::Method),
            ("GET", _) => Ok(found(stored()?.resource)),
            ("PUT", _) => {
                let (mut new, old) = (sent()?, stored()?);
                // Absent means active, and an update of the profile must bring nobody back.
                if old.resource["active"] == false && json::field(&new, "active").is_none() {
                    new["active"] = false.into();
                }
                editor.save(kind, new, Some(&old), room).map(found)
            }
            ("PATCH", _) => {
                let old = stored()?;
                let mut new = old.resource.clone();
                patch::apply(&mut new, kind, &self.json()?, work)?;
                let new = editor.save(kind, new, Some(&old), room)?;
                // A provider that adds one member has no use for all the others.
                let is_wanted = kind == Kind::User || !projection.is_default();
                Ok(if is_wanted { found(new) } else { Reply::Done })
            }
            ("DELETE", _) => {
                stored()?;
                editor.delete(kind, id).map(|()| Reply::Done)
            }
            _ => Err(Problem::Method),
        }
    }
}

fn one_or_all(all: Vec<Value>, id: &str) -> Option<Value> {
    let total = all.len();
    match id {
        "" => Some(list_response(all, 1, total)),
        id => all.into_iter().find(|it| it["id"] == id),
    }
}

struct Editor<'a> {
    database: &'a Database,
    work: &'a Work,
    edits: &'a mut Edits,
}

impl Editor<'_> {
    fn save(
        &mut self,
        kind: Kind,
        new: Value,
        stored: Option<&Stored>,
        most_bytes: usize,
    ) -> Result<Value, Problem> {
        let old = stored.map(|it| &it.resource);
        let resource = Resource::new(kind, new, old)?;
        let (body, naming) = (resource.body(), kind.naming_attribute());
        if old.is_none_or(|old| old[naming] != body[naming]) {
            let name = json::text_or_empty(body, naming);
            let namesake = self.database.find(kind, (Column::Name, &name), self.work)?;
            if namesake.is_some_and(|other| other.resource["id"] != body["id"]) {
                return Err(Problem::Taken(naming));
            }
        }
        if old != Some(body) {
            let text = body.to_string();
            // One that is over a limit which has been lowered since can still lose a member.
            if text.len() > most_bytes && old.is_none_or(|old| text.len() > old.to_string().len()) {
                return Err(Problem::PastSetting(most_bytes, "bytes in a resource"));
            }
            (self.edits).put(kind, &resource, text, stored.map(|it| it.checksum));
        }
        Ok(resource.into_body())
    }

    fn delete(&mut self, kind: Kind, id: &str) -> Result<(), Problem> {
        let (database, work) = (self.database, self.work);
        database.each(Kind::Group, Scope::Mentioning(id), work, |old| {
            if kind == Kind::Group && old.resource["id"] == id {
                return Ok(());
            }
            let mut new = old.resource.clone();
            if let Some(Value::Array(members)) = new.get_mut("members") {
                members.retain(|member| member["value"] != id);
            }
            self.save(Kind::Group, new, Some(&old), usize::MAX)
                .map(drop)
        })?;
        self.edits.delete(kind, id);
        Ok(())
    }
}
