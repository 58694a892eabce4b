//! What only `make test-platforms` runs.

mod container;
mod packages;
mod stateless;
