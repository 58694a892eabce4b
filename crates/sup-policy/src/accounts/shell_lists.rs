//! Which shells a node takes as they are, and what it gives in place of the others.

use sup_config::{ConfigError, Lazy};
use sup_model::checked::{AbsolutePath, bars_login};
use sup_model::findings::Problem;

use super::paths::Shell;

/// Where SSSD has it, so that the passwd line stays the same.
const NOLOGIN: &str = "/sbin/nologin";

/// `None` is any.
pub(super) struct AllowedShell(Option<AbsolutePath>);

sup_config::from_text!(AllowedShell, "an absolute path in quotes, or \"*\"", try |text| {
    (text != "*").then(|| AbsolutePath::new(text)).transpose().map(Self)
});

pub(crate) struct ShellLists {
    vetoed: Vec<Shell>,
    allowed: Vec<AllowedShell>,
    fallback: AbsolutePath,
}

impl ShellLists {
    pub(super) fn new(
        vetoed: Option<Vec<Shell>>,
        allowed: Option<Vec<AllowedShell>>,
        fallback: &Lazy<Shell>,
    ) -> Result<Option<Self>, ConfigError> {
        let (vetoed, allowed) = match (vetoed.unwrap_or_default(), allowed) {
            (vetoed, Some(allowed)) => (vetoed, allowed),
            (vetoed, None) if !vetoed.is_empty() => (vetoed, Vec::new()),
            (vetoed, None) if fallback.is_set() => (vetoed, vec![AllowedShell(None)]),
            _ => return Ok(None),
        };
        Ok(Some(Self {
            vetoed,
            allowed,
            fallback: fallback.or("/bin/sh")?.0,
        }))
    }

    /// The shell to give instead, and why. `is_listed` says that /etc/shells has it.
    pub fn replacement(&self, shell: &AbsolutePath, is_listed: bool) -> Option<(&str, Problem)> {
        let is_vetoed = self.vetoed.iter().any(|it| it.0 == *shell);
        if is_listed && !is_vetoed || bars_login(shell.as_str()) {
            return None;
        }
        let allows = |it: &AllowedShell| it.0.as_ref().is_none_or(|it| it == shell);
        let (shell, fallback) = (shell.as_str().into(), self.fallback.as_str());
        if !is_vetoed && !self.allowed.iter().any(allows) {
            return Some((NOLOGIN, Problem::ShellNotAllowed(shell)));
        }
        let reason = match is_vetoed {
            true => Problem::ShellVetoed(shell),
            false => Problem::ShellUnlisted(shell),
        };
        Some((fallback, reason))
    }
}
