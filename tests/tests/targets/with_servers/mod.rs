//! Each target against the real system that it writes to.

mod admission;
mod ldap;
mod libnss_cache;
mod slurm;
