//! Passwords and tokens. The configuration says where one is, and it is read only when needed.

use std::path::PathBuf;
use std::{env, fmt};

use sup_io::text;

use crate::error::ConfigError;
use crate::revealed::Revealed;
use crate::section::{Key, Section};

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

impl Secret {
    /// Reads the keys `<stem>_file` and `<stem>_env`.
    pub fn read(section: &Section<'_>, stem: &str) -> Result<Option<Self>, ConfigError> {
        let (file_key, env_key) = (format!("{stem}_file"), format!("{stem}_env"));
        if let Some(value) = section.inline_secret(&file_key) {
            let (key, store) = (section.key(&file_key), Store::Inline(value.clone()));
            return Ok(Some(Self { key, store }));
        }
        let (key, store) = match (section.path(&file_key)?, section.get(&env_key)?) {
            (None, None) => return Ok(None),
            (Some(path), None) => {
                section.note_secret_file(&path);
                (file_key, Store::File(path))
            }
            (None, Some(variable)) => (env_key, Store::Variable(variable)),
            (Some(_), Some(_)) => {
                let why = format!("and `{file_key}` are both set; keep one");
                return Err(section.invalid(&env_key, why));
            }
        };
        let key = section.key(&key);
        Ok(Some(Self { key, store }))
    }

    /// `why` completes "names the file …,".
    pub fn unusable(&self, why: &dyn fmt::Display) -> ConfigError {
        self.key.invalid(format!("names {self}, {why}"))
    }

    pub fn reveal(&self) -> Result<Revealed, ConfigError> {
        let unusable = |why: &dyn fmt::Display| self.unusable(why);
        let value = match &self.store {
            Store::File(path) => text::read_within(path, text::SETTINGS)
                .map_err(|cause| unusable(&format!("which cannot be read: {cause}")))?,
            Store::Inline(value) => value.expose().into(),
            Store::Variable(name) => {
                env::var(name).map_err(|_| unusable(&"which is not set, or is not UTF-8"))?
            }
        };
        // An LDAP server takes an empty password for an anonymous bind, and answers with less.
        match value.trim_end_matches(['\r', '\n']) {
            "" => Err(unusable(&"which is empty")),
            value => Ok(Revealed::new(value.into())),
        }
    }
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
