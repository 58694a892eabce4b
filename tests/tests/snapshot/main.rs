//! A publisher and its nodes, through a folder.

mod defaults;
mod distrust;
mod guard;
mod people;
mod polling;
mod publishing;
