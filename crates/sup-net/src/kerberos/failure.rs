//! Why Kerberos gave no ticket, or a server took none, and what to do about it.

use std::time::Duration;

use humantime::format_duration;
use sup_io::kerberos::Error;
use sup_io::text::Printable;

/// libkrb5's codes are this plus a number, which up to 127 is that of RFC 4120.
const FIRST_CODE: i32 = -1_765_328_384;

const KDC_REMEDY: &str = "Check that port 88 of the KDC can be reached, and that DNS, krb5.conf or \
    [source] kerberos_servers names it";

#[derive(Debug, thiserror::Error)]
pub enum KerberosFault {
    #[error(
        "Kerberos cannot read its settings: {0}. Check /etc/krb5.conf, and that each file and \
         folder that it includes exists"
    )]
    Settings(Error),
    #[error("the keytab {0} cannot be read: {1}. Check it with `klist -k`")]
    Keytab(String, Error),
    #[error(
        "wrong principal: the keytab {keytab} has no key for {}. It holds {}. Correct [source] \
         kerberos_principal, kerberos_realm or keytab_file",
        Printable(.wanted), Printable(.held)
    )]
    NotInKeytab {
        keytab: String,
        wanted: String,
        held: String,
    },
    #[error(
        "wrong principal: the KDC does not know {}. Set [source] kerberos_principal to one that \
         may log in, which in Active Directory is NAME$, or join this host again",
        Printable(.0)
    )]
    UnknownClient(String),
    #[error(
        "wrong principal: the KDC does not know the service {}. Write the server's own full name \
         in [source] uri, not an address or an alias, or give the server that principal",
        Printable(.0)
    )]
    UnknownService(String),
    #[error(
        "old key: the KDC does not take the key of {} in the keytab {keytab}, whose version (kvno) \
         is {version}: {cause}. Put the current keytab there, or join this host again. \
         Making a new key ends every other copy of the old one",
        Printable(.client)
    )]
    OldKey {
        client: String,
        keytab: String,
        version: u32,
        cause: Error,
    },
    #[error(
        "the account of {} is disabled, locked or expired: {}. Have the domain's administrator \
         restore it",
        Printable(.0), .1
    )]
    Disabled(String, Error),
    #[error("clock skew: this host's clock and the KDC's are too far apart: {0}. Set both by NTP")]
    Skew(Error),
    #[error(
        "the credential cache {0} is missing, empty or unreadable: {1}. Fill it with kinit, or set \
         [source] keytab_file instead. SUP's services have a /tmp of their own"
    )]
    NoTicket(String, Error),
    #[error(
        "the ticket in the credential cache {0} has expired. Get a new one with kinit, or set \
         [source] keytab_file instead. If it is new, check the clock"
    )]
    Expired(String),
    #[error("cannot reach a KDC: {0}. {KDC_REMEDY}")]
    Unreachable(Error),
    #[error("no KDC answered within {}. {KDC_REMEDY}", format_duration(*.0))]
    Silent(Duration),
    #[error("Kerberos failed for {}: {}. Run with KRB5_TRACE=/dev/stderr to see each step", Printable(.0), .1)]
    Other(String, Error),
    #[error("the server did not prove that it is {}: {}. Check its keytab and its log", Printable(.0), .1)]
    Unproven(String, Error),
    #[error(
        "the server refused the Kerberos bind of {} to {}: {answer}. {}",
        Printable(.client), Printable(.service), remedy(*.code, .answer)
    )]
    Refused {
        client: String,
        service: String,
        code: u32,
        answer: String,
    },
}

/// What one of the library's codes comes to.
pub(super) enum Cause {
    UnknownClient,
    UnknownService,
    WrongKey,
    Disabled,
    Skew,
    Expired,
    NoTicket,
    Unreachable,
    Other,
}

impl Cause {
    pub fn of(error: &Error) -> Self {
        match error.code.wrapping_sub(FIRST_CODE) {
            6 | 68 => Self::UnknownClient,
            7 => Self::UnknownService,
            14 | 24 | 31 | 181 | 210 | 230 => Self::WrongKey,
            1 | 18 | 20 | 23 => Self::Disabled,
            11 | 33 | 37 | 148 => Self::Skew,
            32 => Self::Expired,
            141 | 195 => Self::NoTicket,
            29 | 154 | 156 | 220 => Self::Unreachable,
            _ => Self::Other,
        }
    }
}

impl KerberosFault {
    /// Whether it would be the same with any server. An old key could also lock the account.
    pub fn is_final(&self) -> bool {
        !matches!(
            self,
            Self::UnknownService(_) | Self::Other(..) | Self::Unproven(..) | Self::Refused { .. }
        )
    }
}

/// Only a server's words tell the causes apart, and most servers keep those for their log.
fn remedy(code: u32, answer: &str) -> &'static str {
    let answer = answer.to_lowercase();
    let has = |words: &[&str]| words.iter().any(|it| answer.contains(it));
    match code {
        _ if has(&["80090346", "channel binding"]) => {
            "The channel binding does not fit. No proxy may end TLS before the server"
        }
        _ if has(&["skew", "80090324"]) => "That is clock skew. Set the server's clock by NTP",
        _ if has(&["no mechanism available"]) || code == 7 => {
            "The server lacks GSSAPI. Install its SASL module, and give it a keytab"
        }
        8 | 13 => {
            "An older Samba, such as 4.17, takes such a bind over TLS only with `ldap server require strong \
             auth = allow_sasl_over_tls`, which is weaker. Upgrade it, or bind with a password"
        }
        49 | 80 => {
            "The server's log has the cause: an old key or a wrong principal in the server's keytab, \
             clock skew on the server, or a channel binding other than tls-endpoint"
        }
        _ => "Check the server's log, and that it maps the principal to an entry which may log in",
    }
}
