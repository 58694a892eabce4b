//! A child that does not outlive its test.

use std::ops::{Deref, DerefMut};
use std::process::Child;

/// Dropping it kills the child. Put it before a field whose files the child uses.
pub struct Process(pub Child);

impl Deref for Process {
    type Target = Child;

    fn deref(&self) -> &Child {
        &self.0
    }
}

impl DerefMut for Process {
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.0
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}
