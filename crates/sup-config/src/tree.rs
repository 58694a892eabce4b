//! The merged files, with the place of every key.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;
use std::{fs, io};

use serde::Deserialize;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::effective::Effective;
use crate::error::{ConfigError, Place};
use crate::file_text::FileText;
use crate::latin1::warn_of_latin1;
use crate::table::{Entry, Node, Table, merge};

pub(crate) const DROP_IN_FOLDER: &str = "sup.d";

#[derive(Clone)]
pub struct Tree {
    /// The main file. Relative paths start in its folder, those of drop-ins too.
    pub file: Arc<Path>,
    pub table: Table,
    /// Filled in as the sections are read.
    pub effective: Rc<RefCell<Effective>>,
}

impl Tree {
    pub fn new(file: &Path, table: Table) -> Self {
        Self {
            file: file.into(),
            table,
            effective: Rc::default(),
        }
    }

    /// `table`, which was read from `file`, under the drop-ins beside that file.
    pub fn with_drop_ins(file: &Path, mut table: Table) -> Result<Self, ConfigError> {
        for drop_in in drop_ins(&file.with_file_name(DROP_IN_FOLDER), ".toml")? {
            let text = read_file(&drop_in)?;
            let overlay = parse(&drop_in, &text)?;
            warn_of_latin1(&text, &overlay, |text| parse(&drop_in, text));
            merge(&mut table, overlay);
        }
        Ok(Self::new(file, table))
    }
}

pub fn read_file(path: &Path) -> Result<FileText, ConfigError> {
    FileText::read(path).map_err(unreadable(path))
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> ConfigError {
    move |cause| ConfigError::Unreadable {
        path: path.into(),
        cause,
    }
}

pub fn drop_ins(folder: &Path, ending: &str) -> Result<Vec<PathBuf>, ConfigError> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.map_err(unreadable(folder))?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let name = entry.map_err(unreadable(folder))?.file_name();
        // Hidden files are editors' locks and the inner workings of a Kubernetes volume.
        let bytes = name.as_encoded_bytes();
        if bytes.ends_with(ending.as_bytes()) && !bytes.starts_with(b".") {
            files.push(folder.join(name));
        }
    }
    files.sort();
    Ok(files)
}

pub fn parse(path: &Path, text: &str) -> Result<Table, ConfigError> {
    let document = Document {
        file: path.into(),
        newlines: text.match_indices('\n').map(|(at, _)| at).collect(),
    };
    let table = DeTable::parse(text).map_err(|error| document.syntax_error(&error))?;
    document.convert(table.into_inner())
}

struct Document {
    file: Arc<Path>,
    /// Their offsets.
    newlines: Vec<usize>,
}

impl Document {
    fn place(&self, offset: Option<usize>) -> Place {
        let line = offset.map(|offset| self.newlines.partition_point(|&at| at < offset) + 1);
        Place::new(&self.file, line)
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
