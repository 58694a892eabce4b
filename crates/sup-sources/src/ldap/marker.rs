//! A server's own sign of change: OpenLDAP's `contextCSN`, or AD's `highestCommittedUSN`.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use sup_model::records::Coverage;
use sup_net::ldap::{Connection, Entry, Fault, SYNC_CONTROL, dn};

const USN: &str = "highestCommittedUSN";
/// Each domain controller counts for itself.
const CONTROLLER: &str = "dsServiceName";
const CONTEXT_CSN: &str = "contextCSN";
const ENTRY_CSN: &str = "entryCSN";
const CONTEXTS: &str = "namingContexts";
const CONTROLS: &str = "supportedControl";
const CLOCK_SKEW: SignedDuration = SignedDuration::from_secs(5);

pub struct Marker {
    /// It differs once anything has changed, or another server answers.
    pub text: String,
    /// A CSN starts with its time, so they sort as text.
    newest_csn: Option<String>,
}

impl Marker {
    /// For all that is under `bases`. `None` if the server has none that can be believed.
    pub async fn read(connection: &mut Connection, bases: &[&str]) -> Result<Option<Self>, Fault> {
        let Some(root) = ask(connection, "", &[USN, CONTROLLER, CONTEXTS, CONTROLS]).await? else {
            return Ok(None);
        };
        let peer = connection.peer().to_owned();
        if let Some((controller, number)) = root.texts(CONTROLLER).zip(root.texts(USN)).next() {
            return Ok(Some(Self {
                text: format!("{peer} {controller} {number}"),
                newest_csn: None,
            }));
        }
        let Some(contexts) = contexts(&root, bases).filter(|_| root.has(CONTROLS, SYNC_CONTROL))
        else {
            return Ok(None);
        };
        let mut numbers = Vec::new();
        for context in contexts {
            let entry = ask(connection, &context, &[CONTEXT_CSN]).await?;
            // One for each server that takes writes, in no order.
            let own = BTreeSet::from_iter(
                entry
                    .unwrap_or_default()
                    .texts(CONTEXT_CSN)
                    .map(String::from),
            );
            // Without the `syncprov` overlay, it is a leftover that nothing updates.
            if own.is_empty() || !connection.provides_replication(&context).await? {
                return Ok(None);
            }
            numbers.extend(own);
        }
        // One that a wrong clock has put in the future stands still until its time comes.
        let latest = (Timestamp::now() + CLOCK_SKEW)
            .strftime("%Y%m%d%H%M%S")
            .to_string();
        let text = format!("{peer} {}", numbers.join(" "));
        let newest_csn = numbers.into_iter().max().filter(|it| *it < latest);
        Ok(newest_csn.is_some().then_some(Self { text, newest_csn }))
    }

    /// What `coverage` needs of an entry.
    pub fn attribute(&self) -> Option<&'static str> {
        self.newest_csn.as_ref().map(|_| ENTRY_CSN)
    }

    pub fn coverage(&self, entry: &Entry) -> Coverage {
        let Some(newest) = &self.newest_csn else {
            return Coverage::Whole;
        };
        match entry.values(ENTRY_CSN).next() {
            None => Coverage::Unknown,
            // As in a subordinate database, which the marker leaves out.
            Some(own) if own > newest.as_bytes() => Coverage::Partial,
            Some(_) => Coverage::Whole,
        }
    }
}

/// The suffixes that hold a base, or lie below one. `None` if a base is in none.
fn contexts(root: &Entry, bases: &[&str]) -> Option<BTreeSet<String>> {
    let all = Vec::from_iter(root.texts(CONTEXTS).map(String::from));
    let mut contexts = BTreeSet::new();
    for base in bases {
        let holds_it = |it: &&String| dn::handle(it) == dn::handle(base) || dn::is_below(base, it);
        contexts.insert(
            all.iter()
                .filter(holds_it)
                .max_by_key(|it| it.len())?
                .clone(),
        );
        contexts.extend(all.iter().filter(|it| dn::is_below(it, base)).cloned());
    }
    Some(contexts)
}

/// A server need not tell.
async fn ask(
    connection: &mut Connection,
    dn: &str,
    attributes: &[&str],
) -> Result<Option<Entry>, Fault> {
    match connection.entry(dn, attributes).await {
        Err(Fault::Refused { .. }) => Ok(None),
        answer => answer,
    }
}
