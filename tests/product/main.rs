//! Tests of the `redteam` binary, as a user runs it. They are one program, so that it is linked once.

mod bad_input;
mod browser;
mod claims;
mod findings;
mod providers;
mod real_models;
mod resume;
mod run;
mod seals;
mod sensitive;
mod site;
mod support;
