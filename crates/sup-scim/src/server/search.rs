//! Lists: filtered, and in pages by the order of creation.

use serde_json::{Value, json};
use sup_io::json;

use super::database::{Column, Database, Scope, Stored};
use super::filter::Filter;
use super::problem::Problem;
use super::projection::Projection;
use super::schema::Kind;
use super::work::Work;

pub const LARGEST_PAGE: usize = 1000;

pub fn search(
    database: &Database,
    kinds: &[Kind],
    parameters: &Value,
    base: &str,
    work: &Work,
) -> Result<Value, Problem> {
    let start = number(parameters, "startIndex")?.unwrap_or(1).max(1);
    let count = number(parameters, "count")?.map_or(LARGEST_PAGE, |it| it.min(LARGEST_PAGE));
    let (mut total, mut page) = (0, Vec::new());
    for &kind in kinds {
        let projection = Projection::new(kind, parameters, base)?;
        let filter = json::text_field(parameters, "filter").map(|it| parse_filter(&it, kind));
        let Some(filter) = filter.transpose()? else {
            let (skip, take) = ((start - 1).saturating_sub(total), count - page.len());
            let scope = Scope::Page { skip, take };
            database.each(kind, scope, work, |it| {
                page.push(projection.show(it.resource));
                Ok(())
            })?;
            total += database.count(kind)?;
            continue;
        };
        let wanted = indexed(&filter, kind);
        let scope = wanted.as_deref().map_or(Scope::All, Scope::Having);
        database.each(kind, scope, work, |Stored { resource, .. }| {
            if filter.matches(&resource, work)? {
                total += 1;
                if total >= start && page.len() < count {
                    page.push(projection.show(resource));
                }
            }
            Ok(())
        })?;
    }
    Ok(list_response(page, start, total))
}

/// After a 409, some releases of authentik look the user up with no quotes around the name.
fn parse_filter(text: &str, kind: Kind) -> Result<Filter, Problem> {
    Filter::parse(text, kind).or_else(|problem| {
        let is_word = |name: &&str| !name.is_empty() && !name.contains([' ', '"', '\'', '(', ')']);
        let name = text.strip_prefix("userName eq ").filter(is_word);
        let quoted = Value::from(name.ok_or(problem)?);
        Filter::parse(&format!("userName eq {quoted}"), kind)
    })
}

pub fn list_response(page: Vec<Value>, start: usize, total: usize) -> Value {
    json!({
        "schemas": ["urn:ietf:params:scim:api:messages:2.0:ListResponse"],
        "totalResults": total,
        "startIndex": start,
        "itemsPerPage": page.len(),
        "Resources": page,
    })
}

/// A negative one counts as 0.
fn number(parameters: &Value, key: &'static str) -> Result<Option<usize>, Problem> {
    let number = json::text_field(parameters, key).map(|it| it.parse::<isize>());
    let number = (number.transpose()).map_err(|_| Problem::Value(key, "an integer"))?;
    Ok(number.map(|it| it.max(0).unsigned_abs()))
}

/// Providers look each person up before they push them, so those filters must not read everyone.
fn indexed(filter: &Filter, kind: Kind) -> Option<Vec<(Column, &str)>> {
    let column = |attribute: &str| match attribute.to_ascii_lowercase().as_str() {
        "id" => Some(Column::Id),
        "externalid" => Some(Column::ExternalId),
        _ => (attribute.eq_ignore_ascii_case(kind.naming_attribute())).then_some(Column::Name),
    };
    let lookups = filter.lookups(&|attribute| column(attribute).map(|_| 1))?;
    (lookups.iter())
        .map(|it| Some((column(it.attribute)?, it.value)))
        .collect()
}
