//! What can go wrong in one run of the builder.

use std::process::Command;

use fastrand::Rng;
use sup_tests::{Outcome, Run, artifacts};

/// The calls with which the lock, the ledger's commit and the publication begin, each with about
/// as many calls as follow it before the next.
const STAGES: [(&str, usize); 3] = [("flock", 45), ("pwrite", 24), ("publish", 24)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    None,
    BrokenSource,
    /// At a stage, and a call within it.
    KillAt(&'static str, usize),
    IoErrorAt(&'static str, usize),
}

impl Mishap {
    pub fn choose(reads_source: bool, rng: &mut Rng) -> Self {
        let (stage, calls) = rng.choice(STAGES).unwrap();
        let call = rng.usize(1..=calls);
        match rng.u8(..20) {
            0..7 => Self::KillAt(stage, call),
            7..9 => Self::IoErrorAt(stage, call),
            9..11 if reads_source => Self::BrokenSource,
            _ => Self::None,
        }
    }

    /// A broken source is the caller's to bring about.
    pub fn befall(self, mut builder: Command) -> Outcome {
        let (how, stage, call) = match self {
            Self::KillAt(stage, call) => ("kill", stage, call),
            Self::IoErrorAt(stage, call) => ("fail", stage, call),
            Self::None | Self::BrokenSource => return builder.run(),
        };
        builder.env("LD_PRELOAD", artifacts::saboteur());
        builder.env("SABOTAGE", how).env("SABOTAGE_FROM", stage);
        builder.env("SABOTAGE_AT", call.to_string());
        builder.run()
    }
}
