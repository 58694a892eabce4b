//! Subordinate ids.

use sup_model::findings::Finding;
use sup_model::tables::subids::SubidRange;

use super::people::Given;

pub fn admit(_sources: &[Given<'_>], _findings: &mut Vec<Finding>) -> Vec<SubidRange> {
    Vec::new()
}
