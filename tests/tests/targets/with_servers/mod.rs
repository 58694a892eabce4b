//! Each target against the real system that it writes to.

pub mod admission;
mod command;
mod ldap;
mod libnss_cache;
mod slurm;
