//! What every `nsscache` command has at hand.

use super::timestamps::Timestamps;
use crate::config::Config;
use crate::context::Context;

pub struct Job {
    pub context: Context,
    pub config: Config,
    /// Those that the command is about.
    pub maps: Vec<String>,
    pub timestamps: Timestamps,
    pub is_verbose: bool,
}
