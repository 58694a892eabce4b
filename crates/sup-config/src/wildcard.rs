//! Patterns that pick groups and accounts by name.

use glob::{MatchOptions, Pattern};

pub struct Wildcard(Pattern);

crate::from_text!(
    Wildcard,
    "a name in quotes, in which * ? and [a-z] are wildcards",
    |text| Pattern::new(text).ok().map(Self)
);

impl Wildcard {
    /// Whether it is that very name, and no pattern for it.
    pub fn spells(&self, name: &str) -> bool {
        self.0.as_str().to_lowercase() == name.to_lowercase()
    }
}

pub fn any_matches(wildcards: &[Wildcard], name: &str) -> bool {
    let options = MatchOptions {
        case_sensitive: false,
        ..MatchOptions::new()
    };
    wildcards.iter().any(|it| it.0.matches_with(name, options))
}
