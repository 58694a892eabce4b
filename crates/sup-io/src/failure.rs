//! The error that crosses a trait. Each crate has errors of its own, and the caller needs only
//! their text and their class.

use std::error::Error;

use crate::quota::Excess;

/// What would mend a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// The other end is away or gave a bad answer, so a later run may succeed as things are.
    Retry,
    Fatal,
    /// A setting is wrong.
    Configuration,
}

/// An error that `?` turns into a [`Failure`].
pub trait Classified: Error + Send + Sync + 'static {
    fn class(&self) -> Class {
        Class::Fatal
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct Failure {
    class: Class,
    cause: Box<dyn Error + Send + Sync>,
}

impl Failure {
    pub fn fatal(cause: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        let (class, cause) = (Class::Fatal, cause.into());
        Self { class, cause }
    }

    pub fn class(&self) -> Class {
        self.class
    }
}

impl<E: Classified> From<E> for Failure {
    fn from(error: E) -> Self {
        let (class, cause) = (error.class(), error.into());
        Self { class, cause }
    }
}

impl From<Excess> for Failure {
    fn from(excess: Excess) -> Self {
        Self::fatal(format!("the source has {excess}"))
    }
}
