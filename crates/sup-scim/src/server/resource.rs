//! Makes what a provider sent fit to be stored.

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use sup_io::json;

use super::error::Fault;
use super::problem::Problem;
use super::schema::{self, Attribute, Kind, Type};

/// Far below the depth at which the stored text could not be parsed again.
const DEEPEST: usize = 16;

/// The only way to a value that the database takes: checked, and without a password.
pub struct Resource(Value);

impl Resource {
    /// Keeps the id and times of `old`, so an unchanged resource equals it.
    pub fn new(kind: Kind, attributes: Value, old: Option<&Value>) -> Result<Self, Problem> {
        let mut body = conform(pruned(attributes, 0)?, &kind.attributes(), kind.name())?;
        let name = body.get(kind.naming_attribute()).and_then(Value::as_str);
        if name.is_none_or(|name| name.trim().is_empty()) {
            return Err(Problem::Value(kind.naming_attribute(), "set"));
        }
        body.retain(|key, _| !key.eq_ignore_ascii_case("schemas"));
        let extensions = body
            .keys()
            .map(String::as_str)
            .filter(|it| it.contains(':'));
        let schemas = Value::from_iter([kind.core().urn].into_iter().chain(extensions));
        let now = format!("{:.3}", Timestamp::now());
        let mut body = Value::Object(body);
        body["schemas"] = schemas;
        if let Some(old) = old {
            (body["id"], body["meta"]) = (old["id"].clone(), old["meta"].clone());
            // To SCIM `null` is absent. To SUP it says that nobody has made them active again.
            if is_inactive(old) && body.get("active").is_none() {
                body["active"] = Value::Null;
            }
            if body == *old {
                return Ok(Self(body));
            }
        } else {
            body["id"] = new_id()?.into();
        }
        let created = body["meta"]["created"].as_str().unwrap_or(&now);
        body["meta"] =
            json!({"resourceType": kind.name(), "created": created, "lastModified": now});
        Ok(Self(body))
    }

    pub fn body(&self) -> &Value {
        &self.0
    }

    pub fn into_body(self) -> Value {
        self.0
    }
}

/// Of a stored resource.
pub(crate) fn is_inactive(resource: &Value) -> bool {
    matches!(
        resource.get("active"),
        Some(Value::Bool(false) | Value::Null)
    )
}

/// A random UUID. The ledger knows a person by it, so none may ever come twice.
fn new_id() -> Result<String, Problem> {
    let mut bytes = [0; 16];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| Fault::NoRandomness)?;
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let mut id = format!("{:032x}", u128::from_be_bytes(bytes));
    for at in [20, 16, 12, 8] {
        id.insert(at, '-');
    }
    Ok(id)
}

/// Without passwords, wherever they are, and without what is empty, which SCIM takes for absent.
fn pruned(value: Value, depth: usize) -> Result<Value, Problem> {
    if depth > DEEPEST {
        return Err(Problem::TooLarge(DEEPEST, "levels of nesting"));
    }
    let is_there = |value: &Value| match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(parts) => !parts.is_empty(),
        other => !other.is_null(),
    };
    Ok(match value {
        Value::Array(items) => {
            let items = items.into_iter().map(|item| pruned(item, depth + 1));
            let items: Vec<_> = items.collect::<Result<_, _>>()?;
            items.into_iter().filter(is_there).collect()
        }
        Value::Object(parts) => {
            let mut kept = Map::new();
            for (key, part) in parts {
                let part = pruned(part, depth + 1)?;
                if is_there(&part) && !key.to_ascii_lowercase().ends_with("password") {
                    kept.insert(key, part);
                }
            }
            kept.into()
        }
        plain => plain,
    })
}

/// Gives known attributes their own spelling and type.
fn conform(
    value: Value,
    known: &[Attribute],
    name: &'static str,
) -> Result<Map<String, Value>, Problem> {
    let Value::Object(parts) = value else {
        return Err(Problem::Value(name, "an object"));
    };
    let parts = parts.into_iter().map(|(key, part)| {
        Ok(match schema::find(known, &key) {
            Some(it) if it.is_list => (it.name.into(), list(part, it)?),
            Some(it) => (it.name.into(), single(part, it)?),
            None => (key, part),
        })
    });
    parts.collect()
}

fn list(value: Value, attribute: &Attribute) -> Result<Value, Problem> {
    let (mut seen, mut items) = (HashSet::new(), Vec::new());
    let sent = match value {
        Value::Array(sent) => sent,
        only => vec![only],
    };
    for item in sent {
        let item = single(item, attribute)?;
        let identity = match attribute.name {
            "members" => (item.get("value")).ok_or(Problem::Value("members.value", "set"))?,
            _ => &item,
        };
        if seen.insert(identity.to_string()) {
            items.push(item);
        }
    }
    Ok(items.into())
}

/// Entra sends `"False"` for `false`, a bare id for a manager, and lists of one.
fn single(mut value: Value, attribute: &Attribute) -> Result<Value, Problem> {
    if let Some([only]) = value.as_array_mut().map(Vec::as_mut_slice) {
        value = only.take();
    }
    let text = json::text(&value);
    let (typed, expected) = match attribute.holds {
        Type::Complex(parts) => {
            if value.is_string() && schema::find(parts, "value").is_some() {
                value = json!({"value": value});
            }
            return conform(value, parts, attribute.name).map(Value::Object);
        }
        Type::Text | Type::Reference(_) if value.is_string() => return Ok(value),
        Type::Text | Type::Reference(_) => (text.map(Value::from), "a string"),
        Type::Boolean => {
            let truth = text.and_then(|it| it.to_lowercase().parse::<bool>().ok());
            (truth.map(Value::from), "true or false")
        }
        Type::Integer => {
            let number = text.and_then(|it| it.parse::<i64>().ok());
            (number.map(Value::from), "an integer")
        }
    };
    typed.ok_or(Problem::Value(attribute.name, expected))
}
