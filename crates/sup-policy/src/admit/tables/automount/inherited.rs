//! What the line that names a map hands down to its entries.

use std::collections::BTreeMap;

use sup_model::tables::automount::{Entry, MountFault, Options, Settings};

const MOST_VALUE_BYTES: usize = 255;

#[derive(Clone, Default)]
pub struct Inherited {
    pub options: Options,
    /// Those of `-D`. They are put in before an entry is checked, so that they can hide nothing.
    variables: BTreeMap<String, String>,
    pub depth: usize,
}

impl Inherited {
    /// For a map whose line has these `words` as its options.
    pub fn and(&self, words: &[&str]) -> Result<(Self, Settings), MountFault> {
        let (mut next, text) = (self.clone(), words.join(" "));
        let (settings, rest) = Settings::take_from(&text)?;
        for word in rest.into_iter().filter(|it| *it != "fstype=autofs") {
            match word.strip_prefix('D').and_then(|it| it.split_once('=')) {
                Some((_, value)) if value.len() > MOST_VALUE_BYTES => {
                    return Err(MountFault::TooLarge);
                }
                Some((_, value)) if value.contains(['$', '&']) => {
                    return Err(MountFault::Substitution);
                }
                Some((name, value)) => _ = next.variables.insert(name.into(), value.into()),
                None => next.options = next.options.and(word)?,
            }
        }
        next.depth += 1;
        Ok((next, settings))
    }

    pub fn expand(&self, value: &str) -> Result<String, MountFault> {
        let value = Entry::words(value)?.join(" ");
        let mut pieces = value.split('$');
        let mut text = String::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let end = piece.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let (name, rest) = (piece.strip_prefix('{').and_then(|it| it.split_once('}')))
                .unwrap_or(piece.split_at(end.unwrap_or(piece.len())));
            match self.variables.get(name).filter(|_| !text.ends_with('\\')) {
                Some(value) => text.extend([value.as_str(), rest]),
                None => text.extend(["$", piece]),
            }
        }
        Ok(text)
    }
}
