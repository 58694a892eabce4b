//! A Kerberos client, through MIT's libraries. They are loaded on first use.

#![expect(unsafe_code, reason = "calls libkrb5 and libgssapi_krb5")]

mod api;
mod gss;
mod krb5;

pub use api::{Error, check_library};
pub use gss::Handshake;
pub use krb5::{KeytabEntry, Krb5};
