//! What the guard weighs.

#[derive(Default)]
pub struct Impact {
    pub active_users: Loss,
    pub groups: Loss,
    pub memberships: Loss,
    pub keys: Loss,
    pub netgroups: Loss,
    pub sudoers_before: usize,
    pub sudoers_added: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Loss {
    pub before: usize,
    pub lost: usize,
}

impl Loss {
    pub(super) fn count(&mut self, before: usize, lost: usize) {
        self.before += before;
        self.lost += lost;
    }
}
