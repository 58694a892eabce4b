//! PATCH (RFC 7644, section 3.5.2), with what Entra and Okta make of it.

mod change;
mod index;

use serde_json::{Value, json};
use sup_io::json;

use super::filter::Path;
use super::problem::Problem;
use super::schema::Kind;
use super::work::Work;
use change::{Change, Shared, Verb};

const MOST_OPERATIONS: usize = 10_000;
const READ_ONLY: &[&str] = &["id", "meta", "groups"];

/// What is removed leaves `null` behind. After an error, `resource` is half changed and must be dropped.
pub fn apply(
    resource: &mut Value,
    kind: Kind,
    request: &Value,
    work: &Work,
) -> Result<(), Problem> {
    let operations = json::list_field(request, "Operations");
    match operations.len() {
        0 => return Err(Problem::Syntax("it has no Operations")),
        1..=MOST_OPERATIONS => {}
        _ => return Err(Problem::TooLarge(MOST_OPERATIONS, "operations")),
    }
    let shared = &Shared::new(work);
    for operation in operations {
        let verb = match json::text_or_empty(operation, "op").to_lowercase().as_str() {
            "add" => Verb::Add,
            "replace" => Verb::Replace,
            "remove" => Verb::Remove,
            _ => return Err(Problem::Syntax("op must be add, replace or remove")),
        };
        let value = json::field(operation, "value").unwrap_or(&Value::Null);
        // Taken for `null`, a forgotten value would empty a group or bring a user back.
        if verb != Verb::Remove && value.is_null() && operation.get("value").is_none() {
            return Err(Problem::Syntax("add and replace need a value"));
        }
        match json::text_field(operation, "path") {
            None if verb == Verb::Remove => return Err(Problem::NoTarget),
            None => change_each(resource, kind, verb, value, shared)?,
            Some(text) => {
                let path = locate(&text, resource, kind, value, work)?;
                if path.starts_with_any(READ_ONLY) {
                    return Err(Problem::ReadOnly);
                }
                if verb == Verb::Remove && path.starts_with_any(&[kind.naming_attribute()]) {
                    return Err(Problem::Required(kind.naming_attribute()));
                }
                change(resource, kind, verb, &path, value, shared)?;
            }
        }
    }
    Ok(())
}

/// The body of a POST or PUT, whose keys may be paths too.
pub fn from_nothing(kind: Kind, body: &Value, work: &Work) -> Result<Value, Problem> {
    let mut resource = json!({});
    change_each(&mut resource, kind, Verb::Replace, body, &Shared::new(work)).map(|()| resource)
}

fn change_each(
    resource: &mut Value,
    kind: Kind,
    verb: Verb,
    all: &Value,
    shared: &Shared<'_>,
) -> Result<(), Problem> {
    let all = (all.as_object()).ok_or(Problem::Syntax("an object of attributes was expected"))?;
    for (key, value) in all {
        if key.eq_ignore_ascii_case(kind.core().urn) {
            change_each(resource, kind, verb, value, shared)?;
            continue;
        }
        let path = locate(key, resource, kind, value, shared.work)?;
        // Okta sends `id` along with a new name.
        if !path.starts_with_any(READ_ONLY) {
            change(resource, kind, verb, &path, value, shared)?;
        }
    }
    Ok(())
}

/// Nothing in an unknown URN shows whether it ends in an attribute, so the data has to tell.
fn locate(
    text: &str,
    resource: &Value,
    kind: Kind,
    value: &Value,
    work: &Work,
) -> Result<Path, Problem> {
    if text.contains(':') {
        work.look_up(resource, text)?;
    }
    let is_extension = text.rsplit_once(':').is_some_and(|(urn, _)| {
        let is_known = kind.schemas().any(|it| it.urn.eq_ignore_ascii_case(urn));
        let is_new = value.is_object() && !is_known && json::field(resource, urn).is_none();
        !text.contains('[') && (is_new || json::field(resource, text).is_some())
    });
    match is_extension {
        true => Ok(Path::of_key(text)),
        false => Path::parse(text, kind),
    }
}

fn change(
    resource: &mut Value,
    kind: Kind,
    verb: Verb,
    path: &Path,
    value: &Value,
    shared: &Shared<'_>,
) -> Result<(), Problem> {
    let change = Change {
        verb,
        selection: path.selection.as_ref(),
        value,
        keys: &path.keys,
        shared,
    };
    change.apply(resource, &kind.attributes())
}

#[cfg(test)]
mod tests;
