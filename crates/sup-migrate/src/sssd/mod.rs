//! sssd.conf and its conf.d. Each part takes the options that it reads, and what is left is listed.

mod access;
mod accounts;
mod connection;
mod domain;
mod leftovers;
mod searches;

use std::path::Path;
use std::sync::Arc;

use sup_config::ConfigError;

use crate::ini::{self, Dialect};
use crate::translation::Translation;
use domain::Domain;

pub fn translate(file: &Arc<Path>, text: &str) -> Result<Translation, ConfigError> {
    let mut sections = ini::parse(file, text, Dialect::Sssd)?;
    // An access rule is often kept in one of these.
    for snippet in sup_config::drop_ins(&file.with_file_name("conf.d"), ".conf")? {
        let text = sup_config::read_file(&snippet)?;
        for (name, options) in ini::parse(&snippet.into(), &text, Dialect::Sssd)? {
            sections.entry(name).or_default().extend(options);
        }
    }
    let mut out = Translation::default();
    let mut domain = Domain::choose(file, sections, &mut out)?;
    let user_condition = access::translate(&mut domain, &mut out);
    if domain.provider.is_one_of(&["ldap", "ad", "ipa"]) {
        connection::translate(&mut domain, &mut out)?;
        searches::translate(&mut domain, user_condition, &mut out)?;
        accounts::translate_ids(&mut domain, &mut out)?;
    } else {
        out.lack_source(&domain.provider, "must be ldap, ad or ipa");
    }
    accounts::translate_homes_and_shells(&mut domain, &mut out);
    leftovers::list(domain, &mut out);
    Ok(out)
}
