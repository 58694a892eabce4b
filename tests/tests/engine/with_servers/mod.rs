//! Runs beside real daemons.

mod nscd;
