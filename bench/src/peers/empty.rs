//! A module that does nothing, and so shows what glibc itself costs.

use sup_tests::artifacts;

use super::Peer;

pub const PEER: Peer = Peer {
    service: "empty",
    line: "files empty",
    install: |host, _| {
        let flags = ["-shared", "-fPIC"];
        let module = artifacts::compile_c("bench/c/empty.c", "libnss_empty.so.2", &flags);
        host.add_module(&module);
        "empty module".into()
    },
    answers: false,
};

pub const FIRST: Peer = Peer {
    line: "empty files",
    install: |host, population| (PEER.install)(host, population) + ", first",
    ..PEER
};
