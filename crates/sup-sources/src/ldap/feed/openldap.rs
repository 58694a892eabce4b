//! The `syncprov` overlay. Its cookie is its `contextCSN`, so none has to be fetched.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use ldap3::Scope;
use serde::{Deserialize, Serialize};
use sup_net::ldap::{Connection, Fault, Notice};

use super::changes::{CLASS, Changes, Stop};
use crate::ldap::position::writer;

pub const ENTRY_CSN: &str = "entryCSN";

/// One for each server that takes writes.
type Csns = BTreeSet<String>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub suffixes: BTreeMap<String, Csns>,
    /// Those that are known to name deletions from a log.
    with_log: BTreeSet<String>,
}

impl Place {
    pub(super) fn subscription(&self) -> Option<(&str, String)> {
        let (suffix, csns) = self.suffixes.first_key_value()?;
        (self.suffixes.len() == 1).then(|| (suffix.as_str(), cookie(csns.iter())))
    }

    pub(super) async fn changes(
        &self,
        now: &mut Self,
        connection: &mut Connection,
    ) -> Result<Changes, Stop> {
        let mut changes = Changes::default();
        now.with_log.clone_from(&self.with_log);
        for (suffix, csns) in &now.suffixes {
            let earlier = self
                .suffixes
                .get(suffix)
                .filter(|it| it.len() == csns.len());
            let earlier = earlier.ok_or(Stop::ReadAll)?;
            // slapd checks that its log reaches back far enough for only one writer of a cookie.
            for to in csns.difference(earlier) {
                let from = earlier
                    .iter()
                    .find(|it| writer(it) == writer(to) && *it < to);
                let span = [from.ok_or(Stop::ReadAll)?.as_str(), to];
                let names_deletions = refresh(connection, suffix, csns, span, &mut changes).await?;
                if names_deletions && !now.with_log.contains(suffix) {
                    match has_log(connection, suffix, csns).await? {
                        true => _ = now.with_log.insert(suffix.clone()),
                        false => changes.may_lack_deletions = true,
                    }
                }
            }
        }
        Ok(changes)
    }
}

fn cookie<'a>(csns: impl Iterator<Item = &'a String>) -> String {
    format!(
        "rid=000,csn={}",
        Vec::from_iter(csns.map(String::as_str)).join(";")
    )
}

/// As `csns`, but for the writer of `from`.
fn cookie_from(csns: &Csns, from: &str) -> String {
    let others = csns.iter().filter(|it| writer(it) != writer(from));
    cookie(others.chain([&from.to_owned()]))
}

/// For what one server has written. Gives whether it has named what is gone, and not what is there.
async fn refresh(
    connection: &mut Connection,
    suffix: &str,
    csns: &Csns,
    [from, to]: [&str; 2],
    changes: &mut Changes,
) -> Result<bool, Fault> {
    let (mut present, mut has_last) = (HashSet::default(), false);
    let note = |notice: Notice<'_>| match notice {
        Notice::Changed(id, entry) => {
            present.insert(id);
            // Where it cannot place a cookie, it sends every entry.
            let csn = entry.texts(ENTRY_CSN).next();
            let is_new = |csn: &str| writer(csn) == writer(from) && csn > from;
            if csn.as_deref().is_none_or(is_new) {
                changes.touch(id, entry);
            }
            has_last |= csn.is_some_and(|csn| is_new(&csn) && *csn >= *to);
        }
        Notice::Present(id) => _ = present.insert(id),
        Notice::Deleted(id) => _ = changes.deleted.insert(id),
        Notice::Cookie(cookie) => {
            has_last |= cookie.windows(to.len()).any(|it| it == to.as_bytes())
        }
    };
    let (all, cookie) = ((suffix, Scope::Subtree), cookie_from(csns, from));
    let done = (connection.refresh(all, &[ENTRY_CSN, CLASS], Some(&cookie), note)).await?;
    match done.names_deletions {
        // It moves `contextCSN` a moment before it logs the write.
        true => changes.may_lack_deletions |= !has_last,
        false => changes.present.push((suffix.into(), present)),
    }
    Ok(done.names_deletions)
}

/// With `syncprov-nopresent` and no log, slapd claims that nothing has ever been deleted. One that
/// has a log admits that it does not reach back to 1970.
async fn has_log(connection: &mut Connection, suffix: &str, csns: &Csns) -> Result<bool, Fault> {
    for writer in csns.iter().filter_map(|it| writer(it)) {
        let cookie = cookie_from(
            csns,
            &format!("19700101000000.000000Z#000000#{writer}#000000"),
        );
        match (connection.refresh((suffix, Scope::Base), &[CLASS], Some(&cookie), |_| ())).await {
            Ok(done) if done.names_deletions => {}
            Ok(_) | Err(Fault::Refused { .. }) => return Ok(true),
            Err(fault) => return Err(fault),
        }
    }
    Ok(false)
}
