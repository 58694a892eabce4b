//! The same questions to glibc's own `files` module and to SUP, on the same data. `files` is the
//! oracle: outside `differences`, the answers must be equal.

mod commands;
mod differences;
mod further_maps;
mod library;
mod live;
mod pair;
