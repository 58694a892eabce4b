//! Proving who SUP is with Kerberos, from a keytab or a credential cache.

mod failure;
mod keytab;
mod settings;
mod tickets;

pub use failure::KerberosFault;
pub use settings::{Kerberos, KerberosKeys};
pub use tickets::Opening;
