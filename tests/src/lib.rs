//! The harness of the end-to-end tests and the benchmark: it runs what ships in a scratch folder,
//! through the system's own glibc.

pub mod artifacts;
pub mod caches;
mod certificates;
pub mod debian;
pub mod dist;
mod folder;
mod gate;
pub mod host;
pub mod http;
pub mod kubernetes;
pub mod ldap;
pub mod loopback;
pub mod minio;
mod namespace;
mod nginx;
mod nsscache;
mod probe;
mod process;
pub mod rabbitmq;
pub mod relay;
pub mod released_state;
mod run;
mod running;
pub mod scim;
mod site;
mod snapshot;
pub mod soak;
pub mod waldur;
pub mod waldur_events;

pub use certificates::Certificate;
pub use folder::FileState;
pub use gate::Gate;
pub use namespace::{FIRST_ORDER, PrivateEtc};
pub use nginx::{Exchange, Nginx};
pub use probe::Probe;
pub use run::{Outcome, Run};
pub use running::Running;
pub use site::{ODD_GROUP_NAMES, Site, ssh_key};
pub use snapshot::Publisher;
