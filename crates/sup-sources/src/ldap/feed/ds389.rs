//! The Content Synchronization plug-in of 389 DS, which answers from the Retro Changelog.
//!
//! It says nothing of a change that the log has dropped, of a role, of an entry that has become hidden,
//! or of every 51st deletion. So it is believed only if it names an entry for each change in the log.

use ldap3::Scope;
use serde::{Deserialize, Serialize};
use sup_net::ldap::{Connection, Entry, Fault, Notice};

use super::changes::{CLASS, Changes, MOST_CHANGES, Stop};

const LAST_CHANGE: &str = "lastChangeNumber";
/// It counts the writes that the log is set to leave out too, as FreeIPA's leaves out all but DNS.
const LAST_USN: &str = "lastUSN";
/// Of the root DSE. They move with each write.
pub const COUNTERS: [&str; 2] = [LAST_CHANGE, LAST_USN];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    suffix: String,
    /// The server's own, since others have crashed it. It ends in the number of the last change.
    cookie: String,
    /// Constant while the log takes every write.
    unlogged: i64,
}

impl Place {
    /// `None` if the server has no such plug-in, or the bind DN may not use it.
    pub async fn read(
        connection: &mut Connection,
        root: &Entry,
        suffix: String,
    ) -> Result<Option<Self>, Fault> {
        let Some(logged) = root.numbers(LAST_CHANGE).flatten().next() else {
            return Ok(None);
        };
        let cookie = connection.begin_refreshes(&suffix).await?;
        Ok(cookie.and_then(|it| it.cookie).map(|cookie| Self {
            suffix,
            cookie,
            unlogged: unlogged(root, logged),
        }))
    }

    pub fn text(&self) -> String {
        format!("{} {}", self.cookie, self.unlogged)
    }

    pub(super) fn subscription(&self) -> (&str, String) {
        (&self.suffix, self.cookie.clone())
    }

    fn number(&self) -> Option<usize> {
        self.cookie.rsplit_once('#')?.1.parse().ok()
    }

    pub(super) async fn changes(
        &self,
        now: &mut Self,
        connection: &mut Connection,
    ) -> Result<Changes, Stop> {
        let logged = |now: &Self| now.number()?.checked_sub(self.number()?);
        let mut changes = Changes::default();
        match logged(now).filter(|_| now.unlogged == self.unlogged) {
            Some(0) => return Ok(changes),
            Some(1..=MOST_CHANGES) => {}
            _ => return Err(Stop::ReadAll),
        }
        let note = |notice: Notice<'_>| match notice {
            Notice::Changed(id, entry) => changes.touch(id, entry),
            Notice::Deleted(id) => _ = changes.deleted.insert(id),
            Notice::Present(_) | Notice::Cookie(_) => {}
        };
        let all = (self.suffix.as_str(), Scope::Subtree);
        let done = (connection.refresh(all, &[CLASS], Some(&self.cookie), note)).await?;
        now.cookie = done.cookie.ok_or(Stop::ReadAll)?;
        let named = changes.touched.len() + changes.deleted.len();
        (logged(now) == Some(named))
            .then_some(changes)
            .ok_or(Stop::ReadAll)
    }
}

/// There is a count for each database, or one for all, in which the log's own entries count too.
fn unlogged(root: &Entry, logged: i64) -> i64 {
    let mut sum = None;
    for (name, _) in root.attributes() {
        let (kind, database) = name.split_once(';').unwrap_or((name, ""));
        if kind.eq_ignore_ascii_case(LAST_USN) && !database.eq_ignore_ascii_case("changelog") {
            let writes = root.numbers(name).flatten().next().unwrap_or(0);
            let own = if database.is_empty() { logged } else { 0 };
            sum = Some(sum.unwrap_or(0_i64).wrapping_add(writes).wrapping_sub(own));
        }
    }
    sum.map_or(0, |sum| sum.wrapping_sub(logged))
}
