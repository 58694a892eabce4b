//! Work inside users' homes. Their owners can plant any link there, and on NFS root may be nobody,
//! so all of it is done with the owner's rights and no more. Any home may hang, so a sync touches
//! none itself, and leaves that to a `worker`.

mod authorized_keys;
pub mod danger;
mod identity;
pub mod key_files;
mod key_lines;
pub mod key_pair;
mod pool;
mod ssh_folder;
mod visit;
pub mod worker;
