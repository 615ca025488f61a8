//! The real world of a unit: Linux, a camera, a modem and a battery.

pub mod battery;
mod board;
mod camera;
mod doctor;
mod modem;
mod parts;
mod program;
mod sim;
mod switch;
mod test_shot;
mod world;

pub use parts::Machine;
