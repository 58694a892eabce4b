//! What stops a user whom the cache has as active.

use std::borrow::Cow;

use sup_cache::{Grant, Password, Record, User};
use sup_io::text::lossy;
use sup_model::checked::{self, Moment, SshKey, bars_login};
use sup_model::generation::View;

use super::obstacle::{Obstacle, ShellFault};

/// A user as the live cache has them.
pub struct Served<'a> {
    pub name: Cow<'a, str>,
    pub uid: u32,
    pub shell: Cow<'a, str>,
    pub grant: Grant,
    end: Option<Moment>,
    keys: Vec<&'a [u8]>,
    password: Option<Password<'a>>,
}

impl<'a> Served<'a> {
    pub fn read(view: &View<'a>, user: &User<'a>) -> Result<Self, sup_cache::Error> {
        Ok(Self {
            name: lossy(user.name()),
            uid: user.uid(),
            shell: lossy(user.shell()),
            grant: view.cache.account(user)?.grant,
            end: view.cache.end(user)?.map(Moment::from),
            keys: view.cache.keys(user)?.collect(),
            password: view.password(user),
        })
    }

    pub fn is_active_at(&self, now: Moment) -> bool {
        self.grant != Grant::Parked && self.end.is_none_or(|end| now < end)
    }

    /// That of a parked account is only a mark.
    pub fn end(&self) -> Option<Moment> {
        self.end.filter(|_| self.grant != Grant::Parked)
    }
}

/// What was found on this host. What could not be looked at counts as in order.
pub struct HostFacts<'a> {
    pub shell_fault: &'a dyn Fn(&str) -> Option<ShellFault>,
    /// What keeps syncs from publishing.
    pub sync_fault: Option<String>,
    /// `[node] ssh_keys`.
    pub wants_keys: bool,
    /// Why `keys` prints nobody's.
    pub keys_lapse: Option<String>,
    /// Why their keys are not in their `authorized_keys`, where SUP keeps that.
    pub key_file_fault: Option<String>,
    /// How glibc's answer differs from the cache.
    pub lookup_fault: Option<String>,
    pub nologin_file: Option<&'static str>,
    pub sshd: Option<Sshd>,
}

/// sshd's settings for this user.
pub struct Sshd {
    pub uses_pam: bool,
    pub takes_keys: bool,
    pub gets_sups_keys: bool,
    /// The line, such as `AllowGroups staff`, that refuses them.
    pub refusal: Option<String>,
}

impl<'a> HostFacts<'a> {
    /// With nothing else looked at.
    pub fn new(shell_fault: &'a dyn Fn(&str) -> Option<ShellFault>) -> Self {
        Self {
            shell_fault,
            sync_fault: None,
            wants_keys: false,
            keys_lapse: None,
            key_file_fault: None,
            lookup_fault: None,
            nologin_file: None,
            sshd: None,
        }
    }

    pub(super) fn of_shell(&self, shell: &str) -> Option<Obstacle> {
        if bars_login(shell) {
            return Some(Obstacle::BarringShell(shell.into()));
        }
        (self.shell_fault)(shell).map(|fault| Obstacle::Shell(shell.into(), fault))
    }

    pub(super) fn of(&self, served: &Served<'_>, now: Moment) -> impl Iterator<Item = Obstacle> {
        let refusal = self.sshd.as_ref().and_then(|it| it.refusal.clone());
        let all = [
            self.lookup_fault.clone().map(Obstacle::Lookup),
            self.nologin_file.map(Obstacle::LoginsClosed),
            refusal.map(Obstacle::SshdRule),
            (served.password.as_ref()).and_then(|it| self.of_password(it, now)),
            self.of_keys(served, now),
        ];
        all.into_iter().flatten()
    }

    /// Whether their password stops a key under one setting of `UsePAM`, and not under the other.
    pub fn depends_on_pam(&self, served: &Served<'_>, now: Moment) -> bool {
        let found = (served.password.as_ref()).and_then(|it| self.of_password(it, now));
        found.is_some_and(|it| it != Obstacle::PasswordWithheld)
    }

    /// As pam_unix and sshd judge it.
    fn of_password(&self, password: &Password<'_>, now: Moment) -> Option<Obstacle> {
        let uses_pam = self.sshd.as_ref().is_none_or(|it| it.uses_pam);
        if password.hash == checked::Password::WITHHELD.as_bytes() {
            return Some(Obstacle::PasswordWithheld);
        }
        if password.hash.starts_with(b"!") {
            return Some(Obstacle::PasswordLocked {
                stops_keys: !uses_pam,
            });
        }
        let is_due = match password.ageing {
            [Some(0), ..] => true,
            [Some(changed), _, Some(max), ..] => now.day().saturating_sub(changed) > max,
            _ => false,
        };
        is_due.then_some(Obstacle::PasswordChangeDue {
            stops_keys: uses_pam,
        })
    }

    fn of_keys(&self, served: &Served<'_>, now: Moment) -> Option<Obstacle> {
        if !(served.keys.iter()).any(|key| SshKey::as_of(key, now.second()).is_some()) {
            return (self.wants_keys || !served.keys.is_empty()).then_some(Obstacle::NoKey);
        }
        match &self.sshd {
            Some(sshd) if !sshd.takes_keys => Some(Obstacle::SshdTakesNoKeys),
            Some(sshd) if !sshd.gets_sups_keys => Some(Obstacle::SshdIgnoresKeys),
            _ => (self.key_file_fault.clone().map(Obstacle::KeyFile))
                .or(self.keys_lapse.clone().map(Obstacle::KeysLapsed)),
        }
    }
}
