//! One operation, on the attribute that its path leads to.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};
use sup_io::json;

use super::index::Indexes;
use crate::server::filter::Selection;
use crate::server::problem::Problem;
use crate::server::schema::{self, Attribute};
use crate::server::work::Work;

/// A path can lead to every item of a list, and each gets its own copy of the value.
const MOST_COPIED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Add,
    Replace,
    Remove,
}

/// What the operations of one request share.
pub struct Shared<'a> {
    pub work: &'a Work,
    copied_bytes: Cell<usize>,
    indexed: RefCell<Indexed>,
}

/// The indexes of one value, if it is a list, and of the lists within it. It has the shape of the
/// resource, with the keys spelled as they are there. Whatever replaces a value resets its part.
#[derive(Default)]
struct Indexed {
    list: Indexes,
    parts: HashMap<String, Indexed>,
}

impl<'a> Shared<'a> {
    pub fn new(work: &'a Work) -> Self {
        Self {
            work,
            copied_bytes: Cell::default(),
            indexed: RefCell::default(),
        }
    }
}

/// A value of the resource, with its indexes.
struct Place<'p> {
    value: &'p mut Value,
    indexed: &'p mut Indexed,
}

impl Place<'_> {
    /// That of `key`, in whatever case it has there. A new one holds `null`.
    fn part(&mut self, key: &str, work: &Work) -> Result<Place<'_>, Problem> {
        if self.value.is_null() {
            *self.value = Map::new().into();
        }
        let is_exact = self.value.get(key).is_some();
        if !is_exact {
            work.look_up(self.value, key)?;
        }
        let object = self.value.as_object_mut().ok_or(Problem::Path)?;
        let spelled = match is_exact {
            true => None,
            false => object.keys().find(|it| it.eq_ignore_ascii_case(key)),
        };
        let key = spelled.map_or(key, String::as_str).to_owned();
        Ok(Place {
            indexed: self.indexed.parts.entry(key.clone()).or_default(),
            value: object.entry(key).or_insert(Value::Null),
        })
    }

    fn replace(self, new: Value) {
        (*self.value, *self.indexed) = (new, Indexed::default());
    }

    /// A single value becomes a list of one.
    fn edit_list(
        self,
        edit: impl FnOnce(&mut Vec<Value>, &mut Indexes) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let mut items = match self.value.take() {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            single => vec![single],
        };
        let edited = edit(&mut items, &mut self.indexed.list);
        *self.value = Value::Array(items);
        edited
    }
}

/// A list within an item of another list keeps no index from one operation to the next.
fn edit_item(
    item: &mut Value,
    edit: impl FnOnce(Place<'_>) -> Result<(), Problem>,
) -> Result<(), Problem> {
    edit(Place {
        value: item,
        indexed: &mut Indexed::default(),
    })
}

pub struct Change<'a> {
    pub verb: Verb,
    pub selection: Option<&'a Selection>,
    pub value: &'a Value,
    pub keys: &'a [String],
    pub shared: &'a Shared<'a>,
}

