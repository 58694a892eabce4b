//! SCIM against other people's servers and clients.

mod clients;
mod source;
