//! One reply to a request for a list.

use serde_json::Value;
use sup_io::json;

pub struct Page<T> {
    pub entries: Vec<Entry<T>>,
    pub total: Option<usize>,
    pub next_cursor: Option<String>,
}

pub struct Entry<T> {
    /// Tells it from the others of its list.
    pub key: String,
    pub item: T,
}

impl<T> Page<T> {
    /// `None` if it is no list, so that an error sent with status 200 never passes for the end.
    pub fn read(reply: &Value, convert: &dyn Fn(&Value) -> T) -> Option<Self> {
        let number = |key| json::text_field(reply, key)?.trim().parse::<usize>().ok();
        let total = number("totalResults");
        let next_cursor = match json::field(reply, "nextCursor") {
            // There is more, and no way to ask for it.
            Some(Value::Array(_) | Value::Object(_)) => return None,
            cursor => cursor.and_then(json::text).map(String::from),
        };
        let resources = match (json::field(reply, "Resources"), number("itemsPerPage")) {
            (Some(resources), _) => resources.as_array()?.as_slice(),
            (None, Some(0)) => &[],
            (None, _) if total.is_some() => &[],
            (None, None) if next_cursor.is_some() || is_marked_as_list(reply) => &[],
            (None, _) => return None,
        };
        let entries = resources.iter().map(|resource| Entry {
            key: json::text_field(resource, "id")
                .map_or_else(|| resource.to_string(), String::from),
            item: convert(resource),
        });
        Some(Self {
            entries: entries.collect(),
            total,
            next_cursor,
        })
    }

    pub fn first_key(&self) -> Option<&str> {
        Some(&self.entries.first()?.key)
    }
}

fn is_marked_as_list(reply: &Value) -> bool {
    let mut schemas = json::list_field(reply, "schemas").iter();
    schemas.any(|schema| {
        schema
            .as_str()
            .is_some_and(|urn| urn.ends_with(":ListResponse"))
    })
}
