//! Passwords and tokens. The configuration says where one is, and it is read only when needed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fmt};

use tracing::warn;
use zeroize::Zeroizing;

use crate::error::ConfigError;
use crate::file_text::{FileText, LATIN1_SECRET};
use crate::keys::secret_names;
use crate::lazy::Lazy;
use crate::revealed::Revealed;
use crate::section::Key;
use crate::table::Node;
use crate::value::FilePath;

#[derive(Clone)]
pub struct Secret {
    key: Key,
    store: Store,
}

#[derive(Clone)]
enum Store {
    File(PathBuf),
    Variable(String),
    /// In an nsscache.conf. A sup.toml cannot hold one.
    Inline(Revealed),
}

/// A field that is declared `as secret`: the keys `<field>_file` and `<field>_env`.
#[derive(serde::Deserialize)]
pub struct SecretKeys(Lazy<()>);

impl SecretKeys {
    pub fn optional(&self) -> Result<Option<Secret>, ConfigError> {
        let (file, variable) = self.pair();
        let in_file = Secret::in_file(&file)?;
        if (in_file.as_ref()).is_some_and(|it| matches!(it.store, Store::Inline(_))) {
            return Ok(in_file);
        }
        match (in_file, variable.optional()?) {
            (in_file, None) => Ok(in_file),
            (None, Some(name)) => Ok(Some(Secret {
                key: variable.key(),
                store: Store::Variable(name),
            })),
            (Some(_), Some(_)) => {
                Err(variable.invalid(format!("and `{}` are both set; keep one", file.name())))
            }
        }
    }

    /// `expected` completes "set it to …", of the key for a file.
    pub fn require(&self, expected: &str) -> Result<Secret, ConfigError> {
        self.optional()?.ok_or_else(|| self.missing(expected))
    }

    pub fn missing(&self, expected: &str) -> ConfigError {
        self.pair().0.missing(expected)
    }

    fn pair(&self) -> (Lazy<FilePath>, Lazy<String>) {
        let ([file, variable], section) = (secret_names(self.0.name()), &self.0.slot.section);
        (section.lazy(&file), section.lazy(&variable))
    }
}

impl Secret {
    /// For a secret that only a file can hold.
    pub fn in_file(file: &Lazy<FilePath>) -> Result<Option<Self>, ConfigError> {
        let (section, key) = (&file.slot.section, file.key());
        if let Some(Node::Secret(value)) = section.node(file.name()) {
            section.note_secret_file(&section.tree.file);
            let store = Store::Inline(value.clone());
            return Ok(Some(Self { key, store }));
        }
        Ok(file.optional()?.map(|FilePath(path)| {
            section.note_secret_file(&path);
            let store = Store::File(path);
            Self { key, store }
        }))
    }

    /// `why` completes "names the file …,".
    pub fn unusable(&self, why: &dyn fmt::Display) -> ConfigError {
        self.key.invalid_alone(format!("names {self}, {why}"))
    }

    /// A password or a token.
    pub fn reveal(&self) -> Result<Revealed, ConfigError> {
        let (value, has_strays) = self.load()?;
        if let Store::File(path) = &self.store
            && is_news(path, has_strays)
        {
            warn!("{self} {LATIN1_SECRET}");
        }
        Ok(value)
    }

    /// A key in PEM or JSON. The key itself is ASCII, so stray bytes around it change nothing.
    pub fn reveal_key_file(&self) -> Result<Revealed, ConfigError> {
        Ok(self.load()?.0)
    }

    /// With whether its file has stray bytes.
    fn load(&self) -> Result<(Revealed, bool), ConfigError> {
        // An LDAP server takes an empty password for an anonymous bind, and answers with less.
        let trimmed = |value: &str| match value.trim_end_matches(['\r', '\n']) {
            "" => Err(self.unusable(&"which is empty")),
            value => Ok(Revealed::new(value)),
        };
        match &self.store {
            Store::File(path) => {
                let text = FileText::read(path)
                    .map_err(|cause| self.unusable(&format!("which cannot be read: {cause}")))?;
                Ok((trimmed(&text)?, text.with_gaps().is_some()))
            }
            Store::Inline(value) => Ok((trimmed(value.expose())?, false)),
            Store::Variable(name) => {
                let value = env::var(name)
                    .map_err(|_| self.unusable(&"which is not set, or is not UTF-8"))?;
                Ok((trimmed(&Zeroizing::new(value))?, false))
            }
        }
    }
}

/// Whether `file` has stray bytes and had none when it was last read. `serve` reads its tokens for
/// each request, and a stranger must not be able to fill the log.
fn is_news(file: &Path, has_strays: bool) -> bool {
    static KNOWN: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if !has_strays {
        known.remove(file);
    }
    has_strays && known.insert(file.into())
}

/// Where the secret is, never what it is.
impl fmt::Display for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.store {
            Store::File(path) => write!(f, "the file {}", path.display()),
            Store::Variable(name) => write!(f, "the environment variable {name}"),
            Store::Inline(_) => self.key.place().fmt(f),
        }
    }
}
