//! SUP's part of /etc/subuid or /etc/subgid.
//!
//! `useradd` sorts such a file, which moves all comments to its end. So marks cannot tell whose a
//! line is, and a record beside the file lists SUP's.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use sup_io::text::decode;
use sup_model::tables::subids::overlap;
use sup_policy::local_subids::{FILES, LocalRange};
use sup_store::Store;

use crate::block::{self, Side, narrow, widen};
use crate::error::NodeError;
use crate::setup::{Edit, read};

const HEADING: &str = "# The lines that SUP has written. Do not edit. They come from the cache in ";
const IS_NEW: &str = "# There was no such file before.\n";
const WAS_UNENDED: &str = "# It had no newline after ";

/// All texts have one character for each byte.
pub struct SubidFile {
    pub path: &'static str,
    text: Option<String>,
    record: Option<String>,
    /// Without SUP's lines.
    rest: String,
    /// SUP's, as the file has them.
    own: String,
}

fn record_path(file: &str) -> PathBuf {
    format!("{file}.sup").into()
}

fn heading(store: &Store) -> String {
    format!("{HEADING}{}.\n", store.folder_in_heading())
}

/// True even if the record of `setup` has been lost.
pub fn is_kept_by(store: &Store) -> bool {
    let mut records = FILES.iter().filter_map(|it| read(&record_path(it)).ok()?);
    records.any(|it| it.starts_with(&heading(store)))
}

impl SubidFile {
    pub fn both() -> Result<[Self; 2], NodeError> {
        Ok([Self::read(FILES[0])?, Self::read(FILES[1])?])
    }

    fn read(path: &'static str) -> Result<Self, NodeError> {
        let (text, record) = (read(Path::new(path))?, read(&record_path(path))?);
        let mut written = BTreeMap::<String, Vec<RangeInclusive<u32>>>::new();
        for range in LocalRange::in_file(record.as_deref().unwrap_or_default()) {
            written.entry(range.owner).or_default().push(range.ids);
        }
        // `usermod` may have cut a piece out of a range, and an editor may have done anything.
        let is_own = |line: &str, is_marked: bool| {
            LocalRange::in_line(line)
                .iter()
                .any(|LocalRange { owner, ids }| {
                    let mut theirs = written.get(owner).into_iter().flatten();
                    is_marked && record.is_none()
                        || theirs.any(|it| {
                            it.contains(ids.start()) && it.contains(ids.end())
                                || is_marked && overlap(it, ids)
                        })
                })
        };
        let (mut own, mut rest) = (String::new(), String::new());
        for (line, is_marked) in block::lines(text.as_deref().unwrap_or_default()) {
            if is_own(line, is_marked) {
                own += &block::with_final_newline(line);
            } else if !block::is_mark(line) {
                rest += line;
            }
        }
        Ok(Self {
            path,
            text,
            record,
            rest,
            own,
        })
    }

    fn has_a_part(&self) -> bool {
        self.record.is_some() || !self.own.is_empty()
    }

    pub fn local_ranges(&self) -> Vec<LocalRange> {
        LocalRange::in_file(&decode(narrow(&self.rest))).collect()
    }

    /// The record's line that begins so.
    fn note(&self, start: &str) -> Option<&str> {
        let mut lines = self.record.as_deref()?.split_inclusive('\n');
        lines.find(|it| it.starts_with(start))
    }

    fn record_of(&self, lines: &str, store: &Store) -> String {
        let earlier = self.note(IS_NEW).or(self.note(WAS_UNENDED));
        let note = match (&self.text, self.rest.rsplit('\n').next()) {
            (None, _) => IS_NEW.into(),
            (_, Some(last)) if !last.is_empty() => format!("{WAS_UNENDED}{last}\n"),
            _ => earlier.unwrap_or_default().into(),
        };
        heading(store) + &note + lines
    }

    /// Without any trace of SUP.
    fn restored(&self) -> Option<String> {
        let last_line = self
            .note(WAS_UNENDED)
            .and_then(|it| it.strip_prefix(WAS_UNENDED));
        let mut rest = self.rest.clone();
        if last_line.is_some_and(|it| rest.ends_with(it)) {
            rest.pop();
        }
        let was_there = self.text.is_some() && self.note(IS_NEW).is_none();
        (was_there || !rest.is_empty()).then_some(rest)
    }

    /// The steps that make `lines` SUP's part. After each, the record lists all of SUP's lines.
    pub fn edits(&self, lines: &str, store: &Store) -> Result<Vec<Edit>, NodeError> {
        let lines = widen(lines.as_bytes());
        if lines.is_empty() && !self.has_a_part() {
            return Ok(Vec::new());
        }
        if !lines.is_empty() && self.rest.contains('\0') {
            return Err(NodeError::NotText(self.path));
        }
        let (text, record) = match lines.is_empty() {
            true => (self.restored(), None),
            false => (
                Some(block::put(&self.rest, &lines, Side::Bottom)),
                Some(self.record_of(&lines, store)),
            ),
        };
        let (record_path, mut recorded, mut edits) =
            (record_path(self.path), self.record.clone(), Vec::new());
        if text != self.text {
            if record.is_some() && record != recorded {
                let both = Some(self.record_of(&(self.own.clone() + &lines), store));
                edits.push(Edit::new(&record_path, recorded, both.clone()));
                recorded = both;
            }
            edits.push(Edit::new(Path::new(self.path), self.text.clone(), text));
        }
        if record != recorded {
            edits.push(Edit::new(&record_path, recorded, record));
        }
        Ok(edits)
    }
}
