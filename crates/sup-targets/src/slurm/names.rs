//! What Slurm makes of a name.
//!
//! A name is only ever passed as the value of a key, as in `names=a,b`, so it cannot be taken for
//! an option or a keyword. It holds no comma, quote, bracket or space, so it cannot be a list.

use std::fmt;

use sup_config::{ConfigError, Lazy};
use sup_model::checked::UserName;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Of an account, a cluster or a QOS. Slurm keeps these in lower case.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize,
)]
pub struct Label(String);

impl Label {
    /// Only ASCII, since the database would take `é` for `e`.
    pub fn new(name: &str) -> Option<Self> {
        let is_plain = name.is_ascii() && is_passable(name);
        is_plain.then(|| Self(name.to_ascii_lowercase()))
    }

    /// One that may be filled with users.
    pub fn account(name: &str) -> Option<Self> {
        Self::new(name).filter(|it| *it != Self::root())
    }

    /// One that slurmdbd has listed. It is passed back only if it `is_passable`.
    pub fn listed(name: &str) -> Self {
        Self(name.into())
    }

    pub fn root() -> Self {
        Self("root".into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A `Label` in the configuration. One in the state is read as it is, since slurmdbd listed it.
pub struct Name(pub Label);

sup_config::from_text!(
    Name,
    "a name in quotes, of ASCII letters, digits and . _ - @",
    |text| Label::new(text).map(Self)
);

pub fn default_account(key: &Lazy<Name>) -> Result<Label, ConfigError> {
    let account = Some(key.get()?.0).filter(|it| *it != Label::root());
    account.ok_or_else(|| key.invalid("cannot be Slurm's own root account"))
}

pub fn is_passable(name: &str) -> bool {
    UserName::new(name, true).is_ok()
}

pub fn would_be_folded(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// The database compares names without case and accents: removing `zoe` would remove `zoë` too.
pub fn skeleton(name: &str) -> String {
    let letters = name.nfd().filter(|&c| !is_combining_mark(c));
    let letters = letters.flat_map(char::to_lowercase).map(|c| match c {
        'ß' | 'ſ' => 's',
        'ı' => 'i',
        'ς' => 'σ',
        '\u{10000}'.. => char::REPLACEMENT_CHARACTER,
        c => c,
    });
    letters.collect()
}
