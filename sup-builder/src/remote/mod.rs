//! Clients for other hosts' services, shared by sources and targets.

pub mod http;
pub mod ldap;
pub mod s3;
pub mod time_limits;
pub mod tls;
