//! SUP's module, exactly as it ships.

use sup_tests::{artifacts, caches};

use super::Peer;

pub const PEER: Peer = Peer {
    service: "sup",
    install: |host, population| {
        host.add_module(artifacts::module());
        let cache = caches::encode(&population.passwd_lines(), &population.group_lines());
        host.write("var/lib/sup/cache.db", cache);
        "SUP".into()
    },
    answers: true,
};
