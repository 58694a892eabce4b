//! One value of an attribute, and what can be made of it.

use sup_io::text::is_made_of;

pub struct Value<'a> {
    pub is_negated: bool,
    /// Without its negation.
    pub text: &'a str,
    /// At a NUL, where sudo stops reading.
    pub is_cut: bool,
}

impl<'a> Value<'a> {
    pub fn of(value: &'a str) -> Self {
        let mut text = value.split('\0').next().unwrap_or_default();
        let (is_cut, mut is_negated) = (text.len() < value.len(), false);
        while let Some(rest) = text.strip_prefix('!') {
            (text, is_negated) = (rest.trim_start_matches(BLANKS), !is_negated);
        }
        Self {
            is_negated,
            text,
            is_cut,
        }
    }
}

pub const BLANKS: [char; 2] = [' ', '\t'];

/// What surely matches, and what may.
#[derive(Clone, Default)]
pub struct Bounds<T> {
    pub narrow: T,
    pub wide: T,
}

/// In the syntax of sudoers. `None` matches nothing.
pub type Words = Bounds<Option<String>>;

impl<T: Clone + Default + PartialEq> Bounds<T> {
    pub fn exact(both: T) -> Self {
        let (narrow, wide) = (both.clone(), both);
        Self { narrow, wide }
    }

    pub fn at_most(wide: T) -> Self {
        let narrow = T::default();
        Self { narrow, wide }
    }

    pub fn doubted_if(self, is_doubted: bool) -> Self {
        match is_doubted {
            true => Self::at_most(self.wide),
            false => self,
        }
    }

    pub fn is_exact(&self) -> bool {
        self.narrow == self.wide
    }
}

impl Words {
    /// It may be anything if it cannot be written.
    pub fn or_any(words: Option<String>) -> Self {
        match words {
            Some(_) => Self::exact(words),
            None => Self::at_most(Some("ALL".into())),
        }
    }
}

/// sudoers has no escape for it, or it stands for bytes that were no UTF-8.
pub fn is_unwritable(c: char) -> bool {
    c.is_control() || c == char::REPLACEMENT_CHARACTER
}

/// So that it is one word, and never a keyword or an alias.
pub fn quoted(text: &str) -> Option<String> {
    let is_barred = |c| is_unwritable(c) || c == '"' || c == '\\';
    (!text.is_empty() && !text.contains(is_barred)).then(|| format!("\"{text}\""))
}

/// One that sudo-rs, which cannot quote, reads as a name.
pub fn is_plain_name(name: &str) -> bool {
    is_made_of(name, "._-") && name.starts_with(|c: char| c.is_ascii_lowercase())
}
