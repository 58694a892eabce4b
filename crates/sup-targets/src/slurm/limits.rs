//! The settings of an account that the configuration can give, in sacctmgr's own words.

use sup_config::Setting;

pub const QOS: &str = "QOS";
pub const DEFAULT_QOS: &str = "DefaultQOS";
pub const LIMITS: [&str; 16] = [
    "Fairshare",
    "GrpJobs",
    "GrpJobsAccrue",
    "GrpSubmitJobs",
    "GrpTRES",
    "GrpTRESMins",
    "GrpTRESRunMins",
    "GrpWall",
    "MaxJobs",
    "MaxJobsAccrue",
    "MaxSubmitJobs",
    "MaxTRES",
    "MaxTRESMins",
    "MaxTRESPerNode",
    "MaxWall",
    "Priority",
];
/// At 0, either bars new jobs. A QOS can override each, but rarely both.
pub const BARS: [&str; 2] = ["MaxSubmitJobs", "GrpSubmitJobs"];
pub const UNSET: &str = "-1";

/// The columns that are read for each association.
pub fn columns() -> impl Iterator<Item = &'static str> {
    [QOS, DEFAULT_QOS].into_iter().chain(LIMITS)
}

pub struct LimitValue(pub String);

impl Setting for LimitValue {
    const EXPECTED: &'static str =
        "a number, or a value in quotes such as \"2-00:00:00\" or \"cpu=64,mem=1T\"";

    fn read(value: &toml::Value) -> Result<Self, String> {
        let text = match value.as_integer() {
            Some(number) => number.to_string(),
            None => Self::text(value)?.into(),
        };
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "=,:/._-".contains(c);
        let is_plain =
            text.starts_with(|c: char| c.is_ascii_alphanumeric()) && text.chars().all(is_allowed);
        is_plain.then_some(Self(text)).ok_or_else(Self::mismatch)
    }
}

/// What a value must look like, if this one does not. Slurm judges the rest.
pub fn misfit(key: &str, value: &str) -> Option<&'static str> {
    let consists_of = |ownership: &str| {
        value
            .chars()
            .all(|c| c.is_ascii_digit() || ownership.contains(c))
    };
    if key.contains("TRES") {
        (!value.split(',').all(|part| part.contains('=')))
            .then_some("a list such as \"cpu=64,mem=1T\"")
    } else if key.ends_with("Wall") {
        (!consists_of(":-")).then_some("minutes, or a time such as \"2-00:00:00\"")
    } else {
        (!consists_of("") && (key, value) != ("Fairshare", "parent")).then_some("a whole number")
    }
}

/// What to pass for a setting to go from `old` to `new`. A list of TRES is merged with the one that
/// is there, so each that goes must be cleared by name.
pub fn transition(key: &str, old: Option<&str>, new: Option<&str>) -> String {
    if !key.contains("TRES") {
        return new.unwrap_or(if key == QOS { "" } else { UNSET }).into();
    }
    let parts = |list: Option<&str>| {
        Vec::from_iter(
            list.into_iter()
                .flat_map(|it| it.split(','))
                .map(String::from),
        )
    };
    let kind = |part: &str| part.split('=').next().unwrap_or(part).to_ascii_lowercase();
    let (mut all, old) = (parts(new), parts(old));
    let gone = old.iter().map(|part| kind(part));
    let gone = Vec::from_iter(gone.filter(|old| !all.iter().any(|new| kind(new) == *old)));
    all.extend(gone.iter().map(|kind| format!("{kind}={UNSET}")));
    all.join(",")
}
