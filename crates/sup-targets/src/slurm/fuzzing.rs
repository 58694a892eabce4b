//! What the targets in `fuzz/` reach of Slurm's output. It is no stable interface.

use super::sacctmgr::{parse_associations, parse_users};
use super::state::State;

pub use super::jobs::{JobId, spell};
pub use super::receipt::Receipt;

/// From what sacctmgr lists.
pub fn can_read(users: &str, associations: &str) -> bool {
    let state = &mut State::default();
    parse_users(users, state).is_ok() && parse_associations(associations, state).is_ok()
}

/// From a line of squeue.
pub fn job(line: &str) -> Option<JobId> {
    Some(super::jobs::parse(line)?.0)
}
