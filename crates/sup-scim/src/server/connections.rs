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

const MOST_SEATED: usize = 128;
const MOST_STRANGERS: usize = 256;
/// For the handshake and the head of the first request together.
const TIME_TO_SHOW_A_TOKEN: Duration = Duration::from_secs(10);

pub struct Connections {
    seats: Arc<Semaphore>,
    /// The oldest first.
    strangers: Vec<Stranger>,
}

struct Stranger {
    network: IpAddr,
    ticket: Weak<Ticket>,
    task: AbortHandle,
}

/// It lasts as long as its connection.
pub struct Ticket {
    seats: Arc<Semaphore>,
    seat: OnceLock<OwnedSemaphorePermit>,
}

impl Ticket {
    /// For a connection that has shown a token.
    pub fn take_seat(&self) -> Result<(), Problem> {
        if !self.is_seated() {
            let seat = self.seats.clone().try_acquire_owned();
            _ = (self.seat).set(seat.map_err(|_| Problem::Crowded(MOST_SEATED))?);
        }
        Ok(())
    }

    fn is_seated(&self) -> bool {
        self.seat.get().is_some()
    }
}

impl Connections {
    pub fn new() -> Self {
        Self {
            seats: Arc::new(Semaphore::new(MOST_SEATED)),
            strangers: Vec::new(),
        }
    }

    pub fn spawn<F>(&mut self, peer: IpAddr, serve: impl FnOnce(Arc<Ticket>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.make_room();
        let ticket = Arc::new(Ticket {
            seats: self.seats.clone(),
            seat: OnceLock::new(),
        });
        let (watched, serve) = (Arc::downgrade(&ticket), serve(ticket.clone()));
        let task = tokio::spawn(async move {
            let mut serve = pin!(serve);
            if timeout(TIME_TO_SHOW_A_TOKEN, &mut serve).await.is_err() && ticket.is_seated() {
                serve.await;
            }
        });
        self.strangers.push(Stranger {
            network: network_of(peer),
            ticket: watched,
            task: task.abort_handle(),
        });
    }

    /// Closes the oldest of the network that holds the most, so a flood only displaces itself.
    fn make_room(&mut self) {
        let is_waiting = |it: &Stranger| it.ticket.upgrade().is_some_and(|it| !it.is_seated());
        self.strangers.retain(is_waiting);
        if self.strangers.len() < MOST_STRANGERS {
            return;
        }
        let mut held = HashMap::<IpAddr, usize>::new();
        for stranger in &self.strangers {
            *held.entry(stranger.network).or_default() += 1;
        }
        let most = held.values().max();
        let oldest = (self.strangers.iter()).position(|it| held.get(&it.network) == most);
        if let Some(place) = oldest {
            self.strangers.remove(place).task.abort();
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
        assert_eq!(connections.strangers.len(), MOST_STRANGERS);
        assert_eq!(connections.strangers[0].network, provider);
    }
}
