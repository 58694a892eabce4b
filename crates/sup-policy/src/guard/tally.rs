//! An impact as bare numbers, to which those of earlier runs can be added.

use crate::plan::{Impact, Loss};

#[derive(Clone, Copy)]
pub(super) struct Tally {
    pub active_users: Loss,
    pub groups: Loss,
    pub memberships: Loss,
    pub keys: Loss,
    pub netgroups: Loss,
    pub host_logins: Loss,
    pub tables: [Loss; 4],
    pub expiry_dates: Loss,
    pub nologin_shells: Loss,
    /// Those who return are lost to the parked.
    pub parked_users: Loss,
    /// The active users, with those who return.
    pub with_returns: usize,
    pub sudoers_before: usize,
    pub sudoers_added: usize,
    pub sudoers_added_by_group: usize,
    pub sudoers_added_by_rule: usize,
    pub had_sudo_rules: bool,
}

impl From<&Impact> for Tally {
    fn from(impact: &Impact) -> Self {
        let returns = impact.returns();
        Self {
            active_users: impact.active_users,
            groups: impact.groups,
            memberships: impact.memberships,
            keys: impact.keys,
            netgroups: impact.netgroups,
            host_logins: impact.host_logins,
            tables: impact.tables,
            expiry_dates: impact.expiry_dates,
            nologin_shells: impact.nologin_shells,
            parked_users: Loss {
                before: impact.parked.len(),
                lost: returns,
            },
            with_returns: impact.active_users.before + returns,
            sudoers_before: impact.sudoers_before,
            sudoers_added: impact.sudoers_added,
            sudoers_added_by_group: impact.sudoers_added_by_group,
            sudoers_added_by_rule: impact.sudoers_added_by_rule,
            had_sudo_rules: impact.had_sudo_rules,
        }
    }
}
