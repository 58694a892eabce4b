//! Patterns that pick groups and accounts by name.

use glob::{MatchOptions, Pattern};
use sup_config::Setting;

pub struct Wildcard(Pattern);

impl Setting for Wildcard {
    const EXPECTED: &'static str = "a name in quotes, in which * ? and [a-z] are wildcards";

    fn read(value: &toml::Value) -> Result<Self, String> {
        let pattern = Pattern::new(Self::text(value)?);
        pattern.map(Self).map_err(|_| Self::mismatch())
    }
}

pub fn any_matches(wildcards: &[Wildcard], name: &str) -> bool {
    let options = MatchOptions {
        case_sensitive: false,
        ..MatchOptions::new()
    };
    wildcards.iter().any(|it| it.0.matches_with(name, options))
}
