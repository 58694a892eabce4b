//! Reading the receipts, once or again and again.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use sup_io::failure::Failure;
use sup_io::parallel;
use sup_store::Store;

use super::census::{Census, Goal, Judge, State};
use super::collector::{Collector, MOST_NODES};
use super::known_hosts::KnownHosts;
use super::mailbox::Letter;
use super::node_keys::{self, Known, NodeKeys};
use super::node_name::NodeName;
use super::receipt::SignedReceipt;

pub struct Survey<'a> {
    collector: &'a Collector,
    expected: Option<BTreeSet<NodeName>>,
    known_hosts: Option<KnownHosts>,
    found: BTreeMap<NodeName, Found>,
    unlisted: Vec<NodeName>,
    known: NodeKeys,
    /// As the store had it.
    saved: NodeKeys,
}

struct Found {
    /// Tells this version of the file from the next.
    tag: Option<String>,
    receipt: Result<SignedReceipt, String>,
}

impl<'a> Survey<'a> {
    pub fn new(collector: &'a Collector, store: &Store) -> Result<Self, Failure> {
        let known = node_keys::load(store)?;
        Ok(Self {
            collector,
            expected: collector.expected()?,
            known_hosts: collector.known_hosts()?,
            found: BTreeMap::new(),
            unlisted: Vec::new(),
            saved: known.clone(),
            known,
        })
    }

    /// Only the receipts that have changed since the last time.
    pub fn read(&mut self) -> Result<(), Failure> {
        let mailbox = &self.collector.mailbox;
        let mut files: BTreeMap<_, _> = match mailbox.list()? {
            Some(files) => (files.into_iter())
                .filter_map(|(file, tag)| Some((NodeName::of_file(&file)?, tag)))
                .collect(),
            None => (self.expected.iter().flatten().map(|it| (it.clone(), None))).collect(),
        };
        if let Some(expected) = &self.expected {
            let unlisted = files.keys().filter(|it| !expected.contains(it));
            self.unlisted = unlisted.cloned().collect();
            files.retain(|node, _| expected.contains(node));
        }
        let newcomers = files.keys().filter(|it| !self.known.contains_key(it));
        if self.expected.is_none() && self.known.len() + newcomers.count() > MOST_NODES {
            return Err(Failure::fatal(format!(
                "over {MOST_NODES} nodes have answered in {mailbox}. Check who can write there, and \
                 set [target.snapshot] nodes"
            )));
        }
        self.found.retain(|node, _| files.contains_key(node));
        let tag_of = |node: &NodeName| self.found.get(node)?.tag.as_deref();
        files.retain(|node, tag| tag.is_none() || tag.as_deref() != tag_of(node));
        let asked = Vec::from_iter(files.keys().map(|it| (it.file_name(), tag_of(it))));
        let letters = mailbox.fetch(&asked)?;

        let (known_hosts, now) = (self.known_hosts.as_ref(), Timestamp::now().as_second());
        let opened = parallel::map(&letters, |letter| match letter {
            Letter::Found { bytes, tag } => Some(Found {
                tag: tag.clone(),
                receipt: open(bytes, known_hosts, now),
            }),
            Letter::Unreadable(why) => Some(Found {
                tag: None,
                receipt: Err(why.clone()),
            }),
            Letter::Missing | Letter::Unchanged => None,
        });
        for (((node, listed), letter), opened) in files.into_iter().zip(&letters).zip(opened) {
            match (opened, letter) {
                (Some(mut found), Letter::Found { .. }) => {
                    found.tag = listed.or(found.tag);
                    self.found.insert(node, found);
                }
                (Some(found), _) => _ = self.found.insert(node, found),
                (None, Letter::Missing) => _ = self.found.remove(&node),
                (None, _) => {}
            }
        }
        Ok(())
    }

    /// Of what was read last. It learns the key of each new node, for `save`.
    pub fn census(&mut self, goal: &Goal) -> Census<'_> {
        let judge = Judge {
            goal,
            now_ms: Timestamp::now().as_millisecond(),
            silent_after: self.collector.silent_after,
            are_keys_checked: self.known_hosts.is_some(),
        };
        // A node that has answered once does not drop out when its receipt is removed.
        let answered = || {
            self.known
                .keys()
                .chain(self.found.keys())
                .cloned()
                .collect()
        };
        let names = self.expected.clone().unwrap_or_else(answered);
        let mut nodes = Vec::with_capacity(names.len());
        for name in names {
            let (found, known) = (self.found.get(&name), self.known.get(&name));
            let node = judge.node(name, found.map(|it| &it.receipt), known);
            if let Some(signed) = node.receipt {
                let known = Known {
                    key: signed.fingerprint.clone(),
                    time_ms: signed.receipt.time_ms,
                    is_forgotten: false,
                };
                self.known.insert(node.name.clone(), known);
            }
            if self.expected.is_some() || node.state != State::NeverAnswered {
                nodes.push(node);
            }
        }
        Census {
            nodes,
            unlisted: &self.unlisted,
            has_known_hosts: judge.are_keys_checked,
        }
    }

    /// Whether `save` would store the key of a node that had none.
    pub fn has_new_nodes(&self) -> bool {
        self.known.len() != self.saved.len()
    }

    pub fn save(&mut self, store: &Store) -> Result<(), Failure> {
        if self.known != self.saved {
            node_keys::save(&self.saved, &self.known, store)?;
            self.saved = self.known.clone();
        }
        Ok(())
    }
}

fn open(file: &[u8], known_hosts: Option<&KnownHosts>, now: i64) -> Result<SignedReceipt, String> {
    let signed = SignedReceipt::open(file).map_err(|flaw| flaw.to_string())?;
    let checked = known_hosts.map_or(Ok(()), |it| it.check(&signed, now));
    checked.map(|()| signed).map_err(|why| why.to_string())
}
