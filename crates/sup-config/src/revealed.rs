//! A secret's value, once it has been read.

/// A secret's value. It has no `Display` or `Debug`, so that it cannot slip into a message.
#[derive(Clone)]
pub struct Revealed(String);

impl Revealed {
    pub fn new(value: String) -> Self {
        Self(value)
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}
