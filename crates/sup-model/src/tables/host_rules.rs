//! FreeIPA's host access rules.

use serde::{Deserialize, Serialize};

use super::row::{RawRow, Row, Table};
use crate::origin::Origin;

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct RawHostRule {
    pub origin: Origin,
}

impl RawRow for RawHostRule {
    fn origin(&self) -> &Origin {
        &self.origin
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostRule {
    pub name: String,
}

impl Row for HostRule {
    const TABLE: Table = Table::HostRules;

    fn name(&self) -> String {
        self.name.clone()
    }

    fn details(&self) -> Vec<String> {
        Vec::new()
    }
}
