//! Takes rows in from other tools and from people, and gives them out again.

pub mod export;
pub mod inspect_export;
pub mod review;
