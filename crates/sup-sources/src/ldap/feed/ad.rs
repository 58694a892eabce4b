//! Active Directory's `uSNChanged`, which any user may search by. Such a user sees no tombstones, on
//! Samba not with DirSync either, so what has gone is found by counting or listing what is left.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sup_net::ldap::{Connection, Entry, Search};

use super::changes::{CLASS, Changes, Id, Stop, id_of};

pub const GUID: &str = "objectGUID";
const CHANGED: &str = "uSNChanged";
/// How many numbers are asked for again. A controller whose files were put back gives them out anew.
const OVERLAP: i64 = 32;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    domain: String,
    /// `highestCommittedUSN`.
    number: i64,
    /// The entries that had the numbers of the overlap.
    latest: BTreeSet<(i64, Id)>,
    /// Samba gives the exact size of a paged result. Windows gives none.
    pub can_count: bool,
}

impl Place {
    pub fn new(domain: String, number: i64, can_count: bool) -> Self {
        Self {
            domain,
            number,
            latest: BTreeSet::new(),
            can_count,
        }
    }

    pub(super) async fn begin(&mut self, connection: &mut Connection) -> Result<(), Stop> {
        self.since(self.number, connection).await.map(drop)
    }

    pub(super) async fn changes(
        &self,
        now: &mut Self,
        connection: &mut Connection,
    ) -> Result<Changes, Stop> {
        if now.number < self.number {
            return Err(Stop::ReadAll);
        }
        let (mut changes, overlap) = now.since(self.number, connection).await?;
        changes.may_lack_deletions = now.number > self.number;
        (overlap.is_subset(&self.latest).then_some(changes)).ok_or(Stop::ReadAll)
    }

    /// With the entries of the overlap before `number`.
    async fn since(
        &mut self,
        number: i64,
        connection: &mut Connection,
    ) -> Result<(Changes, BTreeSet<(i64, Id)>), Stop> {
        let [first, own_first] = [number, self.number].map(|it| it.saturating_sub(OVERLAP).max(0));
        let search = Search::under(&self.domain, &format!("({CHANGED}>={first})"))?;
        let (mut changes, mut overlap) = (Changes::default(), BTreeSet::new());
        let note = |entry: &Entry| {
            let Some(id) = id_of(entry, GUID) else { return };
            let own = entry.numbers(CHANGED).flatten().next().unwrap_or(i64::MAX);
            if (own_first..=self.number).contains(&own) {
                self.latest.insert((own, id));
            }
            if own <= number {
                overlap.insert((own, id));
            // The top of the domain changes often, and cannot move.
            } else if entry.dn != self.domain {
                changes.touch(id, entry);
            }
        };
        connection
            .search(&search, &[GUID, CHANGED, CLASS], note)
            .await?;
        Ok((changes, overlap))
    }
}
