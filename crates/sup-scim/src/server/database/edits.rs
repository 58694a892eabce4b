//! What one request changes. It is worked out before the database is locked.

use rusqlite::{Connection, ErrorCode, params};
use serde_json::Value;
use sup_io::json;

use crate::server::error::Fault;
use crate::server::problem::Problem;
use crate::server::resource::Resource;
use crate::server::schema::Kind;

#[derive(Default)]
pub struct Edits(Vec<Edit>);

struct Edit {
    kind: Kind,
    id: String,
    /// `None` deletes it.
    row: Option<Row>,
}

struct Row {
    folded_name: String,
    external_id: Option<String>,
    body: String,
    checksum: u32,
    /// The checksum of the row that it was made from.
    replaces: Option<u32>,
}

impl Edits {
    /// `body` is the resource as JSON.
    pub fn put(&mut self, kind: Kind, resource: &Resource, body: String, replaces: Option<u32>) {
        self.put_value(kind, resource.body(), body, replaces);
    }

    /// One that a database has held before.
    pub(super) fn put_back(&mut self, kind: Kind, resource: &Value) {
        self.put_value(kind, resource, resource.to_string(), None);
    }

    fn put_value(&mut self, kind: Kind, resource: &Value, body: String, replaces: Option<u32>) {
        let field = |key| json::text_or_empty(resource, key);
        let row = Some(Row {
            folded_name: field(kind.naming_attribute()).to_lowercase(),
            external_id: resource["externalId"].as_str().map(Into::into),
            checksum: crc32fast::hash(body.as_bytes()),
            body,
            replaces,
        });
        let id = field("id");
        self.0.push(Edit { kind, id, row });
    }

    pub fn delete(&mut self, kind: Kind, id: &str) {
        let (id, row) = (id.into(), None);
        self.0.push(Edit { kind, id, row });
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// If so, losing them would give nobody access.
    pub(super) fn only_create(&self) -> bool {
        let creates = |edit: &Edit| edit.row.as_ref().is_some_and(|it| it.replaces.is_none());
        self.0.iter().all(creates)
    }

    pub(crate) fn only_change_a_user(&self) -> bool {
        matches!(&self.0[..], [it] if it.kind == Kind::User && it.row.is_some())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Within a transaction. Fails if another request has changed a row, or taken a name, meanwhile.
    pub(super) fn write(&self, connection: &Connection) -> Result<(), Problem> {
        self.0
            .iter()
            .try_for_each(|edit| match edit.write(connection) {
                Ok(0) => Err(Problem::Overtaken),
                Ok(_) => Ok(()),
                Err(it) if it.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => {
                    Err(Problem::Overtaken)
                }
                Err(cause) => Err(Fault::from(cause).into()),
            })
    }
}

impl Edit {
    /// Gives the number of rows that it has changed.
    fn write(&self, connection: &Connection) -> rusqlite::Result<usize> {
        let (kind, id) = (self.kind.name(), &self.id);
        let Some(row) = &self.row else {
            let delete = "DELETE FROM resources WHERE kind = ? AND id = ?";
            return connection.execute(delete, params![kind, id]);
        };
        let (name, external_id, body, sum) =
            (&row.folded_name, &row.external_id, &row.body, row.checksum);
        match row.replaces {
            None => connection.execute(
                "INSERT INTO resources (kind, id, folded_name, external_id, body, checksum)
                 VALUES (?, ?, ?, ?, ?, ?)",
                params![kind, id, name, external_id, body, sum],
            ),
            Some(old) => connection.execute(
                "UPDATE resources SET folded_name = ?, external_id = ?, body = ?, checksum = ?
                 WHERE kind = ? AND id = ? AND checksum = ?",
                params![name, external_id, body, sum, kind, id, old],
            ),
        }
    }
}
