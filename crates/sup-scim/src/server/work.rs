//! Counts what a request costs, so that none can take the product of its size and the data's.

use std::cell::Cell;

use serde_json::Value;

use super::problem::Problem;

/// What any request may take. A step is about one comparison.
const FREE_STEPS: usize = 500_000;
/// Of the request and of the resources that it reads, for each further step.
const BYTES_PER_STEP: usize = 8;
/// Of text that is compared, for each step.
const TEXT_PER_STEP: usize = 128;
/// A request is brief within both of these.
const BRIEF_BYTES: usize = 64 << 10;
const BRIEF_STEPS: usize = 10_000;

#[derive(Default)]
pub struct Work {
    must_be_brief: bool,
    bytes: Cell<usize>,
    steps: Cell<usize>,
}

impl Work {
    /// For a try that gives up early, with [`Problem::NotBrief`].
    pub(super) fn brief() -> Self {
        Self {
            must_be_brief: true,
            ..Self::default()
        }
    }

    /// Before so much JSON is parsed.
    pub(super) fn read(&self, bytes: usize) -> Result<(), Problem> {
        self.bytes.update(|it| it.saturating_add(bytes));
        self.spend(0)
    }

    pub(super) fn spend(&self, steps: usize) -> Result<(), Problem> {
        self.steps.update(|it| it.saturating_add(steps));
        let (bytes, steps) = (self.bytes.get(), self.steps.get());
        if self.must_be_brief && (bytes > BRIEF_BYTES || steps > BRIEF_STEPS) {
            Err(Problem::NotBrief)
        } else if steps > FREE_STEPS + bytes / BYTES_PER_STEP {
            Err(Problem::TooMuchWork)
        } else {
            Ok(())
        }
    }

    pub(super) fn spend_on_text(&self, bytes: usize) -> Result<(), Problem> {
        self.spend(bytes / TEXT_PER_STEP)
    }

    /// Before `key` is sought in `node`. Since case is ignored, that may try every key.
    pub(super) fn look_up(&self, node: &Value, key: &str) -> Result<(), Problem> {
        let keys = node.as_object().map_or(0, |it| it.len());
        self.spend(keys.saturating_mul(16 + key.len()) / (8 * TEXT_PER_STEP))
    }

    #[cfg(test)]
    pub(super) fn steps(&self) -> usize {
        self.steps.get()
    }
}
