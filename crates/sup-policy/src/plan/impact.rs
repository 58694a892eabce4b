//! What the guard weighs.

#[derive(Clone, Default)]
pub struct Impact {
    pub active_users: Loss,
    pub groups: Loss,
    pub memberships: Loss,
    pub keys: Loss,
    pub netgroups: Loss,
    /// Users whom host rules let in somewhere. Only a publisher counts them.
    pub host_logins: Loss,
    /// By `Table`. One that has not changed is not counted.
    pub tables: [Loss; 4],
    /// Of active users. One that is put off is not lost.
    pub expiry_dates: Loss,
    /// Of active users.
    pub nologin_shells: Loss,
    /// The members of a group that is as good as root count as sudoers.
    pub sudoers_before: usize,
    pub sudoers_added: usize,
    /// Those of `sudoers_added` who owe it to such a group.
    pub sudoers_added_by_group: usize,
    /// And those who owe it to a sudo rule.
    pub sudoers_added_by_rule: usize,
    pub had_sudo_rules: bool,
    /// Everybody who was parked before.
    pub parked: Vec<Parked>,
    /// The uids of the active users who are lost.
    pub shut_out: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
pub struct Loss {
    pub before: usize,
    pub lost: usize,
}

#[derive(Clone, Copy)]
pub struct Parked {
    pub uid: u32,
    pub returns: bool,
}

impl Loss {
    pub(super) fn count(&mut self, before: usize, lost: usize) {
        self.before += before;
        self.lost += lost;
    }
}

/// What keeps one user out, now or later.
#[derive(Clone, Copy)]
pub(super) struct Bars {
    is_parked: bool,
    has_expiry: bool,
    has_nologin_shell: bool,
}

impl Bars {
    pub fn new(is_parked: bool, has_expiry: bool, shell: &[u8]) -> Self {
        Self {
            is_parked,
            has_expiry,
            has_nologin_shell: shell.ends_with(b"/nologin") || shell.ends_with(b"/false"),
        }
    }
}

impl Impact {
    /// For somebody who was there before. `after` is `None` if they are gone.
    pub(super) fn count_user(&mut self, uid: u32, before: Bars, after: Option<Bars>) {
        let active = after.filter(|it| !it.is_parked);
        if before.is_parked {
            let returns = active.is_some();
            return self.parked.push(Parked { uid, returns });
        }
        self.active_users.count(1, active.is_none().into());
        self.shut_out.extend(active.is_none().then_some(uid));
        if before.has_expiry {
            let is_lost = active.is_some_and(|it| !it.has_expiry);
            self.expiry_dates.count(1, is_lost.into());
        }
        if before.has_nologin_shell {
            let is_lost = active.is_some_and(|it| !it.has_nologin_shell);
            self.nologin_shells.count(1, is_lost.into());
        }
    }

    pub fn returns(&self) -> usize {
        self.parked.iter().filter(|it| it.returns).count()
    }
}
