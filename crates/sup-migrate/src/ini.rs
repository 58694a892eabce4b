//! The INI files of nsscache and SSSD, with the line of every option. No error quotes a line.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use sup_config::{ConfigError, Place};
use sup_io::text::is_made_of;

use crate::option::{Opt, Options};

pub type Sections = BTreeMap<String, Options>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    /// Python's: `:` may stand for `=`, a deeper line continues a value, and nothing is set twice.
    Nsscache,
    /// The last of two values wins, and a comment may also be written as in C.
    Sssd,
}

pub fn parse(file: &Arc<Path>, text: &str, dialect: Dialect) -> Result<Sections, ConfigError> {
    let mut sections = Sections::new();
    let mut section = None;
    // The option that a deeper line would continue, and its own depth.
    let mut open: Option<(String, usize)> = None;
    let mut is_in_comment = false;
    let separator = if text.contains('\n') { '\n' } else { '\r' };
    for (number, whole) in (1..).zip(text.split(separator)) {
        let whole = whole.trim_start_matches('\u{feff}');
        let (line, depth) = (whole.trim(), whole.len() - whole.trim_start().len());
        if dialect == Dialect::Sssd && (is_in_comment || line.starts_with("/*")) {
            is_in_comment = !line.ends_with("*/");
            continue;
        }
        if dialect == Dialect::Sssd && line.starts_with("//") {
            continue;
        }
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        let place = Place::new(file, Some(number));
        let malformed = |why: &str| ConfigError::Malformed {
            place: place.clone(),
            why: why.into(),
        };
        let continued = open.take_if(|(_, above)| dialect == Dialect::Nsscache && depth > *above);
        if let (None, Some(name)) = (&continued, header(line)) {
            (section, open) = (Some(name), None);
            sections.entry(name.into()).or_default();
            continue;
        }
        let options = (section.and_then(|name| sections.get_mut(name)))
            .ok_or_else(|| malformed("this line stands before the first [section]"))?;
        let assignment = assignment(line, dialect);
        if let Some(option) = continued.as_ref().and_then(|it| options.get_mut(&it.0)) {
            // Were it taken as a value, a password on this line could be printed.
            if assignment.is_some_and(|(name, _)| name.contains('_') && is_made_of(&name, "_")) {
                return Err(malformed(
                    "this option is indented, which makes it part of the value above. Remove the indent",
                ));
            }
            let separator = if option.value.is_empty() { "" } else { "\n" };
            option.value.extend([separator, line]);
            open = continued;
            continue;
        }
        let (name, value) = assignment
            .ok_or_else(|| malformed("this line is neither [section] nor name = value"))?;
        let earlier = options.insert(name.clone(), Opt::new(&name, value, &place));
        if let Some(earlier) = earlier.filter(|_| dialect == Dialect::Nsscache) {
            return Err(earlier.invalid(&format!("is set again on line {number}; keep one")));
        }
        open = Some((name, depth));
    }
    if is_in_comment {
        return Err(ConfigError::Malformed {
            place: Place::new(file, None),
            why: "a comment begins with /*, and no line ends it with */".into(),
        });
    }
    Ok(sections)
}

fn header(line: &str) -> Option<&str> {
    Some(line.strip_prefix('[')?.split_once(']')?.0.trim())
}

fn assignment(line: &str, dialect: Dialect) -> Option<(String, &str)> {
    let (name, value) =
        line.split_once(|c| c == '=' || (c == ':' && dialect == Dialect::Nsscache))?;
    let name = name.trim().to_lowercase();
    // `password hunter2=` lacks its own `=`, and must not become a name that a message shows.
    (!name.is_empty() && !name.contains(char::is_whitespace)).then_some((name, value.trim()))
}
