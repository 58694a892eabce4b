//! The sources that read a directory, an API or a bucket.

mod accounts_file;
mod google;
mod ldap_faults;
mod s3_credentials;
mod torn_reads;
mod waldur;
mod waldur_events;

#[cfg(feature = "platforms")]
mod on_platforms;
#[cfg(feature = "servers")]
mod with_servers;
