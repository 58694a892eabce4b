//! Who may hold a connection. Those that have shown no token are counted apart, and make way for
//! newer ones, so that they cannot keep the provider out.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::pin::pin;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use super::problem::Problem;

const MOST_AUTHENTICATED: usize = 128;
const MOST_UNAUTHENTICATED: usize = 256;
/// For the handshake and the head of the first request together.
const TIME_TO_SHOW_A_TOKEN: Duration = Duration::from_secs(10);

pub struct Connections {
    permits: Arc<Semaphore>,
    /// The oldest first.
    unauthenticated: Vec<Unauthenticated>,
}

struct Unauthenticated {
    network: IpAddr,
    slot: Weak<Slot>,
    task: AbortHandle,
}

/// It lasts as long as its connection.
pub struct Slot {
    permits: Arc<Semaphore>,
    permit: OnceLock<OwnedSemaphorePermit>,
}

impl Slot {
    /// For a connection that has shown a token.
    pub fn authenticate(&self) -> Result<(), Problem> {
        if !self.is_authenticated() {
            let permit = self.permits.clone().try_acquire_owned();
            _ = (self.permit)
                .set(permit.map_err(|_| Problem::TooManyConnections(MOST_AUTHENTICATED))?);
        }
        Ok(())
    }

    fn is_authenticated(&self) -> bool {
        self.permit.get().is_some()
    }
}

impl Connections {
    pub fn new() -> Self {
        Self {
            permits: Arc::new(Semaphore::new(MOST_AUTHENTICATED)),
            unauthenticated: Vec::new(),
        }
    }

    pub fn spawn<F>(&mut self, peer: IpAddr, serve: impl FnOnce(Arc<Slot>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.make_room();
        let slot = Arc::new(Slot {
            permits: self.permits.clone(),
            permit: OnceLock::new(),
        });
        let (watched, serve) = (Arc::downgrade(&slot), serve(slot.clone()));
        let task = tokio::spawn(async move {
            let mut serve = pin!(serve);
            if timeout(TIME_TO_SHOW_A_TOKEN, &mut serve).await.is_err() && slot.is_authenticated() {
                serve.await;
            }
        });
        self.unauthenticated.push(Unauthenticated {
            network: network_of(peer),
            slot: watched,
            task: task.abort_handle(),
        });
    }

    /// Closes the oldest of the network that holds the most, so a flood only displaces itself.
    fn make_room(&mut self) {
        let is_waiting =
            |it: &Unauthenticated| it.slot.upgrade().is_some_and(|it| !it.is_authenticated());
        self.unauthenticated.retain(is_waiting);
        if self.unauthenticated.len() < MOST_UNAUTHENTICATED {
            return;
        }
        let mut held = HashMap::<IpAddr, usize>::new();
        for connection in &self.unauthenticated {
            *held.entry(connection.network).or_default() += 1;
        }
        let most = held.values().max();
        let oldest = (self.unauthenticated.iter()).position(|it| held.get(&it.network) == most);
        if let Some(place) = oldest {
            self.unauthenticated.remove(place).task.abort();
        }
    }
}

/// One IPv6 host commonly has a whole /64.
fn network_of(peer: IpAddr) -> IpAddr {
    match peer.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[test]
    fn a_crowd_from_one_network_displaces_nobody_from_another() {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().build().unwrap();
        let _inside = runtime.enter();
        let (mut connections, provider) = (Connections::new(), IpAddr::from([192, 0, 2, 1]));
        connections.spawn(provider, |_| pending());
        for host in 0..1000 {
            let peer = IpAddr::from([0x2001, 0xdb8, 0, 0, 0, 0, 0, host]);
            connections.spawn(peer, |_| pending());
        }
        assert_eq!(connections.unauthenticated.len(), MOST_UNAUTHENTICATED);
        assert_eq!(connections.unauthenticated[0].network, provider);
    }
}
