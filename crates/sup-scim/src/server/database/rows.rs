//! Finding resources.

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, Row, params_from_iter};
use serde_json::Value;

use crate::server::error::Fault;
use crate::server::schema::Kind;

pub enum Scope<'a> {
    All,
    Page {
        skip: usize,
        take: usize,
    },
    /// Those that have any of these values.
    Having(&'a [(Column, &'a str)]),
    /// With this text anywhere in it.
    Mentioning(&'a str),
}

/// One that has an index.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Column {
    Id,
    Name,
    ExternalId,
}

pub struct Stored {
    pub resource: Value,
    pub checksum: u32,
}

impl Scope<'_> {
    /// What follows `WHERE`, and its values from the second on. The first is the kind.
    fn condition(&self) -> (String, Vec<Sql>) {
        let number = |number: usize| Sql::Integer(number.try_into().unwrap_or(i64::MAX));
        match *self {
            Self::All => ("kind = ?1 ORDER BY key".into(), Vec::new()),
            Self::Page { skip, take } => (
                "kind = ?1 ORDER BY key LIMIT ?, ?".into(),
                vec![number(skip), number(take)],
            ),
            Self::Mentioning(part) => (
                "kind = ?1 AND instr(body, ?)".into(),
                vec![Sql::Text(part.into())],
            ),
            // Nearly every request asks for one, and this is much quicker to compile.
            Self::Having(&[(column, value)]) => (
                format!("kind = ?1 AND {} = ?", column.name()),
                vec![column.stored(value)],
            ),
            Self::Having(wanted) => {
                let (mut selects, mut values) = (Vec::new(), Vec::new());
                for column in [Column::Id, Column::Name, Column::ExternalId] {
                    let own = Vec::from_iter(wanted.iter().filter(|it| it.0 == column));
                    let (name, marks) = (column.name(), vec!["?"; own.len()].join(","));
                    selects.push(format!(
                        "SELECT key FROM resources WHERE kind = ?1 AND {name} IN ({marks})"
                    ));
                    values.extend(own.iter().map(|it| column.stored(it.1)));
                }
                let selects = selects.join(" UNION ALL ");
                (format!("key IN ({selects}) ORDER BY key"), values)
            }
        }
    }
}

impl Column {
    fn name(self) -> &'static str {
        match self {
            Self::Id => "id",
            Self::Name => "folded_name",
            Self::ExternalId => "external_id",
        }
    }

    fn stored(self, value: &str) -> Sql {
        Sql::Text(match self {
            Self::Name => value.to_lowercase(),
            Self::Id | Self::ExternalId => value.into(),
        })
    }
}

pub fn body<'r>(row: &'r Row<'_>) -> Result<&'r [u8], Fault> {
    (row.get_ref(0)?.as_bytes()).map_err(|_| Fault::Unsound("a resource is not text"))
}

const DAMAGED: Fault = Fault::Unsound("a resource does not match its checksum");

/// A row that matches its checksum.
pub struct Unparsed<'a> {
    pub key: i64,
    pub kind: Kind,
    pub body: &'a [u8],
    pub checksum: u32,
}

impl Unparsed<'_> {
    pub fn parse(&self) -> Result<Value, Fault> {
        serde_json::from_slice(self.body).map_err(|_| DAMAGED)
    }
}

/// SQLite notices a broken page, but not a flipped bit.
fn checked<'r>(row: &'r Row<'_>) -> Result<(&'r [u8], u32), Fault> {
    let (body, checksum) = (body(row)?, row.get(1)?);
    match crc32fast::hash(body) == checksum {
        true => Ok((body, checksum)),
        false => Err(DAMAGED),
    }
}

impl Stored {
    pub(super) fn parse(row: &Row<'_>) -> Result<Self, Fault> {
        let (body, checksum) = checked(row)?;
        let resource = serde_json::from_slice(body).map_err(|_| DAMAGED)?;
        Ok(Self { resource, checksum })
    }
}

/// Users and groups together, oldest first, which is the order of the file.
pub fn scan(
    connection: &Connection,
    mut visit: impl FnMut(&Unparsed<'_>) -> Result<(), Fault>,
) -> Result<(), Fault> {
    let select = "SELECT body, checksum, key, kind FROM resources ORDER BY key";
    let mut select = connection.prepare(select)?;
    let mut rows = select.query([])?;
    while let Some(row) = rows.next()? {
        let ((body, checksum), name) = (checked(row)?, row.get_ref(3)?.as_str().ok());
        let kind = Kind::ALL.into_iter().find(|it| Some(it.name()) == name);
        visit(&Unparsed {
            key: row.get(2)?,
            kind: kind.ok_or(Fault::Unsound("a resource is neither a user nor a group"))?,
            body,
            checksum,
        })?;
    }
    Ok(())
}

pub fn each<E: From<Fault>>(
    connection: &Connection,
    kind: Kind,
    scope: Scope<'_>,
    mut visit: impl FnMut(&Row<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let (condition, values) = scope.condition();
    let select = format!("SELECT body, checksum FROM resources WHERE {condition}");
    let mut select = connection.prepare(&select).map_err(Fault::from)?;
    let values = [Sql::Text(kind.name().into())].into_iter().chain(values);
    let mut rows = (select.query(params_from_iter(values))).map_err(Fault::from)?;
    while let Some(row) = rows.next().map_err(Fault::from)? {
        visit(row)?;
    }
    Ok(())
}
