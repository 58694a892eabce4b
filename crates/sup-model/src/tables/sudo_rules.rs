//! sudo rules.

use serde::{Deserialize, Serialize};

use super::row::{RawRow, Row, Table};
use crate::origin::Origin;

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct RawSudoRule {
    pub origin: Origin,
}

impl RawRow for RawSudoRule {
    fn origin(&self) -> &Origin {
        &self.origin
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SudoRule {
    pub name: String,
}

impl Row for SudoRule {
    const TABLE: Table = Table::SudoRules;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn details(&self) -> Vec<String> {
        Vec::new()
    }
}
