//! Makes docs/reference/configuration.md from the keys' declarations, and checks that it is current.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use sup_config::{Description, Field, Keys as _, Layout, Provenance, Shape};
use sup_policy::source_rules::SourceKeys;
use toml::Value;

use crate::config::{Config, SECTIONS};
use crate::kinds::{TARGETS, source_types};

const OPENING: &str = "\
# Configuration reference

<!-- Generated from the doc comments in the code. Edit those, and run `make reference`. -->

This page lists every key of `sup.toml`. [Configuration files](configuration-files.md) says where the
files are, and how to write paths, times, sizes, lists and secrets.

`[source]` or `[sources.NAME]` is required, and its key `type` decides which other keys it takes. Every other section
may be left out.
";

const CLUSTER: &str = "
## `[cluster.access]` and `[cluster.node]`

They take the keys of [`[access]`](#access) and [`[node]`](#node), and stand in for those on the nodes and in the targets.
[A cluster's roles](../guides/roles.md#clusteraccess-and-clusternode) says what a key that is left out comes to.
";

/// For a source that works its defaults out: its type, the least that loads, and the key whose
/// value changes those defaults.
const SAMPLES: [(&str, &str, Option<&str>); 3] = [
    (
        "ldap",
        "uri = 'ldap://h'\nbase = 'dc=example,dc=org'",
        Some("schema"),
    ),
    (
        "scim",
        "url = 'http://h'\ntoken_url = 'http://h'\nclient_id = 'c'\nclient_secret_env = 'S'",
        Some("preset"),
    ),
    ("scim-push", "token_env = 'T'", None),
];

/// By dotted key.
type Defaults = BTreeMap<String, Value>;

#[derive(Default)]
struct Page {
    text: String,
    /// Each shared group, with the links to the sections that take it.
    shared: Vec<(&'static Description, Vec<String>)>,
    /// Of the section that is being written.
    link: String,
    usual: Defaults,
    /// The other values that a key's default takes, each with the words that choose it.
    variants: BTreeMap<String, Vec<(Value, Vec<&'static str>)>>,
    chooser: &'static str,
}

impl Page {
    fn render() -> String {
        let mut page = Self {
            text: OPENING.into(),
            ..Self::default()
        };
        for (name, keys) in source_types() {
            page.sample(name, keys);
            page.section(&format!("[source] type = \"{name}\""), "source", keys);
            page.write_variants();
        }
        page.section("[sources.NAME]", "sources.NAME", SourceKeys::DESCRIPTION);
        for (name, keys) in SECTIONS {
            page.section(&format!("[{name}]"), name, keys);
        }
        page.text += CLUSTER;
        for kind in TARGETS {
            let name = format!("target.{}", kind.name);
            page.section(&format!("[{name}]"), &name, kind.keys);
        }
        for (group, users) in std::mem::take(&mut page.shared) {
            let (title, users) = (sentences(group.doc), users.join(", "));
            page.text += &format!("\n## {title}\n\nThese sections take them: {users}.\n");
            page.table("", group);
        }
        page.text
    }

    fn sample(&mut self, source: &str, keys: &Description) {
        let Some((_, least, chooser)) = SAMPLES.iter().find(|it| it.0 == source) else {
            return;
        };
        let least = format!("[source]\ntype = '{source}'\n{least}\n");
        (self.usual, self.chooser) = (defaults_of(&least), chooser.unwrap_or_default());
        let field = keys.fields.iter().find(|it| it.name == self.chooser);
        let Some(Layout::Value(shape)) = field.map(|it| it.layout) else {
            return;
        };
        for word in shape().words {
            let defaults = defaults_of(&format!("{least}{} = '{word}'", self.chooser));
            for (key, value) in defaults {
                if self.usual.get(&key) == Some(&value) {
                    continue;
                }
                let variants = self.variants.entry(key).or_default();
                match variants.iter_mut().find(|(it, _)| *it == value) {
                    Some((_, words)) => words.push(word),
                    None => variants.push((value, vec![word])),
                }
            }
        }
    }

    fn write_variants(&mut self) {
        if !self.variants.is_empty() {
            let chooser = self.chooser;
            self.text += &format!("\n### Defaults by `{chooser}`\n\n");
            self.text += &format!("| Key | `{chooser}` | Default |\n|---|---|---|\n");
        }
        for (key, variants) in std::mem::take(&mut self.variants) {
            let key = key.trim_start_matches("source.");
            for (value, words) in variants {
                self.row(&[&format!("`{key}`"), &quoted(&words), &format!("`{value}`")]);
            }
        }
        self.usual.clear();
    }

    fn section(&mut self, heading: &str, name: &str, keys: &Description) {
        self.link = link(&format!("`{heading}`"));
        self.text += &format!("\n## `{heading}`\n\n{}\n", described(heading, keys.doc));
        self.table(name, keys);
    }

    fn table(&mut self, name: &str, keys: &Description) {
        let fields = flattened(keys);
        let mut groups = Vec::new();
        for field in &fields {
            if let Layout::Shared(group) = field.layout {
                groups.push(link(&sentences(group.doc)));
                match self.shared.iter_mut().find(|it| it.0.doc == group.doc) {
                    Some((_, users)) => users.push(self.link.clone()),
                    None => self.shared.push((group, vec![self.link.clone()])),
                }
            }
        }
        if !groups.is_empty() {
            let groups = groups.join(" and the ");
            self.text += &format!("\nBesides the keys below, it takes the {groups}.\n");
        }
        self.text += "\n| Key | Type | Default | Meaning |\n|---|---|---|---|\n";
        fields.iter().for_each(|field| self.key(name, field));
        for field in fields {
            let (inner, keys) = match field.layout {
                Layout::Table(keys) => (format!("{name}.{}", field.name), keys),
                Layout::Tables(keys) => (format!("{name}.{}.NAME", field.name), keys),
                _ => continue,
            };
            self.text += &format!("\n### `[{inner}]`\n\n{}\n", described(&inner, field.doc));
            self.table(&inner, keys);
        }
    }

    fn key(&mut self, section: &str, field: &Field) {
        let (kind, is_optional) = match field.layout {
            Layout::Value(shape) => (type_of(&shape()), shape().is_optional),
            Layout::Secret => ("a secret".into(), true),
            _ => return,
        };
        let dotted = format!("{section}.{}", field.name);
        let (meaning, in_words) = field.doc.split_once("Default:").unwrap_or((field.doc, ""));
        let mut default = match field.default().as_ref().or(self.usual.get(&dotted)) {
            _ if !in_words.is_empty() => sentences(in_words),
            Some(value) => format!("`{value}`"),
            None if is_optional => "none".into(),
            None => "required".into(),
        };
        if self.variants.contains_key(&dotted) {
            let chooser = self.chooser;
            default += &format!(", or [by `{chooser}`](#defaults-by-{chooser})");
        }
        let names = format!("`{}`", field.names().join("` or `"));
        self.row(&[&names, &kind, &default, &described(&dotted, meaning)]);
    }

    fn row(&mut self, cells: &[&str]) {
        let cells = Vec::from_iter(cells.iter().map(|cell| cell.replace('|', r"\|")));
        self.text += &format!("| {} |\n", cells.join(" | "));
    }
}

/// With each unshared group's fields in its place.
fn flattened(keys: &Description) -> Vec<Field> {
    let fields = keys.fields.iter().flat_map(|field| match field.layout {
        Layout::Group(group) => flattened(group),
        _ => vec![*field],
    });
    fields.collect()
}

fn defaults_of(toml: &str) -> Defaults {
    let file = Path::new("sample.toml");
    let config = Config::of_table(file, sup_config::parse(file, toml).unwrap()).unwrap();
    let mut defaults = Defaults::new();
    for section in config.effective(None).unwrap().sections() {
        for key in &section.keys {
            if let (Provenance::Default | Provenance::Implied, Some(value)) =
                (&key.provenance, &key.value)
            {
                defaults.insert(format!("{}.{}", section.name, key.name), value.clone());
            }
        }
    }
    defaults
}

/// The start of what an error says that the value must be.
fn type_of(shape: &Shape) -> String {
    if !shape.words.is_empty() {
        return quoted(shape.words);
    }
    let ends = [" in quotes", ",", " such as", " from 0", " above zero"];
    let end = ends.iter().filter_map(|it| shape.expected.find(it)).min();
    let kind = &shape.expected[..end.unwrap_or(shape.expected.len())];
    format!("{kind}{}", if shape.is_list { ", or a list" } else { "" })
}

fn quoted(words: &[&str]) -> String {
    format!("`\"{}\"`", words.join("\"`, `\""))
}

fn sentences(doc: &str) -> String {
    Vec::from_iter(doc.split_whitespace()).join(" ")
}

fn described(name: &str, doc: &str) -> String {
    assert!(!doc.trim().is_empty(), "{name} needs a doc comment");
    sentences(doc)
}

fn link(heading: &str) -> String {
    let kept = heading.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "");
    format!("[{heading}](#{})", kept.to_lowercase().replace(' ', "-"))
}

#[test]
fn the_page_describes_every_key_as_the_code_does() {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/reference/configuration.md");
    let page = Page::render();
    if env::var_os("SUP_WRITE_REFERENCE").is_some() {
        fs::write(&file, &page).unwrap();
    }
    let written = fs::read_to_string(&file).unwrap();
    assert!(
        written == page,
        "docs/reference/configuration.md has drifted: run `make reference`\n{}",
        similar::TextDiff::from_lines(&written, &page).unified_diff()
    );
}
