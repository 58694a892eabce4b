//! Reads the groups over a second connection, while the first reads the users.
//!
//! That only saves time. Whatever goes wrong with it, the first connection reads the groups itself.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;

use futures_util::future::maybe_done;
use sup_net::ldap::{Connection, Fault, Meter};

use super::approach::Approach;
use super::lists::Lists;
use super::marker::Marker;

/// With fewer users, a bind takes longer than it saves.
const FEWEST_USERS: usize = 2000;

/// How far the two have come.
#[derive(Default)]
pub struct Pace {
    users: Cell<usize>,
    is_searching: Cell<bool>,
}

impl Pace {
    pub fn note_user(&self) {
        self.users.set(self.users.get() + 1);
    }

    /// Gives the outcome of `groups`, unless that was not needed or has not begun in time. A server
    /// that takes one connection at a time would leave it waiting for ever.
    pub async fn side_by_side<T>(
        &self,
        users: impl Future<Output = Result<(), Fault>>,
        groups: impl Future<Output = Option<T>>,
    ) -> Result<Option<T>, Fault> {
        let (mut users, mut groups) = (pin!(users), pin!(maybe_done(groups)));
        let both = poll_fn(|task| {
            let users = users.as_mut().poll(task);
            if users.is_pending() && self.users.get() >= FEWEST_USERS {
                let _ = groups.as_mut().poll(task);
            }
            users
        });
        both.await?;
        if self.is_searching.get() {
            groups.as_mut().await;
        }
        Ok(groups.take_output().flatten())
    }

    /// `search` counts only if `marker` stood before and after it, since behind one address there
    /// may be several replicas, and the first connection vouches only for its own.
    pub async fn on_second_connection<T>(
        &self,
        approach: &Approach<'_>,
        (lists, marker): (&Lists<'_>, &Marker),
        search: impl AsyncFnOnce(&mut Connection) -> Result<T, Fault>,
    ) -> Option<(T, Meter)> {
        let stands = async |connection: &mut Connection| {
            let own = Marker::read(connection, &lists.bases()).await.ok()??;
            (own.text == marker.text).then_some(())
        };
        let mut connection = approach.second_connection().await?;
        stands(&mut connection).await?;
        self.is_searching.set(true);
        connection.renew_quotas();
        let (found, meter) = (search(&mut connection).await.ok()?, connection.take_meter());
        stands(&mut connection).await?;
        connection.close().await;
        Some((found, meter))
    }
}
