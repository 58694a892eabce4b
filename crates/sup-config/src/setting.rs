//! The kinds of value that a key can have.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use sup_io::size::ByteSize;
use sup_model::checked::{AbsolutePath, HomeTemplate};
use sup_model::uuid::Uuid;
use toml::Value;

pub trait Setting: Sized {
    /// Completes "must be …".
    const EXPECTED: &'static str;

    /// The error completes "`key` …".
    fn read(value: &Value) -> Result<Self, String>;

    /// What to print in place of the value as it was written, if that may hold a secret.
    fn redacted(&self) -> Option<String> {
        None
    }

    fn redacted_value(&self, _written: &Value) -> Option<Value> {
        self.redacted().map(Value::from)
    }

    fn mismatch() -> String {
        format!("must be {}", Self::EXPECTED)
    }

    /// For the settings that are written as text.
    fn text(value: &Value) -> Result<&str, String> {
        value.as_str().ok_or_else(Self::mismatch)
    }
}

impl Setting for String {
    const EXPECTED: &'static str = "text in quotes";

    fn read(value: &Value) -> Result<Self, String> {
        Self::text(value).map(Self::from)
    }
}

impl Setting for PathBuf {
    const EXPECTED: &'static str = "a path in quotes";

    fn read(value: &Value) -> Result<Self, String> {
        let path = Some(Self::text(value)?).filter(|path| !path.is_empty());
        path.map(Self::from).ok_or_else(Self::mismatch)
    }
}

impl Setting for bool {
    const EXPECTED: &'static str = "true or false, without quotes";

    fn read(value: &Value) -> Result<Self, String> {
        value.as_bool().ok_or_else(Self::mismatch)
    }
}

impl Setting for u32 {
    const EXPECTED: &'static str = "a whole number from 0 to 4294967295, without quotes";

    fn read(value: &Value) -> Result<Self, String> {
        let number = value.as_integer().and_then(|number| number.try_into().ok());
        number.ok_or_else(Self::mismatch)
    }
}

impl Setting for Duration {
    const EXPECTED: &'static str = "a time such as \"30s\" or \"5m\", above zero and under a year";

    fn read(value: &Value) -> Result<Self, String> {
        const YEAR: Duration = Duration::from_secs(365 * 86_400);
        let duration = match value {
            Value::Integer(seconds) => u64::try_from(*seconds).ok().map(Self::from_secs),
            Value::String(text) => humantime::parse_duration(text).ok(),
            _ => None,
        };
        let duration = duration.filter(|duration| !duration.is_zero() && *duration < YEAR);
        duration.ok_or_else(Self::mismatch)
    }
}

/// A single value stands for a list of one.
impl<T: Setting> Setting for Vec<T> {
    const EXPECTED: &'static str = T::EXPECTED;

    fn read(value: &Value) -> Result<Self, String> {
        match value {
            Value::Array(items) => items.iter().map(T::read).collect(),
            single => Ok(vec![T::read(single)?]),
        }
    }

    fn redacted_value(&self, written: &Value) -> Option<Value> {
        let items = written
            .as_array()
            .map_or(std::slice::from_ref(written), Vec::as_slice);
        let shown = self
            .iter()
            .zip(items)
            .map(|(it, item)| it.redacted_value(item).unwrap_or_else(|| item.clone()));
        Some(Vec::from_iter(shown))
            .filter(|shown| shown != items)
            .map(Value::Array)
    }
}

impl Setting for AbsolutePath {
    const EXPECTED: &'static str = "an absolute path in quotes";

    fn read(value: &Value) -> Result<Self, String> {
        Self::new(Self::text(value)?).map_err(|fault| fault.to_string())
    }
}

impl Setting for HomeTemplate {
    const EXPECTED: &'static str = "a path such as \"/home/%u\"";

    fn read(value: &Value) -> Result<Self, String> {
        Self::new(Self::text(value)?).map_err(|fault| fault.to_string())
    }
}

impl Setting for ByteSize {
    const EXPECTED: &'static str = "a size above zero, such as \"64MiB\", or a number of bytes";

    fn read(value: &Value) -> Result<Self, String> {
        let size = match value {
            Value::Integer(bytes) => usize::try_from(*bytes).ok().map(Self::new),
            Value::String(text) => Self::parse(text),
            _ => None,
        };
        size.filter(|it| it.bytes() > 0).ok_or_else(Self::mismatch)
    }
}

impl Setting for SocketAddr {
    const EXPECTED: &'static str = "an IP address and a port, such as \"127.0.0.1:8643\"";

    fn read(value: &toml::Value) -> Result<Self, String> {
        Self::text(value)?.parse().map_err(|_| Self::mismatch())
    }
}

impl Setting for Uuid {
    const EXPECTED: &'static str = "a UUID in quotes";

    fn read(value: &Value) -> Result<Self, String> {
        Self::parse(Self::text(value)?).ok_or_else(Self::mismatch)
    }
}
