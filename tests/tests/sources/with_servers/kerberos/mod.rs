//! The Kerberos bind and servers from DNS, each in a host with its own KDC and name server.

mod discovery;
mod mit;
pub mod samba;
pub mod slapd;

use sup_tests::Outcome;
use sup_tests::host::Host;
use sup_tests::loopback::wait_until;

/// Takes a folder, and further options of `openssl req`.
const MAKE_CERTIFICATE: &str = r#"
mkdir -p "$1"; cd "$1"; shift
openssl req -x509 -config /dev/null -nodes -days 2 -subj /CN=server -out cert.pem -keyout key.pem \
    -addext 'subjectAltName=DNS:*.example.org,DNS:*.other.org' "$@"
"#;
const USUAL_KEY: &str = "-newkey ec -pkeyopt ec_paramgen_curve:P-256";

fn make_certificate(host: &Host, folder: &str, options: &str) {
    host.sh(&format!("set -- {folder} {options}{MAKE_CERTIFICATE}"))
        .succeeds();
}

fn await_port(host: &Host, address: &str) {
    let listeners = || host.run("ss", &["-Hltn", "src", address]).succeeds().stdout;
    wait_until(address, || !listeners().is_empty());
}

#[track_caller]
fn sync_with(host: &Host, keys: &str) -> Outcome {
    host.configure(&format!("[source]\n{keys}\n")).sync()
}

/// The start of a command whose clock is off by a time such as `+1h`.
fn with_clock(offset: &str) -> String {
    format!("env LD_PRELOAD=$(ls /usr/lib/*/faketime/libfaketime.so.1) FAKETIME={offset}")
}

/// The proxy shows another certificate than the server's, and SUP trusts that.
pub fn fails_behind_a_proxy(host: &Host, server: &str) -> Outcome {
    make_certificate(host, "/run/proxy", USUAL_KEY);
    host.sh("cd /run/proxy; mkfifo back; exec >log 2>&1
        openssl s_server -quiet -naccept 1 -accept 127.0.0.1:1636 -cert cert.pem -key key.pem <back |
            openssl s_client -quiet -connect 127.0.0.1:636 >back &")
        .succeeds();
    await_port(host, "127.0.0.1:1636");
    let keys =
        format!("uri = 'ldaps://{server}.example.org:1636'\nca_file = '/run/proxy/cert.pem'");
    sync_with(host, &keys)
        .exits(1)
        .complains("refused the Kerberos bind")
}
