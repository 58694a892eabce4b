//! The way to a value within a resource: keys with `/` between them.

use std::borrow::Cow;

use serde_json::Value;
use sup_io::json;

#[derive(Clone, PartialEq)]
pub struct Path(Vec<String>);

impl Path {
    pub fn new(text: &str) -> Self {
        let keys = text.split('/').filter(|key| !key.is_empty());
        Self(keys.map(String::from).collect())
    }

    /// The rest of a path that leads into `members`. A single key is meant to.
    pub(crate) fn within_member(&self) -> Option<Self> {
        match &self.0[..] {
            [first, rest @ ..] if first.eq_ignore_ascii_case("members") => Some(Self(rest.into())),
            [_] => Some(self.clone()),
            _ => None,
        }
    }

    fn meets_list(&self, resource: &Value) -> bool {
        let mut reached = (self.0.iter()).scan(resource, |value, key| {
            *value = json::field(value, key)?;
            Some(*value)
        });
        reached.any(Value::is_array)
    }

    /// Every value that it leads to, through any lists on the way. A `primary` item comes first.
    pub fn values<'v>(&self, resource: &'v Value) -> Vec<Cow<'v, str>> {
        let mut reached = vec![resource];
        for key in &self.0 {
            let next = reached.iter().map(|value| json::field(value, key));
            reached = next.flat_map(json::items).collect();
            reached.sort_by_key(|item| json::field(item, "primary") != Some(&Value::Bool(true)));
        }
        let text = |item| json::text(item).or_else(|| json::text_field(item, "value"));
        reached.into_iter().filter_map(text).collect()
    }
}

sup_config::from_text!(
    Path,
    "a path such as \"urn:example:posix/uidNumber\", or a list of them",
    try |text| {
        let path = Self::new(text);
        if path.0.iter().any(|key| key.eq_ignore_ascii_case("password")) {
            return Err("names a password, which must not reach a file that all can read");
        }
        Ok(path)
    }
);

/// Paths that are tried in turn: the first that leads to anything holds.
#[derive(Clone, Default, PartialEq)]
pub struct Paths(Vec<Path>);

impl Paths {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn all<'v>(&self, resource: &'v Value) -> Vec<Cow<'v, str>> {
        let mut found = self.0.iter().map(|path| path.values(resource));
        found.find(|values| !values.is_empty()).unwrap_or_default()
    }

    /// Those after the first.
    pub fn others<'v>(&self, resource: &'v Value) -> impl Iterator<Item = Cow<'v, str>> + use<'v> {
        let has_list = self.0.iter().any(|path| path.meets_list(resource));
        (has_list.then(|| self.all(resource)).into_iter().flatten()).skip(1)
    }

    /// As `others`, with those of the later paths.
    pub fn all_others<'v>(&self, resource: &'v Value) -> impl Iterator<Item = Cow<'v, str>> {
        let paths = (self.0.iter()).filter(|path| self.0.len() > 1 || path.meets_list(resource));
        paths.flat_map(|path| path.values(resource)).skip(1)
    }

    /// Empty if there is none.
    pub fn first(&self, resource: &Value) -> String {
        self.all(resource)
            .into_iter()
            .next()
            .unwrap_or_default()
            .into()
    }
}

impl FromIterator<Path> for Paths {
    fn from_iter<I: IntoIterator<Item = Path>>(paths: I) -> Self {
        Self(paths.into_iter().collect())
    }
}

/// Leaves out `""`, which is how a preset's path is turned off.
pub fn without_blanks(paths: Vec<Path>) -> impl Iterator<Item = Path> {
    paths.into_iter().filter(|path| !path.0.is_empty())
}
