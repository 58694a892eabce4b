//! Runs from an nsscache.conf, and the command under the name `nsscache`.

mod command;
mod http;
mod scim;
mod scim_groups;
