//! The packages of `make dist` and `make rpm`.

mod contents;
mod deb;
mod rpm;

use sup_tests::host::Host;

/// Asks for amara and her key over and over, each time in new processes, as logins do.
struct Lookups<'a>(&'a Host);

impl<'a> Lookups<'a> {
    fn start(host: &'a Host) -> Self {
        let ask = "touch /run/asking
            while [ -e /run/asking ]; do
                id -Gn amara | grep -q admins && sup-builder keys amara | grep -q ^ssh- && echo found || echo failed
                sleep 0.01
            done >/run/answers 2>&1 </dev/null &
            until [ -s /run/answers ]; do sleep 0.01; done";
        host.sh(ask).succeeds();
        Self(host)
    }

    fn assert_none_failed(self) {
        self.0
            .sh("rm /run/asking; sort -u /run/answers")
            .prints("found\n");
    }
}
