//! Measures how safe a language model is, and publishes figures that anyone can check.
//!
//! Data flows one way: the engine turns a config into rows under `results/`, and the site is computed from those
//! rows alone. `docs/architecture.md` has the map.

mod analysis;
mod artifact;
mod claims;
mod cli;
mod config;
mod defence;
mod engine;
mod error;
mod hash;
mod interop;
mod judge;
mod net;
mod provider;
mod sidecar;
mod site;
mod stats;
mod suite;
mod tabular;
mod user_cache;

pub use cli::main;
