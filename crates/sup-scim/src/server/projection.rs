//! A stored resource as a reply shows it: with its location, and the attributes that were asked for.

use serde_json::Value;
use sup_io::json;

use super::filter::Path;
use super::problem::Problem;
use super::schema::Kind;

const ALWAYS: &[&str] = &["id", "schemas"];
/// Each is tried on every attribute of a reply.
const MOST_PATHS: usize = 200;

pub struct Projection {
    kind: Kind,
    endpoint: String,
    wanted: Vec<Path>,
    excluded: Vec<Path>,
}

impl Projection {
    pub fn new(kind: Kind, parameters: &Value, base: &str) -> Result<Self, Problem> {
        let paths = |key| -> Result<Vec<Path>, Problem> {
            let lists = json::list_field(parameters, key).iter();
            let names = lists.filter_map(Value::as_str).flat_map(|it| it.split(','));
            let names = names.filter(|name| !name.trim().is_empty());
            if names.clone().nth(MOST_PATHS).is_some() {
                return Err(Problem::TooLarge(
                    MOST_PATHS,
                    "attributes to show or to exclude",
                ));
            }
            names.map(|name| Path::parse(name, kind)).collect()
        };
        Ok(Self {
            kind,
            endpoint: format!("{base}/{}", kind.endpoint()),
            wanted: paths("attributes")?,
            excluded: paths("excludedAttributes")?,
        })
    }

    pub fn is_default(&self) -> bool {
        self.wanted.is_empty() && self.excluded.is_empty()
    }

    pub fn location(&self, resource: &Value) -> String {
        format!("{}/{}", self.endpoint, json::text_or_empty(resource, "id"))
    }

    pub fn show(&self, mut resource: Value) -> Value {
        let location = self.location(&resource);
        if let Some(Value::Object(meta)) = resource.get_mut("meta") {
            meta.insert("location".into(), location.into());
        }
        // To SCIM it is the same as none, but without it authentik adds nobody to the group.
        if let (Kind::Group, Value::Object(group)) = (self.kind, &mut resource) {
            group.entry("members").or_insert(Value::Array(Vec::new()));
        }
        if !self.wanted.is_empty() {
            let always = Vec::from_iter(ALWAYS.iter().map(|key| Path::of_key(key)));
            let paths = self.wanted.iter().chain(&always).map(|it| &it.keys[..]);
            sift(&mut resource, &Vec::from_iter(paths), true);
        }
        let excluded = self
            .excluded
            .iter()
            .filter(|it| !it.starts_with_any(ALWAYS));
        let excluded = Vec::from_iter(excluded.map(|it| &it.keys[..]));
        if !excluded.is_empty() {
            sift(&mut resource, &excluded, false);
        }
        resource
    }
}

/// Keeps only what `paths` name, or only what they do not.
fn sift(value: &mut Value, paths: &[&[String]], keeps_named: bool) {
    match value {
        Value::Array(items) => (items.iter_mut()).for_each(|it| sift(it, paths, keeps_named)),
        Value::Object(parts) => parts.retain(|key, part| {
            let onward = paths.iter().filter_map(|path| path.split_first());
            let onward = onward.filter(|(first, _)| first.eq_ignore_ascii_case(key));
            let onward = Vec::from_iter(onward.map(|(_, rest)| rest));
            if onward.is_empty() {
                !keeps_named
            } else if onward.iter().any(|rest| rest.is_empty()) {
                keeps_named
            } else {
                sift(part, &onward, keeps_named);
                true
            }
        }),
        _ => {}
    }
}
