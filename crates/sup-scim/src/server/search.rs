//! Lists: filtered, and in pages by the order of creation.

use serde_json::{Value, json};
use sup_io::json;

use super::database::{Database, Scope};
use super::filter::Filter;
use super::problem::Problem;
use super::projection::Projection;
use super::schema::Kind;

pub const LARGEST_PAGE: usize = 1000;

pub fn search(
    database: &Database,
    kinds: &[Kind],
    parameters: &Value,
    base: &str,
) -> Result<Value, Problem> {
    let start = number(parameters, "startIndex")?.unwrap_or(1).max(1);
    let count = number(parameters, "count")?.map_or(LARGEST_PAGE, |it| it.min(LARGEST_PAGE));
    let (mut total, mut page) = (0, Vec::new());
    for &kind in kinds {
        let projection = Projection::new(kind, parameters, base)?;
        let filter = json::text_field(parameters, "filter").map(|it| Filter::parse(&it, kind));
        let Some(filter) = filter.transpose()? else {
            let (skip, take) = ((start - 1).saturating_sub(total), count - page.len());
            let scope = Scope::Page { skip, take };
            database.each(kind, scope, |it| page.push(projection.show(it)))?;
            total += database.count(kind)?;
            continue;
        };
        database.each(kind, narrowest(&filter, kind), |resource| {
            if filter.matches(&resource) {
                total += 1;
                if total >= start && page.len() < count {
                    page.push(projection.show(resource));
                }
            }
        })?;
    }
    Ok(list_response(page, start, total))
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
fn narrowest(filter: &Filter, kind: Kind) -> Scope<'_> {
    let indexed = filter.equalities().into_iter().find_map(|(key, value)| {
        match key.to_ascii_lowercase().as_str() {
            "id" => Some(Scope::Id(value)),
            "externalid" => Some(Scope::ExternalId(value)),
            _ => (key.eq_ignore_ascii_case(kind.naming_attribute())).then_some(Scope::Name(value)),
        }
    });
    indexed.unwrap_or(Scope::All)
}
