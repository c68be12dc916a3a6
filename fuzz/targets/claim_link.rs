#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| redteam::fuzzing::claim_link(text));
