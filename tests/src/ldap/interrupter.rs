//! A relay that lets a test change the directory between the search for users and that for groups.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::thread;

use crate::loopback::Server;

/// Holds back each search for all groups while `change` runs.
pub fn before_each_group_search(
    server: SocketAddr,
    mut change: impl FnMut() + Send + 'static,
) -> Server {
    const ASKED_OF_GROUPS: &[u8] = b"memberUid";
    const WHOLE_SUBTREE: &[u8] = b"\x0a\x01\x02\x0a\x01\x00";
    Server::start(move |mut client| {
        let mut server = TcpStream::connect(server).unwrap();
        let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from, &mut to));
        let mut buffer = [0; 1 << 16];
        while let Ok(length @ 1..) = client.read(&mut buffer) {
            let request = &buffer[..length];
            let has = |bytes: &[u8]| request.windows(bytes.len()).any(|it| it == bytes);
            if has(ASKED_OF_GROUPS) && has(WHOLE_SUBTREE) {
                change();
            }
            let _ = server.write_all(request);
        }
        let _ = server.shutdown(Shutdown::Both);
    })
}
