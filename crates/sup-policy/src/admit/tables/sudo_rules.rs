//! sudo rules.

use sup_model::findings::Finding;
use sup_model::tables::sudo_rules::SudoRule;

use super::people::Given;

pub fn admit(_sources: &[Given<'_>], _findings: &mut Vec<Finding>) -> Vec<SudoRule> {
    Vec::new()
}
