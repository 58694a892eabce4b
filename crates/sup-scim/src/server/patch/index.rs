//! Finds the items of a list that an operation names, without going through the list each time.
//!
//! While a request is applied, a removed item leaves `null` behind, so that the others keep their
//! places. `Resource::new` drops those.

use std::collections::HashMap;

use serde_json::Value;
use sup_io::json;

use crate::server::filter::{Filter, Path, equality_key};
use crate::server::problem::Problem;
use crate::server::work::Work;

/// The indexes of one list. Each is made when it is first needed, and takes in new items by itself.
#[derive(Default)]
pub struct Indexes(HashMap<By, Index>);

#[derive(Clone, PartialEq, Eq, Hash)]
enum By {
    /// What `remove` with a value compares.
    Identity,
    /// What `eq` compares of this part, whose name is in lower case.
    Part(String),
}

#[derive(Default)]
struct Index {
    /// It may list a place too many, but never one too few.
    places: HashMap<String, Vec<usize>>,
    items_seen: usize,
}

fn identity(item: &Value, work: &Work) -> Result<String, Problem> {
    work.look_up(item, "value")?;
    let text = json::field(item, "value").unwrap_or(item).to_string();
    work.spend(1)?;
    work.spend_on_text(text.len()).map(|()| text)
}

impl By {
    fn keys(&self, item: &Value, work: &Work) -> Result<Vec<String>, Problem> {
        match self {
            _ if item.is_null() => work.spend(1).map(|()| Vec::new()),
            Self::Identity => Ok(vec![identity(item, work)?]),
            Self::Part(name) => Path::of_key(name).equality_keys(item, work),
        }
    }
}

impl Index {
    fn add(&mut self, by: &By, items: &[Value], place: usize, work: &Work) -> Result<(), Problem> {
        for key in by.keys(&items[place], work)? {
            self.places.entry(key).or_default().push(place);
        }
        Ok(())
    }
}

impl Indexes {
    fn find(
        &mut self,
        by: &By,
        key: &String,
        items: &[Value],
        work: &Work,
    ) -> Result<Vec<usize>, Problem> {
        let index = self.0.entry(by.clone()).or_default();
        for place in index.items_seen..items.len() {
            index.add(by, items, place, work)?;
        }
        index.items_seen = items.len();
        let Some(places) = index.places.get_mut(key) else {
            return Ok(Vec::new());
        };
        places.sort_unstable();
        places.dedup();
        let mut still = Vec::new();
        for &place in &*places {
            still.extend(by.keys(&items[place], work)?.contains(key).then_some(place));
        }
        places.clone_from(&still);
        Ok(still)
    }

    /// The places of the items that have the same `value` as `named`.
    pub fn same_as(
        &mut self,
        named: &Value,
        items: &[Value],
        work: &Work,
    ) -> Result<Vec<usize>, Problem> {
        self.find(&By::Identity, &identity(named, work)?, items, work)
    }

    /// The places of the items whose `part` may be equal to `wanted`.
    pub fn having(
        &mut self,
        part: &str,
        wanted: &str,
        items: &[Value],
        work: &Work,
    ) -> Result<Vec<usize>, Problem> {
        let by = By::Part(part.to_ascii_lowercase());
        self.find(&by, &equality_key(wanted), items, work)
    }

    /// In order.
    pub fn matching(
        &mut self,
        filter: &Filter,
        items: &[Value],
        work: &Work,
    ) -> Result<Vec<usize>, Problem> {
        // Most items have the same `type`, and few the same `value`.
        let breadth = |part: &str| match &*part.to_ascii_lowercase() {
            "value" => Some(1),
            "type" | "primary" => Some(1000),
            _ => Some(2),
        };
        let mut places = Vec::new();
        let mut test = |filter: &Filter, place: usize| {
            work.spend(items[place].is_null().into())?;
            let is_match = !items[place].is_null() && filter.matches(&items[place], work)?;
            places.extend(is_match.then_some(place));
            Ok::<_, Problem>(())
        };
        match filter.lookups(&breadth) {
            None => (0..items.len()).try_for_each(|place| test(filter, place))?,
            Some(lookups) => {
                for it in lookups {
                    let found = self.having(it.attribute, it.value, items, work)?;
                    (found.into_iter()).try_for_each(|place| test(it.filter, place))?;
                }
            }
        }
        places.sort_unstable();
        places.dedup();
        Ok(places)
    }

    /// After an item has been changed in its place.
    pub fn update(&mut self, items: &[Value], place: usize, work: &Work) -> Result<(), Problem> {
        let mut indexes = self.0.iter_mut();
        indexes.try_for_each(|(by, index)| index.add(by, items, place, work))
    }
}
