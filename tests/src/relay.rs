//! Relays that stand before a real server, so that trouble starts at a known byte of its reply.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::thread;
use std::time::Duration;

use crate::loopback::Server;

/// Passes on `bytes` of the reply, holds the rest back while `action` runs, and carries on.
pub fn acting_after(
    server: SocketAddr,
    bytes: u64,
    mut action: impl FnMut() + Send + 'static,
) -> Server {
    relay(server, bytes, move |server, client| {
        action();
        io::copy(server, client).map(drop)
    })
}

/// Passes on `bytes` of the reply, and hangs up.
pub fn cutting_after(server: SocketAddr, bytes: u64) -> Server {
    relay(server, bytes, |_, _| Ok(()))
}

/// For a client that waits for each reply: passes on so many requests, and hangs up at the next.
pub fn cutting_after_requests(server: SocketAddr, requests: usize) -> Server {
    Server::start(move |mut client| {
        let mut server = TcpStream::connect(server).unwrap();
        let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from, &mut to));
        let mut buffer = [0; 1 << 16];
        for _ in 0..requests {
            let length = client.read(&mut buffer).unwrap_or(0);
            let _ = server.write_all(&buffer[..length]);
        }
        let _ = client.read(&mut buffer);
        let _ = (
            client.shutdown(Shutdown::Both),
            server.shutdown(Shutdown::Both),
        );
    })
}

/// Passes on the reply at about 3 KB a second, with no long pause.
pub fn dripping(server: SocketAddr) -> Server {
    relay(server, 0, |server, client| {
        while io::copy(&mut server.take(64), client)? > 0 {
            thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    })
}

fn relay(
    server: SocketAddr,
    untouched_bytes: u64,
    mut pass_rest: impl FnMut(&mut TcpStream, &mut TcpStream) -> io::Result<()> + Send + 'static,
) -> Server {
    Server::start(move |mut client| {
        let mut server = TcpStream::connect(server).unwrap();
        let (from, to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        thread::spawn(move || pass_requests(from, to));
        let passed = io::copy(&mut (&server).take(untouched_bytes), &mut client);
        if passed.is_ok_and(|passed| passed == untouched_bytes) {
            // Either side may hang up, which is what the tests are about.
            let _ = pass_rest(&mut server, &mut client);
        }
        let _ = client.shutdown(Shutdown::Both);
    })
}

fn pass_requests(mut client: TcpStream, mut server: TcpStream) {
    let mut buffer = [0; 4096];
    while let Ok(length @ 1..) = client.read(&mut buffer) {
        if server.write_all(&buffer[..length]).is_err() {
            break;
        }
    }
    let _ = server.shutdown(Shutdown::Both);
}
