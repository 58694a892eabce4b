//! A translation as the text of a sup.toml.

use std::io::{self, Write};

use sup_config::{Entry, Node, Table};

use crate::Format;
use crate::translation::{Translation, Weight, value_in};

/// These come first, in this order. The rest follow by name.
#[rustfmt::skip]
const LEADING: [&str; 16] = [
    "source", "sources", "accounts", "access", "type", "priority", "preset", "schema", "uri", "url", "base", "bind_dn",
    "bind_password_file", "bind_password_env", "dir", "name",
];

impl Weight {
    pub fn heading(self) -> &'static str {
        match self {
            Self::AccessGap => {
                "ACCESS RULE NOT CARRIED OVER, so nobody may log in until you set [access]"
            }
            Self::Gap | Self::Omission => "not carried over",
            Self::Advice => "to check",
            Self::Difference => "works differently",
        }
    }
}

impl Translation {
    pub fn render(&self, from: Format, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "# Made by `sup-builder migrate` from {}.", from.name())?;
        let same_heading =
            |a: &super::Remark, b: &super::Remark| a.weight.heading() == b.weight.heading();
        for remarks in self.remarks.chunk_by(same_heading) {
            if let Some(first) = remarks.first() {
                writeln!(out, "#\n# {}:", first.weight.heading())?;
            }
            for remark in remarks {
                // A file's name can hold a line break.
                writeln!(
                    out,
                    "# - {}",
                    remark.to_string().replace(char::is_control, " ")
                )?;
            }
        }
        render_table("", &self.table, out)
    }
}

fn render_table(name: &str, table: &Table, out: &mut impl Write) -> io::Result<()> {
    let mut entries: Vec<(&String, &Entry)> = table.iter().collect();
    entries.sort_by_key(|(key, entry)| {
        let place = LEADING.iter().position(|it| it == key);
        let priority = value_in(entry, "priority").and_then(toml::Value::as_integer);
        (priority, place.unwrap_or(LEADING.len()))
    });
    let mut header = Some(name);
    for (key, entry) in &entries {
        if let Node::Value(value) = &entry.node {
            if let Some(name) = header.take() {
                writeln!(out, "\n[{name}]")?;
            }
            writeln!(out, "{key} = {value}")?;
        }
    }
    for (key, entry) in entries {
        if let Node::Table(inner) = &entry.node {
            render_table(format!("{name}.{key}").trim_start_matches('.'), inner, out)?;
        }
    }
    Ok(())
}
