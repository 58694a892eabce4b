//! Other tools' settings, translated into the tree that a sup.toml is read into.
//!
//! A run reads that tree with the ordinary readers, and `migrate` prints it. It depends on
//! `sup-config`, `sup-model` and `sup-io` only.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic)
)]

mod filter;
mod helm;
mod ini;
mod ldap_conf;
mod nsscache;
mod option;
mod redact;
mod render;
mod sssd;
mod tls;
mod translation;

use std::path::Path;

use sup_config::ConfigError;
use sup_io::text;

pub use translation::{Bookkeeping, Remark, Translation, Weight};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Nsscache,
    Sssd,
    Helm,
}

impl Format {
    /// By content, since a mounted or copied file can have any name.
    pub fn of(text: &str) -> Option<Self> {
        let has = |is_sign: fn(&str) -> bool| text::content_lines(text).any(|(_, it)| is_sign(it));
        // Helm values come first: they may quote either of the others.
        if has(helm::is_sign) {
            Some(Self::Helm)
        } else if has(|line| line.starts_with("[sssd]") || line.starts_with("[domain/")) {
            Some(Self::Sssd)
        } else {
            has(|line| line.starts_with("[DEFAULT]")).then_some(Self::Nsscache)
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Nsscache => "an nsscache.conf",
            Self::Sssd => "an sssd.conf",
            Self::Helm => "a file of SUNK Helm values",
        }
    }

    pub fn translate(self, file: &Path, text: &str) -> Result<Translation, ConfigError> {
        let file = file.into();
        let translation = match self {
            Self::Nsscache => nsscache::translate(&file, text),
            Self::Sssd => sssd::translate(&file, text),
            Self::Helm => helm::translate(&file, text),
        };
        translation.map(Translation::finish)
    }
}
