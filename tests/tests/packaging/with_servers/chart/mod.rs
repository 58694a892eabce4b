//! What is in deploy/. The chart is installed on a real API server. With no kubelet at hand,
//! `pod` runs the pods in namespaces.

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
