//! The merged files, with the place of every key.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use serde::Deserialize;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::error::{ConfigError, Place};
use crate::text;

const DROP_IN_FOLDER: &str = "sup.d";

pub type Table = BTreeMap<String, Entry>;

pub struct Entry {
    pub place: Place,
    pub node: Node,
}

pub enum Node {
    Value(toml::Value),
    Table(Table),
}

pub struct Tree {
    /// The main file. Relative paths start in its folder, those of drop-ins too.
    pub file: Arc<Path>,
    pub table: Table,
}

impl Tree {
    pub fn load(file: &Path) -> Result<Self, ConfigError> {
        if !file.try_exists().unwrap_or(true) {
            return Err(ConfigError::NoFile(file.into()));
        }
        let mut table = parse(file)?;
        for drop_in in drop_ins(&file.with_file_name(DROP_IN_FOLDER))? {
            merge(&mut table, parse(&drop_in)?);
        }
        let file = file.into();
        Ok(Self { file, table })
    }
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> ConfigError {
    move |cause| ConfigError::Unreadable {
        path: path.into(),
        cause,
    }
}

fn drop_ins(folder: &Path) -> Result<Vec<PathBuf>, ConfigError> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(unreadable(folder))?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let name = entry.map_err(unreadable(folder))?.file_name();
        // Hidden files are editors' locks and the inner workings of a Kubernetes volume.
        let bytes = name.as_encoded_bytes();
        if bytes.ends_with(b".toml") && !bytes.starts_with(b".") {
            files.push(folder.join(name));
        }
    }
    files.sort();
    Ok(files)
}

fn merge(base: &mut Table, overlay: Table) {
    for (key, entry) in overlay {
        match (base.get_mut(&key).map(|old| &mut old.node), entry.node) {
            (Some(Node::Table(old)), Node::Table(new)) => merge(old, new),
            (_, node) => _ = base.insert(key, Entry { node, ..entry }),
        }
    }
}

fn parse(path: &Path) -> Result<Table, ConfigError> {
    let text = text::read(path).map_err(unreadable(path))?;
    let document = Document {
        file: path.into(),
        text: &text,
    };
    let table = DeTable::parse(&text).map_err(|error| document.syntax_error(&error))?;
    document.convert(table.into_inner())
}

struct Document<'a> {
    file: Arc<Path>,
    text: &'a str,
}

impl Document<'_> {
    fn place(&self, offset: Option<usize>) -> Place {
        let newlines_before = |offset| self.text.bytes().take(offset).filter(|&b| b == b'\n');
        Place {
            file: Arc::clone(&self.file),
            line: offset.map(|offset| newlines_before(offset).count() + 1),
        }
    }

    fn syntax_error(&self, error: &toml::de::Error) -> ConfigError {
        ConfigError::Syntax {
            place: self.place(error.span().map(|span| span.start)),
            message: error.message().into(),
        }
    }

    fn convert(&self, table: DeTable<'_>) -> Result<Table, ConfigError> {
        let entries = table.into_iter().map(|(key, value)| {
            let node = match value.get_ref() {
                DeValue::Table(inner) => Node::Table(self.convert(inner.clone())?),
                _ => toml::Value::deserialize(ValueDeserializer::from(value))
                    .map(Node::Value)
                    .map_err(|error| self.syntax_error(&error))?,
            };
            let place = self.place(Some(key.span().start));
            Ok((key.into_inner().into_owned(), Entry { place, node }))
        });
        entries.collect()
    }
}
