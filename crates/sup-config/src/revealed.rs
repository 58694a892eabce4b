use secrecy::{ExposeSecret, SecretString};

/// A secret's value. It is zeroed when dropped, and has no `Display` or `Debug`, so that it cannot
/// slip into a message.
#[derive(Clone)]
pub struct Revealed(SecretString);

impl Revealed {
    pub fn new(value: &str) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}
