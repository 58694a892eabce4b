//! What is said about one user or group.

use std::fmt::Display;

/// The lines about one user or group.
#[derive(Default)]
pub struct Explanation(pub Vec<(&'static str, String)>);

impl Explanation {
    pub fn say(&mut self, label: &'static str, text: impl Display) {
        self.0.push((label, text.to_string()));
    }
}
