//! A server's own sign of change: OpenLDAP's `contextCSN`, or AD's `highestCommittedUSN`.

use std::collections::BTreeSet;

use super::connection::Connection;
use super::dn;
use super::entry::Entry;
use super::error::Fault;

const USN: &str = "highestCommittedUSN";
/// Each domain controller counts for itself.
const CONTROLLER: &str = "dsServiceName";
const CSN: &str = "contextCSN";
const CONTEXTS: &str = "namingContexts";
const CONTROLS: &str = "supportedControl";
/// Without the `syncprov` overlay, a `contextCSN` is a leftover that nothing updates.
const SYNC_CONTROL: &str = "1.3.6.1.4.1.4203.1.9.1.1";

/// Text that differs once anything under `bases` has changed, or another server answers.
pub async fn read<'a>(
    connection: &mut Connection,
    bases: impl Iterator<Item = &'a String>,
) -> Result<Option<String>, Fault> {
    let Some(root) = ask(connection, "", &[USN, CONTROLLER, CONTEXTS, CONTROLS]).await? else {
        return Ok(None);
    };
    let mut parts = vec![connection.peer().to_owned()];
    if let (Some(controller), Some(number)) =
        (root.texts(CONTROLLER).next(), root.texts(USN).next())
    {
        return Ok(Some(format!("{} {controller} {number}", parts[0])));
    }
    let context_of = |base: &String| {
        let holds_it = |it: &String| dn::handle(it) == dn::handle(base) || dn::is_below(base, it);
        root.texts(CONTEXTS)
            .map(String::from)
            .filter(holds_it)
            .max_by_key(String::len)
    };
    let contexts: Option<BTreeSet<String>> = bases.map(context_of).collect();
    let Some(contexts) = contexts.filter(|_| root.has(CONTROLS, SYNC_CONTROL)) else {
        return Ok(None);
    };
    for context in contexts {
        let entry = ask(connection, &context, &[CSN]).await?.unwrap_or_default();
        // One for each server that takes writes, in no order.
        let mut numbers = Vec::from_iter(entry.texts(CSN).map(String::from));
        if numbers.is_empty() {
            return Ok(None);
        }
        numbers.sort_unstable();
        parts.append(&mut numbers);
    }
    Ok(Some(parts.join(" ")))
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
