//! RFC 4533: asking what has changed since a cookie, and being told of each change as it happens.

use std::mem;
use std::time::Instant;

use asn1_rs::Tag;
use ldap3::Scope;
use sup_io::text::lossy;

use super::connection::{Connection, Item, refused_search};
use super::entry::Entry;
use super::error::Fault;
use super::reply::{Parts, control};
use super::request::{NO_ATTRIBUTES, Query, Request, SyncMode};

const SYNC_STATE: &str = "1.3.6.1.4.1.4203.1.9.1.2";

/// What a refresh says. Entries go by their UUIDs.
pub enum Notice<'a> {
    Changed(u128, &'a Entry),
    Present(u128),
    Deleted(u128),
    /// It comes with a set of UUIDs.
    Cookie(&'a [u8]),
}

#[derive(Default)]
pub struct Refreshed {
    pub cookie: Option<String>,
    /// Otherwise, what it has not named is gone.
    pub names_deletions: bool,
}

impl Connection {
    /// Of every entry in the scope. Without a cookie, each has changed.
    pub async fn refresh(
        &mut self,
        (base, scope): (&str, Scope),
        attributes: &[&str],
        cookie: Option<&str>,
        mut visit: impl FnMut(Notice<'_>),
    ) -> Result<Refreshed, Fault> {
        let request = Request::search(Query::of_all(base, scope, attributes));
        let request = request.for_replication(SyncMode::RefreshOnly, cookie);
        let read = |item: Item<'_>| {
            let read = match item {
                // A server that ignores the request sends no state, and no Sync Done after it.
                Item::Entry(_, controls) if controls.is_empty() => Some(()),
                Item::Entry(entry, controls) => state(entry, controls).map(&mut visit),
                Item::Intermediate(parts) => read_info(parts, &mut visit),
            };
            read.ok_or(Fault::Garbled)
        };
        let outcome = self.exchange_items(request, read).await?;
        let Some(done) = outcome.sync_done.as_ref().filter(|_| outcome.code == 0) else {
            return Err(refused_search(base, outcome));
        };
        let (cookie, names_deletions) = cookie_and_flag(&mut Parts(done));
        Ok(Refreshed {
            cookie: cookie.map(|it| lossy(it).into()),
            names_deletions,
        })
    }

    /// The cookie that stands for now. `None` if the server provides no replication of `base`.
    pub async fn begin_refreshes(&mut self, base: &str) -> Result<Option<Refreshed>, Fault> {
        match (self.refresh((base, Scope::Base), NO_ATTRIBUTES, None, |_| ())).await {
            Err(Fault::Refused { .. }) => Ok(None),
            answer => answer.map(Some),
        }
    }

    /// Starts the one persistent search of this connection, and returns once it has been answered.
    pub async fn listen(&mut self, base: &str, cookie: &str) -> Result<(), Fault> {
        let request = Request::search(Query::of_all(base, Scope::Subtree, NO_ATTRIBUTES));
        (self.send(request.for_replication(SyncMode::RefreshAndPersist, Some(cookie)))).await?;
        self.listener.id = Some(self.last_id);
        let is_answered = self.listener.takes(self.wire.receive().await?);
        is_answered.then_some(()).ok_or(Fault::Cut)
    }

    /// A server may refuse a persistent search, or end it.
    pub fn is_listening(&self) -> bool {
        self.listener.id.is_some()
    }

    /// Whether the persistent search has said anything since the last call. It waits for that at
    /// most `until` then, and takes all that has arrived. Without one, it only notices a hang-up.
    pub async fn hear(&mut self, until: Instant) -> Result<bool, Fault> {
        const MOST_AT_ONCE: usize = 100_000;
        for _ in 0..MOST_AT_ONCE {
            let until = if self.listener.has_heard {
                Instant::now()
            } else {
                until
            };
            let next = tokio::time::timeout_at(until.into(), self.wire.receive_unasked());
            let Ok(message) = next.await else { break };
            if !self.listener.takes(message?) {
                return Err(Fault::Cut);
            }
        }
        Ok(mem::take(&mut self.listener.has_heard))
    }
}

fn uuid(parts: &mut Parts<'_>) -> Option<u128> {
    Some(u128::from_be_bytes(parts.bytes()?.try_into().ok()?))
}

fn state<'a>(entry: &'a Entry, controls: Parts<'_>) -> Option<Notice<'a>> {
    let mut value = control(controls, SYNC_STATE)??;
    match (value.number()?, uuid(&mut value)?) {
        (0, id) => Some(Notice::Present(id)),
        (1 | 2, id) => Some(Notice::Changed(id, entry)),
        (3, id) => Some(Notice::Deleted(id)),
        _ => None,
    }
}

fn cookie_and_flag<'a>(parts: &mut Parts<'a>) -> (Option<&'a [u8]>, bool) {
    let cookie = parts.take(|it| it.tag() == Tag::OctetString).map(|it| it.1);
    let flag = parts.take(|it| it.tag() == Tag::Boolean);
    (cookie, flag.is_some_and(|it| it.1 != [0]))
}

fn read_info(mut message: Parts<'_>, visit: &mut impl FnMut(Notice<'_>)) -> Option<()> {
    const ID_SET: u32 = 3;
    let mut value = Parts(std::iter::from_fn(|| message.bytes()).last()?);
    let Some((_, set)) = value.take(|it| it.tag().0 == ID_SET) else {
        return Some(());
    };
    let mut set = Parts(set);
    let (cookie, are_deleted) = cookie_and_flag(&mut set);
    if let Some(cookie) = cookie {
        visit(Notice::Cookie(cookie));
    }
    let mut ids = set.parts()?;
    while !ids.is_empty() {
        let id = uuid(&mut ids)?;
        visit(if are_deleted {
            Notice::Deleted(id)
        } else {
            Notice::Present(id)
        });
    }
    Some(())
}
