//! `--reason`, for each command that the log records with who ran it.

use sup_model::checked::StatedReason;

#[derive(clap::Args)]
pub struct Why {
    /// Why, for the log
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<StatedReason>,
}

/// A sentence that a command prints, in the manner of the log.
pub fn as_remark(sentence: &str) -> String {
    let mut chars = sentence.trim_end_matches('.').chars();
    let first = chars.next().map(|it| it.to_ascii_lowercase());
    first.into_iter().chain(chars).collect()
}
