//! Automount maps.

use sup_model::findings::Finding;
use sup_model::tables::automount::Mount;

use super::people::Given;

pub fn admit(_sources: &[Given<'_>], _findings: &mut Vec<Finding>) -> Vec<Mount> {
    Vec::new()
}
