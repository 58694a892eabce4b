//! `[target.kubernetes]`, against a real kube-apiserver. Each server takes seconds to start, so a
//! test tells a whole story.

pub mod bridge;
mod connection;
mod elsewhere;
mod groups;
mod kyverno;
mod rules;
mod scale;
mod upkeep;
