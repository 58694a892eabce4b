//! One option of another tool, and the ways to read its text.

use std::collections::BTreeMap;

use sup_config::{ConfigError, Place};
use zeroize::Zeroize;

/// By name.
pub type Options = BTreeMap<String, Opt>;

/// The value may be a secret, so it has no `Debug` and is zeroed when dropped.
#[derive(Clone)]
pub struct Opt {
    pub name: String,
    pub value: String,
    pub place: Place,
}

impl Drop for Opt {
    fn drop(&mut self) {
        self.value.zeroize();
    }
}

impl Opt {
    pub fn new(name: &str, value: &str, place: &Place) -> Self {
        Self {
            name: name.into(),
            value: value.into(),
            place: place.clone(),
        }
    }

    pub fn invalid(&self, why: &str) -> ConfigError {
        ConfigError::Invalid {
            place: self.place.clone(),
            key: self.name.clone(),
            why: why.into(),
        }
    }

    pub fn is_one_of(&self, words: &[&str]) -> bool {
        (words.iter()).any(|word| self.value.eq_ignore_ascii_case(word))
    }

    pub fn is_on(&self) -> Result<bool, ConfigError> {
        if self.is_one_of(&["true", "yes", "on"]) {
            Ok(true)
        } else if self.is_one_of(&["false", "no", "off", ""]) {
            Ok(false)
        } else {
            let number = self.number();
            (number.map(|number| number != 0)).map_err(|_| self.invalid("must be true or false"))
        }
    }

    pub fn number(&self) -> Result<i64, ConfigError> {
        (self.value.parse()).map_err(|_| self.invalid("must be a whole number"))
    }

    /// A number of seconds as SUP writes a time, or `None` if it is not above zero.
    pub fn time(&self) -> Result<Option<String>, ConfigError> {
        match self.value.parse::<f64>() {
            Ok(seconds) if seconds.is_finite() => {
                Ok((seconds > 0.0).then(|| match seconds.fract() {
                    0.0 => format!("{seconds}s"),
                    _ => format!("{}ms", (seconds * 1000.0).ceil()),
                }))
            }
            _ => Err(self.invalid("must be a number of seconds")),
        }
    }

    pub fn list(&self) -> Vec<&str> {
        comma_list(&self.value)
    }
}

pub fn comma_list(text: &str) -> Vec<&str> {
    let items = text.split([',', '\n']).map(str::trim);
    items.filter(|item| !item.is_empty()).collect()
}

/// An option that is not set is off.
pub fn is_on(option: Option<&Opt>) -> Result<bool, ConfigError> {
    option.map_or(Ok(false), Opt::is_on)
}
