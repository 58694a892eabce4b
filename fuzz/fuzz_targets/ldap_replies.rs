//! The first byte chooses the schema. The rest is all that an LDAP server sends during a sync.

#![no_main]

use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixListener;
use std::thread;

use libfuzzer_sys::fuzz_target;
use sup_builder::fuzzing::{self, Config};
use sup_policy::ledger::Book;
use tempfile::TempDir;

const SCHEMAS: [&str; 6] = ["rfc2307", "ad", "authentik", "glauth", "freeipa", "google"];

struct Server {
    listener: UnixListener,
    configs: [Config; 6],
    _folder: TempDir,
}

impl Server {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("socket");
        let uri = format!("ldapi://{}", path.to_str().unwrap().replace('/', "%2F"));
        let keys = "base = 'dc=x'\nmax_records = 1000";
        let source = format!("[source]\ntype = 'ldap'\nuri = '{uri}'\n{keys}");
        Self {
            listener: UnixListener::bind(path).unwrap(),
            configs: SCHEMAS.map(|it| sup_fuzz::config(&format!("{source}\nschema = '{it}'"))),
            _folder: folder,
        }
    }
}

thread_local! {
    static SERVER: Server = Server::new();
}

fuzz_target!(|input: &[u8]| {
    let Some((&choice, replies)) = input.split_first() else {
        return;
    };
    SERVER.with(|server| {
        let listener = &server.listener;
        let config = &server.configs[usize::from(choice) % SCHEMAS.len()];
        let fetched = thread::scope(|scope| {
            // The builder may hang up at any point.
            scope.spawn(|| play(listener, replies).ok());
            fuzzing::fetch(config)
        });
        sup_fuzz::sync(config, fetched, &mut Book::default());
    });
});

fn play(listener: &UnixListener, replies: &[u8]) -> io::Result<u64> {
    let (mut client, _) = listener.accept()?;
    client.write_all(replies)?;
    client.shutdown(Shutdown::Write)?;
    io::copy(&mut client, &mut io::sink())
}
