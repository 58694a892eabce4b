//! Runs beside real daemons and servers.

mod nscd;
mod several_sources;
