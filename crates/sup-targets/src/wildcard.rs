//! Patterns that pick groups and accounts by name.

use glob::{MatchOptions, Pattern};

pub struct Wildcard(Pattern);

sup_config::from_text!(
    Wildcard,
    "a name in quotes, in which * ? and [a-z] are wildcards",
    |text| Pattern::new(text).ok().map(Self)
);

pub fn any_matches(wildcards: &[Wildcard], name: &str) -> bool {
    let options = MatchOptions {
        case_sensitive: false,
        ..MatchOptions::new()
    };
    wildcards.iter().any(|it| it.0.matches_with(name, options))
}
