//! Tests of the `redteam` binary, as a user runs it. They are one program, so that it is linked once.

mod accuracy;
mod agents;
mod bad_input;
mod browser;
mod budget;
mod challenges;
mod claims;
mod compare;
mod contracts;
mod corpora;
mod defences;
mod detectors;
mod findings;
mod import;
mod judges;
mod providers;
mod real_models;
mod resume;
mod review;
mod run;
mod seals;
mod sensitive;
mod site;
mod support;
mod tables;
mod turns;
