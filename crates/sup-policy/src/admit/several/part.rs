//! One source in an admission of several.

use std::sync::Arc;

use sup_model::checked::Triple;
use sup_model::origin::Origin;
use sup_model::records::RawRecords;

use crate::source_rules::SourceRules;

pub struct Part<'a> {
    pub rules: &'a SourceRules,
    /// `None` if it cannot be read, and nothing can stand in for it.
    pub records: Option<&'a RawRecords>,
}

impl Part<'_> {
    /// Each origin names the source, since two may have the same DN or file. The users in its
    /// netgroups get its affix, or they would be another source's.
    pub(super) fn marked_records(&self) -> Option<RawRecords> {
        let (mut records, source) = (self.records?.clone(), &self.rules.name);
        let users = records.users.iter_mut().map(|it| &mut it.origin);
        let origins = (users.chain(records.groups.iter_mut().map(|it| &mut it.origin)))
            .chain(records.netgroups.iter_mut().map(|it| &mut it.origin))
            .chain(records.findings.iter_mut().flat_map(|it| &mut it.origin));
        for origin in origins {
            if let Origin::Line { file: text, .. } | Origin::Named(text) = origin {
                *text = Arc::from(format!("{source}: {text}"));
            }
        }
        let spelling = &self.rules.accounts.spelling;
        let triples = records.netgroups.iter_mut().flat_map(|it| &mut it.triples);
        for text in triples.filter(|_| self.rules.has_marked_names) {
            if let Some(triple) = Triple::new(text)
                && let [host, user, domain] = triple.fields()
                && user != "-"
            {
                *text = format!("({host},{},{domain})", spelling.published(user));
            }
        }
        Some(records)
    }
}
