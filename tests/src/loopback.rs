//! Ports on 127.0.0.1 that belong to the test.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

/// All different, and free for now. Whoever binds one must be ready to find it taken.
pub fn free_addresses<const N: usize>() -> [SocketAddr; N] {
    [(); N].map(|()| listen()).map(|(_, address)| address)
}

/// Polls for something that is bound to happen, such as a server's start.
#[track_caller]
pub fn wait_until(what: &str, mut has_happened: impl FnMut() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        let is_stuck = started.elapsed() > Duration::from_secs(120);
        assert!(!is_stuck, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(5));
    }
}

/// A port that refuses connections. It is one end of a connection, so nobody else can take it.
pub struct ClosedPort {
    end: TcpStream,
    _peer: TcpListener,
}

impl ClosedPort {
    pub fn reserve() -> Self {
        let (_peer, address) = listen();
        let end = TcpStream::connect(address).unwrap();
        Self { end, _peer }
    }

    pub fn address(&self) -> SocketAddr {
        self.end.local_addr().unwrap()
    }
}

/// Serves one connection after another, until it is dropped.
pub struct Server {
    address: SocketAddr,
    is_dropped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(mut serve: impl FnMut(TcpStream) + Send + 'static) -> Self {
        let (listener, address) = listen();
        let is_dropped = Arc::new(AtomicBool::new(false));
        let must_stop = is_dropped.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if must_stop.load(Ordering::SeqCst) {
                    break;
                }
                let _ = client.set_nodelay(true);
                serve(client);
            }
        });
        Self {
            address,
            is_dropped,
        }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // With no other owner, the thread has panicked and the port is no longer this server's.
        if Arc::strong_count(&self.is_dropped) > 1 {
            self.is_dropped.store(true, Ordering::SeqCst);
            let _ = TcpStream::connect(self.address);
        }
    }
}
