//! An entry as a datagram for the journal or for syslog.

use std::fmt::Write;
use std::process;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;
use sup_policy::audit::Entry;

use crate::escaping::safe_text;

const PROGRAM: &str = "sup-builder";
const AUTHPRIV: u8 = 10;
const NOTICE: u8 = 5;
const INFO: u8 = 6;
/// Of the members and keys in one message.
pub const LIST_BYTES: usize = 2000;
/// Of a line or a field. rsyslog cuts a message at 8,096 bytes, and says nothing of it there.
const MOST_BYTES: usize = 7000;

#[derive(Clone, Copy)]
pub enum Destination {
    Journal,
    Syslog,
}

impl Destination {
    pub fn name(self) -> &'static str {
        match self {
            Self::Journal => "the journal",
            Self::Syslog => "syslog",
        }
    }

    pub fn message(self, entry: &Entry) -> String {
        let level = if entry.kind().is_lasting() {
            NOTICE
        } else {
            INFO
        };
        let line = one_line(&entry.to_string());
        match self {
            Self::Syslog => {
                let (priority, now) = (
                    AUTHPRIV * 8 + level,
                    TimeZone::system().to_datetime(Timestamp::now()),
                );
                let time = now.strftime("%b %e %H:%M:%S");
                format!("<{priority}>{time} {PROGRAM}[{}]: {line}", process::id())
            }
            Self::Journal => {
                let mut fields = format!(
                    "MESSAGE={line}\nPRIORITY={level}\nSYSLOG_FACILITY={AUTHPRIV}\nSYSLOG_IDENTIFIER={PROGRAM}\n"
                );
                let json = serde_json::to_value(entry).unwrap_or_default();
                add_fields("SUP", &json, &mut fields);
                fields
            }
        }
    }
}

/// The journal takes a field several times for a list.
fn add_fields(name: &str, value: &Value, fields: &mut String) {
    match value {
        Value::Null => {}
        Value::Array(items) => items.iter().for_each(|it| add_fields(name, it, fields)),
        Value::Object(parts) => parts.iter().for_each(|(key, part)| {
            add_fields(&format!("{name}_{}", key.to_uppercase()), part, fields);
        }),
        Value::String(text) => _ = writeln!(fields, "{name}={}", one_line(text)),
        other => _ = writeln!(fields, "{name}={other}"),
    }
}

/// A line feed would start another field, or another line of a file.
fn one_line(text: &str) -> String {
    let line = safe_text(text).replace('\n', "\\n");
    match (0..=MOST_BYTES).rev().find_map(|it| line.get(..it)) {
        Some(start) if start.len() < line.len() => {
            format!("{start}… (`sup-builder log` has the rest)")
        }
        _ => line,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_text_makes_a_field_or_a_line_of_its_own_or_outgrows_a_message() {
        let line = json!({
            "time": "t", "generation": 1, "by": "sync", "kind": "override", "event": "locked",
            "name": "a\nSUP_X=1", "reason": "b\nSUP_X=1\x1b", "nodes": "é".repeat(MOST_BYTES),
        });
        let entry = Entry::parse(line.to_string().as_bytes()).unwrap();
        let fields = Destination::Journal.message(&entry);
        assert!(fields.contains("\nSUP_REASON=b\\nSUP_X=1\\u{1b}\n"));
        assert!(!fields.contains("\nSUP_X"));
        let line = Destination::Syslog.message(&entry);
        assert!(line.starts_with("<85>") && line.ends_with("has the rest)"));
        assert!(line.len() < 8000 && !line.contains(char::is_control));
    }
}
