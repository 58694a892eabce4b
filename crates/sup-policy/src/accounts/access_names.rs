//! `[access]` may call people and groups what the source calls them. Its lists are rewritten before
//! anything reads them, since nodes get them too, and know only the published names.

use std::borrow::Cow;

use sup_config::cluster_defaults::CLUSTER;
use sup_config::{Node, Table, Tree, inner};
use sup_model::checked::fold_case;

use super::{Accounts, NamePolicy};

impl Accounts {
    /// `None` if every name is published as the source has it.
    pub fn with_published_names(&mut self, tree: &Tree) -> Option<Tree> {
        if self.spelling.is_plain() && self.groups.is_empty() {
            return None;
        }
        let mut tree = tree.clone();
        self.respell_access(&mut tree.table);
        if let Some(cluster) = inner(&mut tree.table, CLUSTER) {
            self.respell_access(cluster);
        }
        Some(tree)
    }

    fn respell_access(&mut self, parent: &mut Table) {
        for (key, entry) in inner(parent, "access").into_iter().flatten() {
            let meant_by = match key.as_str() {
                "login" | "sudo" | "admin" | "deny" => Self::group_meant_by,
                "login_users" | "sudo_users" | "deny_users" => Self::user_meant_by,
                _ => continue,
            };
            let Node::Value(value) = &mut entry.node else {
                continue;
            };
            // A single name stands for a list of one.
            let names = match value.is_array() {
                true => Vec::from_iter(value.as_array_mut().into_iter().flatten()),
                false => vec![value],
            };
            for name in names {
                if let Some(meant) = name.as_str().map(|it| meant_by(self, it).into_owned()) {
                    let written = std::mem::replace(name, meant.as_str().into());
                    let written = fold_case(written.as_str().unwrap_or_default());
                    if written != fold_case(&meant) && !key.starts_with("deny") {
                        self.respelled_grantees.insert(written.into());
                    }
                }
            }
        }
    }

    /// Whether `[access]` gives a grant to this name of the source's, which is published otherwise.
    pub(crate) fn is_respelled_grantee(&self, in_source: &str) -> bool {
        !self.respelled_grantees.is_empty()
            && self.respelled_grantees.contains(&*fold_case(in_source))
    }

    fn user_meant_by<'a>(&'a self, written: &'a str) -> Cow<'a, str> {
        match self.names {
            NamePolicy::Attribute => self.spelling.meant_by(written),
            _ => written.into(),
        }
    }

    /// Where it could be either, it is the published name.
    pub(crate) fn group_meant_by<'a>(&'a self, written: &'a str) -> Cow<'a, str> {
        if self.groups.gives_name(written) {
            return written.into();
        }
        let meant = self.spelling.meant_by(written);
        let renamed = self.groups.iter().find_map(|table| {
            let unrenamed = self.spelling.published(&table.in_source);
            (fold_case(&unrenamed) == fold_case(&meant)).then_some(table.name.as_ref()?)
        });
        renamed.map_or(meant, |name| name.as_str().into())
    }
}
