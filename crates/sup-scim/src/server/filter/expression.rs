//! A parsed filter, and which resources it matches.

use std::borrow::Cow;

use serde_json::Value;
use sup_io::json;

use crate::server::problem::Problem;
use crate::server::work::Work;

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

/// An equality that an index can answer.
pub struct Lookup<'f> {
    pub attribute: &'f str,
    pub value: &'f str,
    /// What it finds is a match if it passes this part of the whole filter.
    pub filter: &'f Filter,
}

fn any<T>(
    items: impl IntoIterator<Item = T>,
    mut test: impl FnMut(T) -> Result<bool, Problem>,
) -> Result<bool, Problem> {
    for item in items {
        if test(item)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The same for any two texts that `eq` may take for equal.
pub fn equality_key(text: &str) -> String {
    (text.parse::<i64>()).map_or_else(|_| text.to_lowercase(), |number| number.to_string())
}

/// A complex attribute is compared by its `value`.
fn comparable<'v>(
    value: &'v Value,
    work: &Work,
) -> Result<(&'v Value, Option<Cow<'v, str>>), Problem> {
    work.look_up(value, "value")?;
    let value = json::field(value, "value").unwrap_or(value);
    let text = json::text(value);
    work.spend_on_text(text.as_ref().map_or(0, |it| it.len()))?;
    Ok((value, text))
}

impl Filter {
    pub fn matches(&self, resource: &Value, work: &Work) -> Result<bool, Problem> {
        match self {
            Self::All(terms) => Ok(!any(terms, |term| Ok(!term.matches(resource, work)?))?),
            Self::Any(terms) => any(terms, |term| term.matches(resource, work)),
            Self::Not(term) => Ok(!term.matches(resource, work)?),
            Self::Present(path) => Ok(path.values(resource, work)?.iter().any(|it| *it != "")),
            Self::Compare(path, operator, wanted) => any(path.values(resource, work)?, |value| {
                work.spend_on_text(wanted.len())?;
                let (value, text) = comparable(value, work)?;
                Ok(text.is_some_and(|it| operator.holds(value, &it, wanted, path.is_case_exact())))
            }),
        }
    }

    /// Between them they find every match. `breadth` is `None` for an attribute with no index, and
    /// higher for one that finds more.
    pub fn lookups(&self, breadth: &impl Fn(&str) -> Option<usize>) -> Option<Vec<Lookup<'_>>> {
        match self {
            Self::Compare(path, Operator::Equal, value) => {
                let attribute = path.single_key().filter(|it| breadth(it).is_some())?;
                Some(vec![Lookup {
                    attribute,
                    value,
                    filter: self,
                }])
            }
            Self::Any(terms) => terms.iter().try_fold(Vec::new(), |mut all, term| {
                all.extend(term.lookups(breadth)?);
                Some(all)
            }),
            Self::All(terms) => {
                let choices = terms.iter().filter_map(|term| term.lookups(breadth));
                let narrowest = choices.min_by_key(|lookups| {
                    (lookups.iter().filter_map(|it| breadth(it.attribute))).sum::<usize>()
                })?;
                Some(
                    narrowest
                        .into_iter()
                        .map(|it| Lookup { filter: self, ..it })
                        .collect(),
                )
            }
            _ => None,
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
    fn holds(self, value: &Value, text: &str, wanted: &str, is_case_exact: bool) -> bool {
        let (text, wanted) = match is_case_exact {
            true => (text.to_owned(), wanted.to_owned()),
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

    pub(crate) fn starts_with_any(&self, names: &[&str]) -> bool {
        let first = self.keys.first();
        first.is_some_and(|key| names.iter().any(|name| name.eq_ignore_ascii_case(key)))
    }

    fn is_case_exact(&self) -> bool {
        self.starts_with_any(&["id", "externalId"])
    }

    /// The [`equality_key`] of each value that it leads to.
    pub(crate) fn equality_keys(
        &self,
        resource: &Value,
        work: &Work,
    ) -> Result<Vec<String>, Problem> {
        let mut keys = Vec::new();
        for value in self.values(resource, work)? {
            keys.extend(comparable(value, work)?.1.as_deref().map(equality_key));
        }
        Ok(keys)
    }

    fn values<'v>(&self, resource: &'v Value, work: &Work) -> Result<Vec<&'v Value>, Problem> {
        let step = |reached: Vec<&'v Value>, key: &String| {
            // An item of a plain list, such as an SSH key, is its own `value`.
            let (is_value, mut next) = (key.eq_ignore_ascii_case("value"), Vec::new());
            for it in reached {
                work.look_up(it, key)?;
                let found = match it {
                    Value::String(_) if is_value => std::slice::from_ref(it),
                    _ => json::list_field(it, key),
                };
                work.spend(found.len().max(1))?;
                next.extend(found);
            }
            Ok(next)
        };
        let reached = self.keys.iter().try_fold(vec![resource], step)?;
        let Some(Selection { filter, part }) = &self.selection else {
            return Ok(reached);
        };
        let mut chosen = Vec::new();
        for item in reached {
            chosen.extend(filter.matches(item, work)?.then_some(item));
        }
        part.iter().try_fold(chosen, step)
    }
}
