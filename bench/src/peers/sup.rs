//! SUP's module, exactly as it ships.

use sup_tests::{FIRST_ORDER, artifacts, caches};

use super::Peer;

pub const PEER: Peer = Peer {
    service: "sup",
    line: "files sup",
    install: |host, population| {
        host.add_module(artifacts::module());
        let cache = caches::encode(&population.passwd_lines(), &population.group_lines());
        host.write("var/lib/sup/cache.db", cache);
        "SUP".into()
    },
    answers: true,
};

/// `[node] order = "first"`.
pub const FIRST: Peer = Peer {
    line: FIRST_ORDER,
    install: |host, population| {
        host.add_module(&artifacts::module_as_first());
        (PEER.install)(host, population) + ", first"
    },
    ..PEER
};
