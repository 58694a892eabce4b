//! The Debian packages, the image and the chart, each installed and run.

mod chart;
mod packages;
pub mod stateless;