impl Change<'_> {
    pub fn apply(&self, resource: &mut Value, known: &[Attribute]) -> Result<(), Problem> {
        let top = Place {
            value: resource,
            indexed: &mut self.shared.indexed.borrow_mut(),
        };
        self.within(top, known, self.keys)
    }

    /// Before this is done to so many `places`. The first is paid for by the request's own size.
    fn count_copies(&self, places: usize) -> Result<(), Problem> {
        if places < 2 {
            return Ok(());
        }
        let part = self.selection.and_then(|it| it.part.as_ref());
        let names: usize = self.keys.iter().chain(part).map(String::len).sum();
        let bytes = (names + self.value.to_string().len()).saturating_mul(places - 1);
        let copied = &self.shared.copied_bytes;
        copied.set(copied.get().saturating_add(bytes));
        if copied.get() > MOST_COPIED_BYTES {
            return Err(Problem::TooLarge(
                MOST_COPIED_BYTES,
                "bytes to be copied into several items",
            ));
        }
        Ok(())
    }

    fn within(
        &self,
        mut at: Place<'_>,
        known: &[Attribute],
        keys: &[String],
    ) -> Result<(), Problem> {
        let (key, deeper) = keys.split_first().ok_or(Problem::Path)?;
        // Taken from every item, `members.value` would empty the group.
        let is_value = deeper.is_empty() && key.eq_ignore_ascii_case("value");
        if is_value && at.value.is_array() && self.verb == Verb::Remove && !self.value.is_null() {
            return self.remove(at);
        }
        if let Value::Array(items) = at.value {
            *at.indexed = Indexed::default();
            self.shared.work.spend(items.len())?;
            items.retain(|item| !item.is_null());
            self.count_copies(items.len())?;
            let mut items = items.iter_mut();
            return items.try_for_each(|it| edit_item(it, |it| self.within(it, known, keys)));
        }
        let attribute = schema::find(known, key);
        let part = at.part(key, self.shared.work)?;
        match (deeper, self.selection) {
            ([], Some(selection)) => {
                part.edit_list(|items, indexes| self.selected(items, indexes, selection))
            }
            ([], None) if self.verb == Verb::Remove => self.remove(part),
            ([], None) => self.set(part, attribute, self.value),
            _ => self.within(part, attribute.map_or(&[], Attribute::parts), deeper),
        }
    }

    fn set(
        &self,
        mut at: Place<'_>,
        known: Option<&Attribute>,
        new: &Value,
    ) -> Result<(), Problem> {
        let is_list = known.map_or(at.value.is_array(), |it| it.is_list);
        match new {
            _ if is_list && self.verb == Verb::Add => {
                at.edit_list(|items, indexes| self.append(items, indexes, json::items(Some(new))))?;
            }
            Value::Object(parts) if !is_list && at.value.is_object() => {
                for (key, part) in parts {
                    let known = known.and_then(|it| schema::find(it.parts(), key));
                    self.set(at.part(key, self.shared.work)?, known, part)?;
                }
            }
            _ => at.replace(new.clone()),
        }
        Ok(())
    }

    fn selected(
        &self,
        items: &mut Vec<Value>,
        indexes: &mut Indexes,
        selection: &Selection,
    ) -> Result<(), Problem> {
        let (Selection { filter, part }, work) = (selection, self.shared.work);
        let mut chosen = indexes.matching(filter, items, work)?;
        // Entra sets `emails[type eq "work"].value` whether or not there is such an address.
        if self.verb != Verb::Remove && chosen.is_empty() {
            let seed = Value::from_iter(filter.equalities());
            if part.is_none() || !filter.matches(&seed, work)? {
                return Err(Problem::NoTarget);
            }
            chosen.push(items.len());
            items.push(seed);
        }
        if self.verb != Verb::Remove || part.is_some() {
            self.count_copies(chosen.len())?;
        }
        for place in chosen {
            edit_item(&mut items[place], |mut item| {
                let target = match part {
                    Some(part) => item.part(part, work)?,
                    None => item,
                };
                match self.verb {
                    Verb::Remove => target.replace(Value::Null),
                    Verb::Replace => target.replace(self.value.clone()),
                    Verb::Add => self.set(target, None, self.value)?,
                }
                Ok(())
            })?;
            indexes.update(items, place, work)?;
        }
        Ok(())
    }

    fn append(
        &self,
        items: &mut Vec<Value>,
        indexes: &mut Indexes,
        new: &[Value],
    ) -> Result<(), Problem> {
        let work = self.shared.work;
        if new.iter().any(|item| item["primary"] == true) {
            let added = HashSet::<&Value>::from_iter(new);
            for place in indexes.having("primary", "true", items, work)? {
                // Hashing it costs as much as writing it out.
                work.spend_on_text(items[place].to_string().len())?;
                if !added.contains(&items[place])
                    && let Some(mark) = items[place].get_mut("primary")
                {
                    *mark = false.into();
                    indexes.update(items, place, work)?;
                }
            }
        }
        items.extend_from_slice(new);
        Ok(())
    }

    /// Entra names the members to remove in `value`. By the RFC, that would empty the group.
    fn remove(&self, at: Place<'_>) -> Result<(), Problem> {
        if self.value.is_null() || !(at.value.is_array() || self.value.is_array()) {
            at.replace(Value::Null);
            return Ok(());
        }
        at.edit_list(|items, indexes| {
            for named in json::items(Some(self.value)) {
                for place in indexes.same_as(named, items, self.shared.work)? {
                    items[place] = Value::Null;
                }
            }
            Ok(())
        })
    }
}
