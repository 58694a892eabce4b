//! glibc's own module, with everyone in /etc/passwd and /etc/group.

use super::Peer;

pub const PEER: Peer = Peer {
    service: "files",
    line: "files",
    install: |host, population| {
        host.append_lines("etc/passwd", &population.passwd_lines());
        host.append_lines("etc/group", &population.group_lines());
        "`files`".into()
    },
    answers: true,
};
