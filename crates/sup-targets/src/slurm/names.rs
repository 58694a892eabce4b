//! What Slurm makes of a name.
//!
//! A name is only ever passed as the value of a key, as in `names=a,b`, so it cannot be taken for
//! an option or a keyword. It holds no comma, quote, bracket or space, so it cannot be a list.

use std::fmt;

use sup_config::{ConfigError, Lazy};
use sup_model::checked::UserName;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const INDEXED_BYTES: usize = 42;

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

/// Whether sacctmgr takes a name that it has listed for that name, and not for a list.
pub fn is_one_word(name: &str) -> bool {
    !name.contains([',', '"', '\'', '[', ']', '\\', char::REPLACEMENT_CHARACTER])
}

/// What sacctmgr cuts a name down to when it has removed an association, if it does. It then deletes
/// the user of that name, in place of the one meant, if they have no association.
pub fn stump(name: &str) -> Option<&str> {
    let end = name.find(|c: char| !c.is_ascii_alphanumeric() && !"_.-@".contains(c))?;
    name.get(..end)
}

/// The usual ways in which the database compares names.
#[derive(Clone, Copy)]
pub enum Collation {
    /// That of latin1.
    Swedish,
    /// Debian 12's.
    General,
    /// By the Unicode Collation Algorithm.
    Unicode,
}

impl Collation {
    /// The letters that it takes for others, beyond what `skeleton` knows.
    fn twins(self) -> &'static [(char, &'static str)] {
        match self {
            Self::Swedish => &[('ü', "y"), ('æ', "a"), ('ð', "d")],
            Self::General => &[],
            Self::Unicode => &[
                ('ł', "l"),
                ('ø', "o"),
                ('đ', "d"),
                ('ð', "d"),
                ('ħ', "h"),
                ('æ', "ae"),
                ('œ', "oe"),
                ('ß', "ss"),
            ],
        }
    }

    pub fn matters_for(name: &str) -> bool {
        !name.is_ascii()
            && [Self::Swedish, Self::Unicode]
                .iter()
                .any(|it| it.skeleton(name) != skeleton(name))
    }

    pub fn skeleton(self, name: &str) -> String {
        let twins = self.twins().iter();
        skeleton(&twins.fold(name.to_lowercase(), |name, (from, to)| {
            name.replace(*from, to)
        }))
    }
}

pub fn would_be_folded(name: &str) -> bool {
    name.bytes().any(|byte| byte.is_ascii_uppercase())
}

/// The database compares names without case and accents: removing `zoe` would remove `zoë` too.
/// It also takes two names with the same first 42 bytes for one.
pub fn skeleton(name: &str) -> String {
    let indexed = name.char_indices().take_while(|it| it.0 < INDEXED_BYTES);
    let letters = indexed
        .map(|it| it.1)
        .nfd()
        .filter(|&c| !is_combining_mark(c));
    let letters = letters.flat_map(char::to_lowercase).map(|c| match c {
        'ß' | 'ſ' => 's',
        'ı' => 'i',
        'ς' => 'σ',
        '\u{10000}'.. => char::REPLACEMENT_CHARACTER,
        c => c,
    });
    letters.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_cut_at_the_first_sign_that_is_not_plain() {
        let names = ["zoë", "éva", "pc$", "Ann.Lee_1-x@y.org"];
        assert_eq!(names.map(stump), [Some("zo"), Some(""), Some("pc"), None]);
    }

    #[test]
    fn only_the_start_of_a_long_name_counts() {
        let start = "a".repeat(INDEXED_BYTES - 1);
        let of = |end: &str| skeleton(&format!("{start}{end}"));
        assert_eq!(of("x1"), of("x2"));
        assert_ne!(of("x"), of("y"));
    }
}
