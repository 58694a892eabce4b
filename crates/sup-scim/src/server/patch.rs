//! PATCH (RFC 7644, section 3.5.2), with what Entra and Okta make of it.

use std::cell::Cell;
use std::collections::HashSet;

use serde_json::{Map, Value, json};
use sup_io::json;

use super::filter::{Path, Selection};
use super::problem::Problem;
use super::schema::{self, Attribute, Kind};

const MOST_OPERATIONS: usize = 10_000;
/// A path can lead to every item of a list, and each gets its own copy of the value.
const MOST_COPIED_BYTES: usize = 1 << 20;
const READ_ONLY: &[&str] = &["id", "meta", "groups"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verb {
    Add,
    Replace,
    Remove,
}

/// After an error, `resource` is half changed and must be dropped.
pub fn apply(resource: &mut Value, kind: Kind, request: &Value) -> Result<(), Problem> {
    let operations = json::list_field(request, "Operations");
    match operations.len() {
        0 => return Err(Problem::Syntax("it has no Operations")),
        1..=MOST_OPERATIONS => {}
        _ => return Err(Problem::TooLarge(MOST_OPERATIONS, "operations")),
    }
    let copied = &Cell::new(0);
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
            None => change_each(resource, kind, verb, value, copied)?,
            Some(text) => {
                let path = locate(&text, resource, kind, value)?;
                if path.starts_with_any(READ_ONLY) {
                    return Err(Problem::ReadOnly);
                }
                if verb == Verb::Remove && path.starts_with_any(&[kind.naming_attribute()]) {
                    return Err(Problem::Required(kind.naming_attribute()));
                }
                change(resource, kind, verb, &path, value, copied)?;
            }
        }
    }
    Ok(())
}

/// The body of a POST or PUT, whose keys may be paths too.
pub fn from_nothing(kind: Kind, body: &Value) -> Result<Value, Problem> {
    let mut resource = json!({});
    change_each(&mut resource, kind, Verb::Replace, body, &Cell::new(0)).map(|()| resource)
}

fn change_each(
    resource: &mut Value,
    kind: Kind,
    verb: Verb,
    all: &Value,
    copied: &Cell<usize>,
) -> Result<(), Problem> {
    let all = (all.as_object()).ok_or(Problem::Syntax("an object of attributes was expected"))?;
    for (key, value) in all {
        if key.eq_ignore_ascii_case(kind.core().urn) {
            change_each(resource, kind, verb, value, copied)?;
            continue;
        }
        let path = locate(key, resource, kind, value)?;
        // Okta sends `id` along with a new name.
        if !path.starts_with_any(READ_ONLY) {
            change(resource, kind, verb, &path, value, copied)?;
        }
    }
    Ok(())
}

/// Nothing in an unknown URN shows whether it ends in an attribute, so the data has to tell.
fn locate(text: &str, resource: &Value, kind: Kind, value: &Value) -> Result<Path, Problem> {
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
    copied: &Cell<usize>,
) -> Result<(), Problem> {
    let change = Change {
        verb,
        selection: path.selection.as_ref(),
        value,
        keys: &path.keys,
        copied,
    };
    change.within(resource, &kind.attributes(), &path.keys)
}

struct Change<'a> {
    verb: Verb,
    selection: Option<&'a Selection>,
    value: &'a Value,
    keys: &'a [String],
    /// Bytes, by the whole request.
    copied: &'a Cell<usize>,
}

