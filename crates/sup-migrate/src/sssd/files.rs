//! sssd.conf with the snippets of conf.d laid over it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use sup_config::{ConfigError, Place};

use crate::ini::{self, Dialect, Sections};
use crate::option::Options;
use crate::translation::{Translation, Weight};

const LATIN1: &str = "this file is not UTF-8, and is read as Latin-1, so a name, path or secret \
    from it may have other bytes than under SSSD. Save it as UTF-8";

pub fn read(file: &Arc<Path>, text: &str, out: &mut Translation) -> Result<Sections, ConfigError> {
    let mut layers = Layers::new();
    lay_over(&mut layers, ini::parse(file, text, Dialect::Sssd)?);
    for snippet in sup_config::drop_ins(&file.with_file_name("conf.d"), ".conf")? {
        let (text, snippet) = (sup_config::read_file(&snippet)?, snippet.into());
        if text.with_gaps().is_some() {
            out.add(
                Weight::Advice,
                &Place::new(&snippet, None),
                "",
                LATIN1.into(),
            );
        }
        lay_over(&mut layers, ini::parse(&snippet, &text, Dialect::Sssd)?);
    }
    let mut sections: Sections = layers.into_values().collect();
    // Only now, since an empty value takes back that of an earlier file.
    for options in sections.values_mut() {
        options.retain(|_, option| !option.value.is_empty());
    }
    Ok(sections)
}

/// The sections so far, by their titles in lower case: SSSD ignores the case.
type Layers = BTreeMap<String, (String, Options)>;

fn lay_over(layers: &mut Layers, later: Sections) {
    for (title, options) in later {
        let section = layers.entry(title.to_lowercase());
        section.or_insert((title, Options::new())).1.extend(options);
    }
}
