//! Why SUP cannot tell whether somebody may log in.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error("{0}")]
    Cache(String),
    #[error("/etc/passwd has that name, and a local account is not SUP's to judge")]
    Local,
    #[error("another service in nsswitch.conf answers for that name")]
    OtherService,
    #[error("only root can see {0}")]
    RootOnly(&'static str),
    #[error("{0}")]
    Failed(String),
}

impl Doubt {
    /// The cause and the remedy.
    #[rustfmt::skip]
    pub(super) fn describe(&self) -> (&'static str, &'static str) {
        match self {
            Self::Cache(_) => ("no-cache", "Run `sup-builder doctor`."),
            Self::Local => ("local", "Look at its shell, and at `chage -l` and `passwd -S` for it."),
            Self::OtherService => ("other-service", "Ask that service. `sup-builder doctor` names SUP's rivals."),
            Self::RootOnly(_) => ("root-only", "Run this as root."),
            Self::Failed(_) => ("failed", "Mend that, and ask again."),
        }
    }
}
