//! What is in deploy/. The chart is installed on a real API server. With no container engine at
//! hand, the Containerfile and the pods are run by `image` and `pod`, in namespaces.

mod cluster;
mod hosts;
mod image;
mod install;
mod pod;
mod publisher;
mod release;
mod sidecar;
mod values;
mod watch;
