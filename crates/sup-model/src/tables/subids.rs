//! Subordinate ids.

use serde::{Deserialize, Serialize};

use super::row::{RawRow, Row, Table};
use crate::origin::Origin;

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct RawSubids {
    pub origin: Origin,
}

impl RawRow for RawSubids {
    fn origin(&self) -> &Origin {
        &self.origin
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SubidRange {
    pub name: String,
}

impl Row for SubidRange {
    const TABLE: Table = Table::Subids;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn details(&self) -> Vec<String> {
        Vec::new()
    }
}
