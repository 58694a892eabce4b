//! FreeIPA's host access rules.

use sup_model::findings::Finding;
use sup_model::tables::host_rules::HostRule;

use super::people::Given;

pub fn admit(_sources: &[Given<'_>], _findings: &mut Vec<Finding>) -> Vec<HostRule> {
    Vec::new()
}
