//! Talks to the camera once, then exits. libgphoto2 can hang or leak, and a process can be killed.
//! Warnings go to standard output, a line each, and the last line of standard error says why it failed.

mod choose;
mod failure;
mod settings;
mod shoot;

use anyhow::Result;
use clap::Parser;
use failure::Explain;
use gphoto2::{Camera, Context};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

/// orchardcam's camera helper
#[derive(Parser)]
#[command(version)]
struct Args {
    /// Use the camera with this serial number, not the first
    #[arg(long)]
    serial: Option<String>,
    /// Give up after this many seconds
    #[arg(long, default_value_t = 120)]
    deadline: u64,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Take one photo
    Shoot {
        /// Where the JPEG goes
        jpeg: PathBuf,
        /// The folder for a RAW file that comes with it
        #[arg(long)]
        raw: PathBuf,
        /// A setting as `gphoto2 --list-config` names it
        #[arg(long, value_name = "NAME=VALUE")]
        set: Vec<String>,
    },
    /// Print the camera's model, serial number, focus and exposure modes and free space
    Info,
    /// Print each camera's USB port, without opening it
    Ports,
}

fn main() -> ExitCode {
    let args = Args::parse();
    // The daemon has a deadline too, but it may be gone, and a hung helper would hold the camera.
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(args.deadline));
        eprintln!("the camera did not answer within {} s", args.deadline);
        std::process::exit(1);
    });
    match run(args) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: Args) -> Result<()> {
    let context = failure::listening_context()?;
    match args.action {
        Action::Ports => print_ports(&context),
        Action::Info => {
            print_info(&choose::open(&context, args.serial.as_deref())?);
            Ok(())
        }
        Action::Shoot { jpeg, raw, set } => {
            let camera = choose::open(&context, args.serial.as_deref())?;
            // A photo with one wrong setting is better than none, so these are warnings.
            for setting in set {
                if let Err(error) = settings::apply(&camera, &setting) {
                    println!("the camera did not take {setting}: {error:#}");
                }
            }
            shoot::shoot(&context, &camera, &jpeg, &raw)
        }
    }
}

fn print_ports(context: &Context) -> Result<()> {
    for camera in context.list_cameras().explained("cannot look for cameras")? {
        println!("{}", camera.port);
    }
    Ok(())
}

/// Leaves out what the camera does not report.
fn print_info(camera: &Camera) {
    println!("model={}", camera.abilities().model());
    for name in ["serialnumber", "focusmode", "expprogram"] {
        if let Some(value) = settings::read(camera, name) {
            println!("{name}={value}");
        }
    }
    let cards = camera.storages().wait().unwrap_or_default();
    // Despite its name, the crate's figure is in bytes.
    if let Some(free_bytes) = cards.iter().filter_map(|card| card.free_kb()).max() {
        println!("free_bytes={free_bytes}");
    }
}
