//! Why a server gave no whole answer, and what to do about it.

use std::time::Duration;
use std::{fmt, io};

use humantime::format_duration;
use sup_io::failure::{Class, Classified};
use sup_io::quota::Excess;
use sup_io::size::ByteSize;
use sup_io::text::Printable;

use super::filter::FilterError;
use super::outcome::Outcome;
use crate::kerberos::KerberosFault;
use crate::tls;

/// Each server that was tried, with its fault.
#[derive(Debug)]
pub struct LdapError(pub Vec<(String, Fault)>);

impl fmt::Display for LdapError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.0.iter().map(|(uri, fault)| format!("{uri}: {fault}"));
        f.write_str(&lines.collect::<Vec<_>>().join("\n  "))
    }
}

impl std::error::Error for LdapError {}

#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("cannot connect: {0}. Check [source] uri, and that the server is up")]
    Unreachable(String),
    #[error("DNS gave no answer: {0}. Check /etc/resolv.conf and the name servers")]
    NoDns(io::Error),
    #[error("DNS names no server in the SRV records of {0}. Check the domain in [source] uri")]
    NoServers(String),
    #[error(
        "DNS names this server, which is outside {0}, so SUP does not trust it. If it is yours, \
         add its domain to [source] server_domains"
    )]
    Outside(String),
    #[error("{0}")]
    Kerberos(Box<KerberosFault>),
    #[error("{0}")]
    Tls(String),
    #[error(
        "the server refused StartTLS: {0}. Give it a certificate, or use ldaps://. \
         SUP never falls back to plain text"
    )]
    NoStartTls(String),
    #[error(
        "the server hung up during the TLS handshake. {}, and that the scheme in [source] uri \
         fits the port",
        tls::REQUIREMENTS
    )]
    HandshakeCut,
    #[error("TLS needs a host name or an IP address in [source] uri")]
    NoTlsName,
    #[error(
        "timed out after {} without an answer. Check the server, or raise [source] timeout",
        format_duration(*.0)
    )]
    Silent(Duration),
    #[error(
        "timed out after {} while connecting. Check that the server is up, \
         and that the scheme in [source] uri fits the port",
        format_duration(*.0)
    )]
    SilentAtFirst(Duration),
    #[error(
        "the connection was lost before the answer was complete. Check the server's log, \
         that the scheme in [source] uri fits the port, and whether it demands a client certificate"
    )]
    Cut,
    #[error(
        "invalid credentials: the server refused the password for {dn}. Check bind_dn and {secret}"
    )]
    WrongPassword { dn: String, secret: String },
    #[error("{} failed: {}. {}", Printable(.what), describe(*.code, .text), remedy(*.code))]
    Refused {
        what: String,
        code: u32,
        text: String,
    },
    #[error("the server sent {} twice, so its pages cannot be trusted to be complete", Printable(.0))]
    Repeated(String),
    #[error("the server's pages do not come to a proper end. Try another [source] page_size")]
    BrokenPaging,
    #[error("the ranges of a long attribute of {} do not add up", Printable(.0))]
    BrokenRange(String),
    #[error("its reply is not valid LDAP. Check the port and the scheme in [source] uri")]
    Garbled,
    #[error("a filter cannot be read: {0}")]
    BadFilter(#[from] FilterError),
    #[error(
        "it names no default suffix for \"auto\" to stand for. Set [source] base to a DN. \
         The suffixes that it shows are {0:?}"
    )]
    NoDefaultSuffix(Vec<String>),
    #[error(
        "it sent an entry too large for [source] max_reply_size, which is {0}. Raise that, or leave the entry out with a filter"
    )]
    TooLarge(ByteSize),
    #[error("it has {0}")]
    Excess(#[from] Excess),
    #[error(
        "it lacks changes that SUP has read from {0}, and would undo them. Check its replication, \
         or accept it as it is with `sync --force`"
    )]
    Behind(String),
    /// The entries came whole, and every server would give the same.
    #[error("{0}")]
    Unusable(String),
}

impl From<KerberosFault> for Fault {
    fn from(fault: KerberosFault) -> Self {
        Self::Kerberos(Box::new(fault))
    }
}

impl Fault {
    /// Whether asking again is useless. With a wrong password it would also lock the account.
    pub fn is_final(&self) -> bool {
        match self {
            Self::WrongPassword { .. } | Self::Unusable(_) | Self::BadFilter(_) => true,
            Self::Kerberos(fault) => fault.is_final(),
            _ => false,
        }
    }

    pub fn of_socket(error: io::Error) -> Self {
        tls::explain(&error).map_or(Self::Cut, Self::Tls)
    }

    pub fn of_handshake(error: io::Error) -> Self {
        tls::explain(&error).map_or(Self::HandshakeCut, Self::Tls)
    }

    pub fn refused(what: String, Outcome { code, text, .. }: Outcome) -> Self {
        Self::Refused { what, code, text }
    }
}

pub fn describe(code: u32, text: &str) -> String {
    let meaning = match code {
        2 => "protocol error",
        3 => "the server's time limit was exceeded",
        4 => "the server's size limit was exceeded",
        7 => "the server lacks this kind of bind",
        8 | 13 => "the server requires encryption",
        10 => "the server refers to another",
        11 => "an administrative limit was exceeded",
        17 => "no such attribute in the schema",
        19 => "a constraint was violated",
        21 => "a value does not fit the schema",
        32 => "no such object",
        34 => "invalid DN",
        48 | 50 => "access denied",
        49 => "invalid credentials",
        51 | 52 => "the server is busy or unavailable",
        53 => "the server is unwilling",
        65 => "the entry's object classes do not allow it",
        66 => "the entry has others below it",
        68 => "the entry exists already",
        _ => "error",
    };
    match text.trim_end_matches(['\0', '\n', '.']) {
        "" => format!("{meaning} (LDAP result {code})"),
        text => format!("{meaning} (LDAP result {code}: {})", Printable(text)),
    }
}

fn remedy(code: u32) -> &'static str {
    match code {
        3 => {
            "A partial answer is never published. Raise the limit for SUP's bind DN. In OpenLDAP: \
             limits dn.exact=\"…\" time=unlimited. In 389 DS, set nsTimeLimit to -1 on its entry"
        }
        4 => {
            "A partial answer is never published. Raise the limit for SUP's bind DN. In OpenLDAP: \
             limits dn.exact=\"…\" size.prtotal=unlimited time=unlimited. In 389 DS, set \
             nsSizeLimit and nsPagedSizeLimit to -1 on its entry"
        }
        8 | 13 => "Use ldaps://, or set [source] start_tls = true",
        10 => "Point [source] uri at the server that holds this base",
        11 => {
            "A partial answer is never published. In 389 DS or FreeIPA, use a [source] bind_dn, and \
             set nsLookThroughLimit and nsPagedLookThroughLimit to -1 on its entry. In OpenLDAP, \
             lower [source] page_size (0 turns paging off), or raise size.pr and size.unchecked \
             in the bind DN's limits"
        }
        32 | 34 => {
            "Check the DN, and that [source] bind_dn or kerberos is set, for one who may read it"
        }
        1 | 48 | 50 | 53 => {
            "Check that [source] bind_dn or kerberos is set, for one who may read the directory"
        }
        _ => "Check the server's settings and its log",
    }
}

impl Classified for LdapError {
    fn class(&self) -> Class {
        Class::Retry
    }
}
