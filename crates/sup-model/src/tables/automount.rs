//! Automount maps.

use serde::{Deserialize, Serialize};

use super::row::{RawRow, Row, Table};
use crate::origin::Origin;

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct RawMount {
    pub origin: Origin,
}

impl RawRow for RawMount {
    fn origin(&self) -> &Origin {
        &self.origin
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mount {
    pub name: String,
}

impl Row for Mount {
    const TABLE: Table = Table::Automount;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn details(&self) -> Vec<String> {
        Vec::new()
    }
}
