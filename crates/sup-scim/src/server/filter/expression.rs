//! A parsed filter, and which resources it matches.

use serde_json::Value;
use sup_io::json;

pub enum Filter {
    All(Vec<Filter>),
    Any(Vec<Filter>),
    Not(Box<Filter>),
    Present(Path),
    Compare(Path, Operator, String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operator {
    Equal,
    Contains,
    StartsWith,
    EndsWith,
    Greater,
    AtLeast,
    Less,
    AtMost,
}

pub struct Path {
    /// From the top of the resource, so an extension's URN comes first. Never empty.
    pub keys: Vec<String>,
    pub selection: Option<Selection>,
}

/// The `[filter].part` at the end of a path.
pub struct Selection {
    pub filter: Box<Filter>,
    pub part: Option<String>,
}

impl Filter {
    pub fn matches(&self, resource: &Value) -> bool {
        match self {
            Self::All(terms) => terms.iter().all(|term| term.matches(resource)),
            Self::Any(terms) => terms.iter().any(|term| term.matches(resource)),
            Self::Not(term) => !term.matches(resource),
            Self::Present(path) => path.values(resource).iter().any(|it| *it != ""),
            Self::Compare(path, operator, wanted) => {
                (path.values(resource).into_iter()).any(|value| {
                    let value = json::field(value, "value").unwrap_or(value);
                    operator.holds(value, wanted, path.is_case_exact())
                })
            }
        }
    }

    /// Attributes and values that every match has.
    pub fn equalities(&self) -> Vec<(&str, &str)> {
        match self {
            Self::All(terms) => terms.iter().flat_map(Self::equalities).collect(),
            Self::Compare(path, Operator::Equal, wanted) => {
                Vec::from_iter(path.single_key().map(|key| (key, wanted.as_str())))
            }
            _ => Vec::new(),
        }
    }
}

impl Operator {
    fn holds(self, value: &Value, wanted: &str, is_case_exact: bool) -> bool {
        let Some(text) = json::text(value) else {
            return false;
        };
        let (text, wanted) = match is_case_exact {
            true => (text.into_owned(), wanted.to_owned()),
            false => (text.to_lowercase(), wanted.to_lowercase()),
        };
        let order = match (value.as_i64(), wanted.parse::<i64>()) {
            (Some(number), Ok(wanted)) => number.cmp(&wanted),
            _ => text.cmp(&wanted),
        };
        match self {
            Self::Equal => order.is_eq(),
            Self::Contains => text.contains(&wanted),
            Self::StartsWith => text.starts_with(&wanted),
            Self::EndsWith => text.ends_with(&wanted),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
        }
    }
}

impl Path {
    pub fn of_key(key: &str) -> Self {
        Self {
            keys: vec![key.into()],
            selection: None,
        }
    }

    fn single_key(&self) -> Option<&str> {
        match (&self.keys[..], &self.selection) {
            ([key], None) => Some(key),
            _ => None,
        }
    }

    pub fn starts_with_any(&self, names: &[&str]) -> bool {
        let first = self.keys.first();
        first.is_some_and(|key| names.iter().any(|name| name.eq_ignore_ascii_case(key)))
    }

    fn is_case_exact(&self) -> bool {
        self.starts_with_any(&["id", "externalId"])
    }

    fn values<'v>(&self, resource: &'v Value) -> Vec<&'v Value> {
        let step = |reached: Vec<&'v Value>, key: &String| {
            // An item of a plain list, such as an SSH key, is its own `value`.
            let is_value = key.eq_ignore_ascii_case("value");
            let next = reached.into_iter().map(|it| match it {
                Value::String(_) if is_value => std::slice::from_ref(it),
                _ => json::list_field(it, key),
            });
            Vec::from_iter(next.flatten())
        };
        let mut reached = self.keys.iter().fold(vec![resource], step);
        let Some(Selection { filter, part }) = &self.selection else {
            return reached;
        };
        reached.retain(|item| filter.matches(item));
        part.iter().fold(reached, step)
    }
}
