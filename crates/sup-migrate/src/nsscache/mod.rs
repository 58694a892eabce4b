//! nsscache.conf, of google/nsscache and of CoreWeave's fork.

mod differences;
mod downloads;
mod files;
mod known;
mod ldap;
mod ldap_connection;
mod maps;
mod scim;
mod values;

use std::path::Path;
use std::sync::Arc;

use sup_config::ConfigError;

use crate::ini::{self, Dialect, Sections};
use crate::translation::{Bookkeeping, Translation, Weight};
use maps::Maps;

pub use maps::{Author, DEFAULT_SECTION};

pub fn translate(file: &Arc<Path>, text: &str) -> Result<Translation, ConfigError> {
    let sections = ini::parse(file, text, Dialect::Nsscache)?;
    translate_sections(file, &sections, Author::Site)
}

pub fn translate_sections(
    file: &Arc<Path>,
    sections: &Sections,
    author: Author,
) -> Result<Translation, ConfigError> {
    let mut out = Translation::default();
    let maps = Maps::read(file, sections, &mut out)?;
    let source = maps.users.require("source")?;
    let other_sources = maps.all().filter_map(|map| map.get("source"));
    for other in other_sources.filter(|other| other.value != source.value) {
        let why = "differs between maps, but SUP reads all of them from one source";
        out.remark(Weight::AccessGap, other, why);
    }
    out.copy("source.type", Some(source));
    match source.value.as_str() {
        "ldap" => ldap::translate(&maps, author, &mut out)?,
        "scim" => scim::translate(&maps, author, &mut out)?,
        "http" => downloads::translate_http(&maps, &mut out)?,
        "s3" => downloads::translate_s3(&maps, &mut out)?,
        _ => out.lack_source(source, "must be ldap, scim, http or s3"),
    }
    files::translate(&maps, &mut out)?;
    known::check(&maps, &source.value, sections, &mut out);
    differences::remark(file, &maps, &source.value, &mut out);

    let timestamp_dir = maps.users.get("timestamp_dir");
    out.bookkeeping = Some(Bookkeeping {
        maps: maps.names.clone(),
        omissions: Vec::new(),
        automount_master: maps.get("automount").and_then(|map| {
            let dir = file.with_file_name("").join(map.text("files_dir")?);
            Some(dir.join(files::file_name(map)))
        }),
        timestamp_dir: timestamp_dir.map(|dir| file.with_file_name("").join(&dir.value)),
    });
    Ok(out)
}
