//! The publisher's settings for `fleet`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sup_config::{ConfigError, FilePath, Lazy, Time};
use sup_io::failure::Failure;
use sup_io::text::{self, Printable};
use sup_model::checked::HostList;

use super::known_hosts::KnownHosts;
use super::mailbox::{Mailbox, MailboxUrl};
use super::node_name::NodeName;
use crate::place::Place;
use crate::transport::Transport;

pub const MOST_NODES: usize = 100_000;

sup_config::keys! {
    pub struct CollectorKeys {
        /// The folder in which [`fleet`](../guides/fleet.md) reads the nodes' receipts: `file:///`,
        /// `s3://` or, if `nodes` is set, `https://` or `http://`.
        receipts_url: Lazy<MailboxUrl>,
        /// The nodes that must answer, as host lists such as `"gpu[001-512]"`.
        /// Default: whoever has answered
        nodes: Lazy<Vec<String>>,
        /// An OpenSSH known_hosts file with the nodes' keys.
        /// Default: SUP keeps the key of each node's first receipt
        known_hosts_file: Lazy<FilePath>,
        /// The domain that follows the nodes' names in `known_hosts_file`. Hashed names need it.
        /// Without it, a node is found under any domain, if all agree on its key. A hashed name with a port
        /// is not found.
        known_hosts_domain: Lazy<NodeName>,
        /// A node whose last receipt is older than this counts as silent.
        silent_after: Time = "15m",
    }
}

pub struct Collector {
    pub(super) mailbox: Mailbox,
    nodes: Option<Vec<HostList>>,
    known_hosts_file: Option<PathBuf>,
    domain: Option<NodeName>,
    pub(super) silent_after: Duration,
}

impl CollectorKeys {
    pub fn place(&self) -> Result<Option<Place>, ConfigError> {
        Ok(self.receipts_url.optional()?.map(|it| it.0))
    }

    pub fn collector(&self, transport: &Arc<Transport>) -> Result<Option<Collector>, ConfigError> {
        let (nodes, file) = (self.host_lists()?, self.known_hosts_file.optional()?);
        let domain = self.known_hosts_domain.optional()?;
        if domain.is_some() && file.is_none() {
            let expected = "a file, or remove known_hosts_domain";
            return Err(self.known_hosts_file.missing(expected));
        }
        let place = match self.place()? {
            None if nodes.is_none() && file.is_none() => return Ok(None),
            None => return Err((self.receipts_url).missing("the folder of the nodes' receipts")),
            Some(Place::Web(_)) if nodes.is_none() => {
                let expected = "the nodes' names, since a web server does not list their receipts";
                return Err(self.nodes.missing(expected));
            }
            Some(place) => place,
        };
        Ok(Some(Collector {
            mailbox: Mailbox::new(place, transport),
            nodes,
            known_hosts_file: file.map(|it| it.0),
            domain,
            silent_after: self.silent_after.0,
        }))
    }

    fn host_lists(&self) -> Result<Option<Vec<HostList>>, ConfigError> {
        let Some(texts) = self.nodes.optional()? else {
            return Ok(None);
        };
        let lists = texts.iter().map(|text| {
            let invalid = |why| format!("has \"{}\", but {why}", Printable(text));
            text.parse().map_err(|why| self.nodes.invalid(invalid(why)))
        });
        let lists: Vec<HostList> = lists.collect::<Result<_, _>>()?;
        match lists
            .iter()
            .map(HostList::count)
            .fold(0, usize::saturating_add)
        {
            0 => Err((self.nodes).invalid("is empty. Name the nodes, or remove it")),
            1..=MOST_NODES => Ok(Some(lists)),
            _ => Err((self.nodes).invalid(format!("names more than {MOST_NODES} nodes"))),
        }
    }
}

impl Collector {
    /// Who must answer, unless that is whoever has.
    pub(super) fn expected(&self) -> Result<Option<BTreeSet<NodeName>>, Failure> {
        let checked = |name: String| {
            let unusable = |why| format!("\"{name}\" in [target.snapshot] nodes {why}");
            name.parse().map_err(|why| Failure::fatal(unusable(why)))
        };
        let all = |lists: &Vec<_>| {
            lists
                .iter()
                .flat_map(HostList::names)
                .map(checked)
                .collect()
        };
        self.nodes.as_ref().map(all).transpose()
    }

    pub(super) fn known_hosts(&self) -> Result<Option<KnownHosts>, Failure> {
        let Some(path) = &self.known_hosts_file else {
            return Ok(None);
        };
        let unusable = |why: String| {
            let path = path.display();
            Failure::fatal(format!(
                "cannot use [target.snapshot] known_hosts_file {path}: {why}"
            ))
        };
        let text = text::read(path).map_err(|cause| unusable(cause.to_string()))?;
        let hosts = KnownHosts::parse(&text, self.domain.as_ref().map(NodeName::as_str));
        let hosts = hosts.map_err(|it| unusable(format!("line {it} revokes no readable key")))?;
        Ok(Some(hosts))
    }
}