impl Change<'_> {
    /// Before this is done to so many `places`. The first is paid for by the request's own size.
    fn count_copies(&self, places: usize) -> Result<(), Problem> {
        if places < 2 {
            return Ok(());
        }
        let part = self.selection.and_then(|it| it.part.as_ref());
        let names: usize = self.keys.iter().chain(part).map(String::len).sum();
        let bytes = (names + self.value.to_string().len()).saturating_mul(places - 1);
        self.copied.set(self.copied.get().saturating_add(bytes));
        if self.copied.get() > MOST_COPIED_BYTES {
            return Err(Problem::TooLarge(
                MOST_COPIED_BYTES,
                "bytes to be copied into several items",
            ));
        }
        Ok(())
    }

    fn within(
        &self,
        node: &mut Value,
        known: &[Attribute],
        keys: &[String],
    ) -> Result<(), Problem> {
        let (key, deeper) = keys.split_first().ok_or(Problem::Path)?;
        // Taken from every item, `members.value` would empty the group.
        let is_value = deeper.is_empty() && key.eq_ignore_ascii_case("value");
        if is_value && node.is_array() && self.verb == Verb::Remove && !self.value.is_null() {
            remove(node, self.value);
            return Ok(());
        }
        if let Value::Array(items) = node {
            self.count_copies(items.len())?;
            return (items.iter_mut()).try_for_each(|item| self.within(item, known, keys));
        }
        let attribute = schema::find(known, key);
        let slot = slot(node, key)?;
        match (deeper, self.selection) {
            ([], Some(selection)) => self.selected(slot, selection),
            ([], None) if self.verb == Verb::Remove => {
                remove(slot, self.value);
                Ok(())
            }
            ([], None) => self.set(slot, attribute, self.value),
            _ => self.within(slot, attribute.map_or(&[], Attribute::parts), deeper),
        }
    }

    fn set(&self, at: &mut Value, known: Option<&Attribute>, new: &Value) -> Result<(), Problem> {
        let is_list = known.map_or(at.is_array(), |it| it.is_list);
        match new {
            _ if is_list && self.verb == Verb::Add => append(at, new),
            Value::Object(parts) if !is_list && at.is_object() => {
                for (key, part) in parts {
                    let known = known.and_then(|it| schema::find(it.parts(), key));
                    self.set(slot(at, key)?, known, part)?;
                }
            }
            _ => *at = new.clone(),
        }
        Ok(())
    }

    fn selected(&self, list: &mut Value, selection: &Selection) -> Result<(), Problem> {
        let Selection { filter, part } = selection;
        let mut items = take_items(list);
        // Entra sets `emails[type eq "work"].value` whether or not there is such an address.
        if self.verb != Verb::Remove && !items.iter().any(|item| filter.matches(item)) {
            let seed = Value::from_iter(filter.equalities());
            if part.is_none() || !filter.matches(&seed) {
                return Err(Problem::NoTarget);
            }
            items.push(seed);
        }
        let chosen = Vec::from_iter(items.iter_mut().filter(|item| filter.matches(item)));
        if self.verb != Verb::Remove || part.is_some() {
            self.count_copies(chosen.len())?;
        }
        for item in chosen {
            let target = match part {
                Some(part) => slot(item, part)?,
                None => item,
            };
            match self.verb {
                Verb::Remove => *target = Value::Null,
                Verb::Replace => *target = self.value.clone(),
                Verb::Add => self.set(target, None, self.value)?,
            }
        }
        items.retain(|item| !item.is_null());
        *list = items.into();
        Ok(())
    }
}

/// The place of `key`, in whatever case it has there. A new one holds `null`.
fn slot<'v>(node: &'v mut Value, key: &str) -> Result<&'v mut Value, Problem> {
    if node.is_null() {
        *node = Map::new().into();
    }
    let object = node.as_object_mut().ok_or(Problem::Path)?;
    let spelled = match object.contains_key(key) {
        true => None,
        false => object.keys().find(|it| it.eq_ignore_ascii_case(key)),
    };
    let key = spelled.map_or(key, String::as_str).to_owned();
    Ok(object.entry(key).or_insert(Value::Null))
}

fn take_items(list: &mut Value) -> Vec<Value> {
    match list.take() {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        single => vec![single],
    }
}

fn append(list: &mut Value, new: &Value) {
    let (mut items, new) = (take_items(list), json::items(Some(new)));
    if new.iter().any(|item| item["primary"] == true) {
        let others = items.iter_mut().filter(|item| !new.contains(item));
        let marks = others.filter_map(|item| item.get_mut("primary"));
        marks.for_each(|mark| *mark = false.into());
    }
    items.extend_from_slice(new);
    *list = items.into();
}

/// Entra names the members to remove in `value`. By the RFC, that would empty the group.
fn remove(at: &mut Value, named: &Value) {
    if named.is_null() || !(at.is_array() || named.is_array()) {
        *at = Value::Null;
        return;
    }
    let identity = |item: &Value| json::field(item, "value").unwrap_or(item).to_string();
    let named: HashSet<_> = json::items(Some(named)).iter().map(identity).collect();
    let mut items = take_items(at);
    items.retain(|item| !named.contains(&identity(item)));
    *at = items.into();
}

#[cfg(test)]
mod tests;
