//! The unit's logic without a camera or a detector. The real program is tested from tests/ at the root.

mod bounds;
mod card;
mod enrolments;
mod exchange;
mod fuzz;
mod orchard;
mod replication;
mod season;
mod world;
mod years;

fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
