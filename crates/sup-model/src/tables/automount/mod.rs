//! Automount maps, as one row for each path. A map's name does not travel, and neither does any
//! text that has not been taken apart here.

mod entry;
mod fault;
mod options;
mod path;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::row::{RawRow, Row, Table};
use crate::origin::Origin;

pub use entry::{Entry, Offset};
pub use fault::MountFault;
pub use options::{Options, Settings};
pub use path::{MountPath, WILDCARD};

/// Gives a type its serde form, which is the text that it is read from again.
macro_rules! as_text {
    ($name:ident) => {
        impl TryFrom<String> for $name {
            type Error = MountFault;

            fn try_from(text: String) -> Result<Self, MountFault> {
                Self::parse(&text)
            }
        }

        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }
    };
}

as_text!(MountPath);
as_text!(Options);
as_text!(Settings);
as_text!(Entry);
as_text!(OutsideMap);

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct RawMount {
    pub origin: Origin,
    /// The DN of what holds it, in its normal form.
    pub parent: String,
    pub content: RawContent,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub enum RawContent {
    /// The source was asked for maps, whether or not it has any.
    Base,
    Map(RawMap),
    Entry {
        key: String,
        value: String,
    },
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct RawMap {
    /// In its normal form.
    pub dn: String,
    /// In lower case.
    pub name: String,
    /// If it may be the master map. The lowest wins.
    pub master_rank: Option<usize>,
}

impl RawRow for RawMount {
    fn origin(&self) -> &Origin {
        &self.origin
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    pub path: MountPath,
    /// Of a map, or of the direct map that an entry came from.
    pub settings: Settings,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Content {
    /// Its keys are the rows directly below it.
    Map,
    /// It has all the options that it inherits. Below no map, it is a direct mount.
    Entry(Entry),
    Outside(OutsideMap, Options),
}

/// A map that is not in the directory: `-hosts`, or a path on the node.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct OutsideMap(String);

impl OutsideMap {
    pub fn parse(text: &str) -> Result<Self, MountFault> {
        let path = match text.split_once(':') {
            Some(("file" | "program" | "exec", path)) => path,
            _ => text,
        };
        let is_plain = MountPath::fixed(path).is_ok_and(|it| it.as_str() == path);
        (is_plain || text == "-hosts")
            .then(|| Self(text.into()))
            .ok_or(MountFault::MapKind)
    }
}

impl std::fmt::Display for OutsideMap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Mount {
    /// Whether it can stand among the `earlier` rows. Only a map may have another row below it,
    /// since a link on a file server could lead a deeper mount anywhere.
    pub fn fits<'a>(&self, earlier: impl Fn(&str) -> Option<&'a Self>) -> Result<(), MountFault> {
        let nearest = (self.path.and_above().enumerate())
            .find_map(|(steps, path)| Some((steps, earlier(path)?)));
        match (nearest, &self.content) {
            (None, _) if self.path.as_str().contains(WILDCARD) => Err(MountFault::Key),
            (None, _) => Ok(()),
            (Some((1, above)), Content::Map | Content::Entry(_))
                if above.content == Content::Map =>
            {
                Ok(())
            }
            (Some((_, other)), _) => Err(MountFault::Taken(other.path.as_str().into())),
        }
    }
}

impl Row for Mount {
    const TABLE: Table = Table::Automount;

    fn name(&self) -> String {
        self.path.to_string()
    }

    fn details(&self) -> Vec<String> {
        let content = match &self.content {
            Content::Map => "map".into(),
            Content::Entry(entry) => entry.to_string(),
            Content::Outside(map, options) => format!("map {map} {options}").trim_end().into(),
        };
        let settings = Some(self.settings.to_string()).filter(|it| !it.is_empty());
        [content].into_iter().chain(settings).collect()
    }

    fn check_together(rows: &[Self]) -> Result<(), String> {
        if !rows.is_sorted_by_key(|it| &it.path) {
            return Err("are out of order".into());
        }
        let mut earlier = BTreeMap::new();
        for row in rows {
            (row.fits(|it| earlier.get(it).copied()))
                .map_err(|why| format!("hold {}, but {why}", row.path))?;
            earlier.insert(row.path.as_str(), row);
        }
        Ok(())
    }
}
