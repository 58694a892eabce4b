//! What is peculiar to one directory, beyond the names of its attributes.

pub mod ad;
pub mod authentik;
pub mod freeipa;
pub mod glauth;
pub mod google;
