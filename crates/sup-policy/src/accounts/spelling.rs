//! How a name in the source becomes the one that is published: its case, its spaces, its domain.

use std::borrow::Cow;

use sup_config::{ConfigError, Lazy};
use sup_model::checked::{NameFault, UserName, fold_case};

pub struct Spelling {
    pub(super) is_lowercase: bool,
    pub(super) for_space: Option<SpaceMark>,
    pub(super) format: NameFormat,
    pub(super) affix: Affix,
}

/// A source's `name_prefix` and `name_suffix`. Unlike `name_format`, they go into homes too.
#[derive(Default)]
pub(crate) struct Affix([String; 2]);

impl Affix {
    pub fn read(prefix: &Lazy<String>, suffix: &Lazy<String>) -> Result<Self, ConfigError> {
        let read = |key: &Lazy<String>, name_with: fn(&str) -> String| {
            let text = key.optional()?.unwrap_or_default();
            match UserName::new(&name_with(&text), false) {
                Ok(_) => Ok(text),
                Err(fault) => Err(key.invalid(format!("makes a name that {fault}"))),
            }
        };
        let before: String = read(prefix, |it| format!("{it}a"))?;
        Ok(Self([before, read(suffix, |it| format!("a{it}"))?]))
    }

    fn is_empty(&self) -> bool {
        self.0.iter().all(String::is_empty)
    }
}

/// What stands for a space.
#[derive(Clone, Copy)]
pub(super) struct SpaceMark(char);

sup_config::from_text!(
    SpaceMark,
    "one character that a login name may hold, such as \"_\"",
    |text| {
        UserName::new(&format!("a{text}a"), false).ok()?;
        text.parse().ok().map(Self)
    }
);

pub(super) struct NameFormat {
    before: String,
    after: String,
}

sup_config::from_text!(NameFormat, "a name such as \"%u@example.org\"", try |text| {
    let (before, after) = (text.split_once("%u"))
        .ok_or_else(|| "must hold %u, which stands for the source's name".to_owned())?;
    match UserName::new(&format!("{before}a{after}"), false) {
        Ok(_) => Ok(Self { before: before.into(), after: after.into() }),
        Err(fault) => Err(format!("makes a name that {fault}")),
    }
});

impl Spelling {
    pub fn is_plain(&self) -> bool {
        !self.is_lowercase && self.for_space.is_none() && !self.qualifies() && self.affix.is_empty()
    }

    pub(crate) fn marks_more_than(&self, site: &Self) -> bool {
        !self.affix.is_empty() || self.qualifies() && !site.qualifies()
    }

    pub(crate) fn affixed<'n>(&self, name: Cow<'n, str>) -> Cow<'n, str> {
        let [before, after] = &self.affix.0;
        match self.affix.is_empty() || name.is_empty() {
            true => name,
            false => format!("{before}{name}{after}").into(),
        }
    }

    pub fn published<'n>(&self, name: &'n str) -> Cow<'n, str> {
        self.qualified(self.unqualified(name))
    }

    /// The short name must be sound too, since it goes into the path of the home.
    pub(crate) fn login_name(
        &self,
        name: &str,
        allow_numeric: bool,
    ) -> Result<UserName, NameFault> {
        let short = self.unqualified(name);
        if self.qualifies() {
            UserName::new(&short, true)?;
        }
        UserName::new(&self.qualified(short), allow_numeric)
    }

    /// A published name without what `name_format` has added.
    pub fn short<'n>(&self, published: &'n str) -> &'n str {
        let NameFormat { before, after } = &self.format;
        let short = (published.strip_prefix(before)).and_then(|it| it.strip_suffix(after));
        // Not every name that fits the format was made by it.
        short
            .filter(|it| !matches!(*it, "" | "." | ".."))
            .unwrap_or(published)
    }

    /// What `%u` is in a home. As in SSSD, it has its spaces and lacks the domain.
    pub(crate) fn in_home<'n>(&self, in_source: &'n str, published: &'n str) -> Cow<'n, str> {
        match !self.is_plain() && self.published(in_source) == published {
            true => self.affixed(self.cased(in_source)),
            false => self.short(published).into(),
        }
    }

    /// The published form of a name that an admin wrote, in whichever form.
    pub(super) fn meant_by<'n>(&self, written: &'n str) -> Cow<'n, str> {
        let (name, NameFormat { before, after }) = (fold_case(written), &self.format);
        match name.starts_with(&*fold_case(before)) && name.ends_with(&*fold_case(after)) {
            true => self.spaced(written.into()),
            false => self.published(written),
        }
    }

    pub(crate) fn replaces_spaces(&self) -> bool {
        self.for_space.is_some()
    }

    pub(super) fn qualifies(&self) -> bool {
        !self.format.before.is_empty() || !self.format.after.is_empty()
    }

    fn cased<'n>(&self, name: &'n str) -> Cow<'n, str> {
        match self.is_lowercase {
            true => name.to_lowercase().into(),
            false => name.into(),
        }
    }

    /// As in SSSD, a name that holds the mark already keeps its spaces.
    fn spaced<'n>(&self, name: Cow<'n, str>) -> Cow<'n, str> {
        match self.for_space {
            Some(SpaceMark(mark)) if name.contains(' ') && !name.contains(mark) => {
                name.replace(' ', mark.encode_utf8(&mut [0; 4])).into()
            }
            _ => name,
        }
    }

    fn unqualified<'n>(&self, name: &'n str) -> Cow<'n, str> {
        self.affixed(self.spaced(self.cased(name)))
    }

    fn qualified<'n>(&self, short: Cow<'n, str>) -> Cow<'n, str> {
        let NameFormat { before, after } = &self.format;
        match self.qualifies() && !short.is_empty() {
            true => format!("{before}{short}{after}").into(),
            false => short,
        }
    }
}
