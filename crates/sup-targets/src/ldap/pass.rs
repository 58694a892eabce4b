//! One pass over the tree: what its steps share, and how a write is made.

use std::collections::HashSet;

use sup_engine::Live;
use sup_io::text::Printable;
use sup_net::ldap::{Connection, Edit, Fault, Outcome, Write};

use super::desired::Desired;
use super::log::{self, PassLog};
use super::matching::{self, Match, Matching};
use super::observed::Observed;
use super::pending_renames::PendingRenames;
use super::settings::Settings;
use super::tree::{Node, Place, Tree};

pub struct Pass<'a> {
    pub settings: &'a Settings,
    pub desired: &'a Desired<'a>,
    pub live: Live<'a>,
    pub tree: Tree,
    pub matching: Matching,
    pub pending_renames: PendingRenames,
    pub writes_keys: bool,
    pub with_password: HashSet<Place>,
    pub log: PassLog,
    pub connection: Connection,
}

impl<'a> Pass<'a> {
    pub fn new(
        settings: &'a Settings,
        desired: &'a Desired<'a>,
        observed: Observed,
        live: Live<'a>,
    ) -> Self {
        let mut log = PassLog::default();
        if settings.writes_keys
            && !observed.schema_has_keys
            && desired.people.iter().any(|it| !it.keys.is_empty())
        {
            let warning = "[target.ldap] the server's schema shows no ldapPublicKey, so no SSH key is \
                written. Load the openssh-lpk schema, let bind_dn read cn=Subschema, or set \
                ssh_keys = false";
            log.warnings.push(warning.into());
        }
        Self {
            matching: matching::find(desired, &observed.tree, &settings.ownership),
            writes_keys: settings.writes_keys && observed.schema_has_keys,
            pending_renames: PendingRenames::default(),
            tree: observed.tree,
            with_password: observed.with_password,
            connection: observed.connection,
            settings,
            desired,
            live,
            log,
        }
    }

    /// The matches of the groups come after those of the people.
    pub fn group_match(&mut self, group: usize) -> &mut Match {
        &mut self.matching.matches[self.desired.people.len() + group]
    }

    pub async fn add(&mut self, node: Node) -> Result<Option<Place>, Fault> {
        let Node { dn, mut attributes } = node;
        attributes.retain(|(_, values)| !values.is_empty());
        let write = Write::Add(attributes);
        if !self
            .send(&dn, &write, format!("add {}", Printable(&dn)))
            .await?
        {
            return Ok(None);
        }
        let place = self.tree.insert(Node {
            dn,
            ..Node::default()
        });
        self.tree.follow(place, write);
        Ok(Some(place))
    }

    /// Like all that write, it gives false if the server refuses.
    pub async fn modify(
        &mut self,
        place: Place,
        verb: &str,
        edits: Vec<Edit>,
    ) -> Result<bool, Fault> {
        if edits.is_empty() {
            return Ok(true);
        }
        let is_shown = |value: &str| !value.is_empty() && !self.settings.ownership.is_mark(value);
        let summary = log::summary(&edits, is_shown);
        let colon = if summary.is_empty() { "" } else { ": " };
        let text = format!("{verb} {}{colon}{summary}", Printable(&self.tree[place].dn));
        self.write(place, Write::Modify(edits), text).await
    }

    pub async fn write(&mut self, place: Place, write: Write, text: String) -> Result<bool, Fault> {
        let is_done = self
            .send(&self.tree[place].dn.clone(), &write, text)
            .await?;
        if is_done {
            self.tree.follow(place, write);
        }
        Ok(is_done)
    }

    async fn send(&mut self, dn: &str, write: &Write, text: String) -> Result<bool, Fault> {
        if self.live.writer().is_some()
            && let Some(result) = self.refusal_of(dn, write).await?
        {
            self.log.refusal(text, result);
            return Ok(false);
        }
        self.log.change(dn, text);
        Ok(true)
    }

    /// An overlay such as `refint` mends a list while SUP does. The server then refuses the whole
    /// edit for the part that is done, so its values go one by one.
    async fn refusal_of(&mut self, dn: &str, write: &Write) -> Result<Option<Outcome>, Fault> {
        const NO_SUCH_VALUE: u32 = 16;
        const VALUE_EXISTS: u32 = 20;
        let result = self.connection.write(dn, write).await?;
        let edits = match write {
            Write::Modify(edits) => &edits[..],
            _ => &[],
        };
        let (edit, name, values): (fn(_, _) -> Edit, _, _) = match (edits, result.code) {
            (_, 0) => return Ok(None),
            ([Edit::Delete(name, values)], NO_SUCH_VALUE) => (Edit::Delete, name, values),
            ([Edit::Add(name, values)], VALUE_EXISTS) => (Edit::Add, name, values),
            _ => return Ok(Some(result)),
        };
        for value in values.iter().filter(|_| values.len() > 1) {
            let single = Write::Modify(vec![edit(name.clone(), vec![value.clone()])]);
            let answer = self.connection.write(dn, &single).await?;
            if answer.code != 0 && answer.code != result.code {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }
}
