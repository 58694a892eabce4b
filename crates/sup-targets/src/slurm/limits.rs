//! The settings of an account that the configuration can give, in sacctmgr's own words.

use serde::{Deserialize, Deserializer};
use sup_config::{Keys as _, Lazy, Scalar};
use sup_io::text::is_made_of;

pub const QOS: &str = "QOS";
pub const DEFAULT_QOS: &str = "DefaultQOS";
sup_config::keys! {
    #[expect(non_snake_case, reason = "the keys are sacctmgr's")]
    pub struct LimitKeys {
        /// The account's share of the cluster: a number, or `"parent"`.
        Fairshare: Lazy<LimitValue>,
        /// The most running jobs in the account as a whole.
        GrpJobs: Lazy<LimitValue>,
        /// The most pending jobs that gain priority with age, in the account as a whole.
        GrpJobsAccrue: Lazy<LimitValue>,
        /// The most running and pending jobs in the account as a whole.
        GrpSubmitJobs: Lazy<LimitValue>,
        /// The most resources in use at once, such as `"cpu=64,mem=1T"`.
        GrpTRES: Lazy<LimitValue>,
        /// The most resource minutes for past and running jobs together.
        GrpTRESMins: Lazy<LimitValue>,
        /// The most resource minutes that running jobs may have left.
        GrpTRESRunMins: Lazy<LimitValue>,
        /// The most run time of all jobs together: minutes, or a time such as `"2-00:00:00"`.
        GrpWall: Lazy<LimitValue>,
        /// The most running jobs of each user.
        MaxJobs: Lazy<LimitValue>,
        /// The most pending jobs of each user that gain priority with age.
        MaxJobsAccrue: Lazy<LimitValue>,
        /// The most running and pending jobs of each user.
        MaxSubmitJobs: Lazy<LimitValue>,
        /// The most resources of one job.
        MaxTRES: Lazy<LimitValue>,
        /// The most resource minutes of one job.
        MaxTRESMins: Lazy<LimitValue>,
        /// The most resources of one job on one node.
        MaxTRESPerNode: Lazy<LimitValue>,
        /// The longest run time of one job.
        MaxWall: Lazy<LimitValue>,
        /// The priority that the account adds to its jobs.
        Priority: Lazy<LimitValue>,
    }
}
/// At 0, either bars new jobs. A QOS can override each, but rarely both.
pub const BARS: [&str; 2] = ["MaxSubmitJobs", "GrpSubmitJobs"];
/// At 0, either keeps a job from starting, such as one that is requeued or comes from scrontab.
pub const STARTS: [&str; 2] = ["MaxJobs", "GrpJobs"];
pub const UNSET: &str = "-1";

/// The columns that are read for each association.
pub fn columns() -> impl Iterator<Item = &'static str> {
    [QOS, DEFAULT_QOS].into_iter().chain(names())
}

pub fn names() -> impl Iterator<Item = &'static str> {
    LimitKeys::DESCRIPTION.fields.iter().map(|field| field.name)
}

pub struct LimitValue(pub String);

impl<'de> Deserialize<'de> for LimitValue {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let expected = "a number, or a value in quotes such as \"2-00:00:00\" or \"cpu=64,mem=1T\"";
        sup_config::scalar(from, expected, |written| {
            let text = match written {
                Scalar::Number(number) => number.to_string(),
                Scalar::Text(text) => text.into(),
            };
            let is_plain = text.starts_with(|c: char| c.is_ascii_alphanumeric())
                && is_made_of(&text, "=,:/._-");
            is_plain.then_some(Self(text))
        })
    }
}

/// What a value must look like, if this one does not.
pub fn misfit(key: &str, value: &str) -> Option<&'static str> {
    let consists_of = |marks: &str| {
        value
            .chars()
            .all(|c| c.is_ascii_digit() || marks.contains(c))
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

/// As `misfit`, for a value that sacctmgr would refuse or take for another, as `mem=1.5T` for 1M.
/// It fails only this target, so that revocations go on.
pub fn misreading(key: &str, value: &str) -> Option<&'static str> {
    let is_count = |text: &str| text.parse::<u32>().is_ok();
    if key.contains("TRES") {
        let is_amount = |amount: &str| {
            let digits = amount.strip_suffix(|c| "kKmMgGtTpP".contains(c));
            amount == UNSET || digits.unwrap_or(amount).parse::<u64>().is_ok()
        };
        let mut parts = value.split(',').filter_map(|it| it.split_once('='));
        (!parts.all(|it| is_amount(it.1))).then_some("whole numbers, with K, M, G, T or P at most")
    } else if key.ends_with("Wall") {
        let (days, time) = value.split_once('-').unwrap_or(("0", value));
        let is_time = is_count(days) && time.splitn(3, ':').all(is_count);
        (!is_time).then_some("minutes, or a time such as 2-00:00:00")
    } else {
        let is_word = key.contains(QOS) || value == "parent";
        (!is_word && !is_count(value)).then_some("a number below 4294967296")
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
