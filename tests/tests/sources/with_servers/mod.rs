//! The sources against real servers, and a stand-in against a real client.

mod host_rules;
pub mod kerberos;
mod ldap;
mod ldap_389;
mod ldap_ad;
mod ldap_changes;
mod ldap_directories;
mod ldap_histories;
mod logins;
mod s3;
mod waldur_client;
mod waldur_events;
mod waldur_slurm;
