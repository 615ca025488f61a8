//! Talks to the camera once, then exits. libgphoto2 can hang or leak, and a process can be killed.

use anyhow::{Context as _, Result, bail, ensure};
use clap::Parser;
use gphoto2::{Camera, Context, camera::CameraEvent, file::CameraFilePath, widget::Widget};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// How long the other half of a RAW+JPEG pair may take to appear.
const JPEG_WAIT: Duration = Duration::from_secs(10);
const RAW_WAIT: Duration = Duration::from_millis(500);
const MAX_EVENTS: usize = 200;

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
    /// Print the camera's model, serial number, focus mode and free space
    Info,
    /// Print each camera's USB port, without opening it
    Ports,
}

fn main() -> std::process::ExitCode {
    let args = Args::parse();
    // The daemon has a deadline too, but it may be gone, and a hung helper would hold the camera.
    std::thread::spawn(move || {
        std::thread::sleep(Duration::from_secs(args.deadline));
        eprintln!("the camera did not answer within {} s", args.deadline);
        std::process::exit(1);
    });
    let outcome = run(args).inspect_err(|error| eprintln!("{error:#}"));
    u8::from(outcome.is_err()).into()
}

fn run(args: Args) -> Result<()> {
    let context = Context::new()?;
    match args.action {
        Action::Ports => context.list_cameras().wait()?.for_each(|camera| println!("{}", camera.port)),
        Action::Info => {
            let camera = open(&context, args.serial.as_deref())?;
            println!("model={}", camera.abilities().model());
            ["serialnumber", "focusmode"]
                .iter()
                .filter_map(|name| Some((name, read(&camera, name)?)))
                .for_each(|(name, value)| println!("{name}={value}"));
            camera
                .storages()
                .wait()
                .unwrap_or_default()
                .iter()
                .filter_map(|card| card.free_kb())
                .for_each(|free| println!("free_kb={free}"));
        }
        Action::Shoot { jpeg, raw, set } => {
            let camera = open(&context, args.serial.as_deref())?;
            // A photo with one wrong setting is better than none, so these are warnings.
            for setting in set {
                if let Err(error) = apply(&camera, &setting) {
                    println!("the camera did not take {setting}: {error:#}");
                }
            }
            shoot(&context, &camera, &jpeg, &raw)?;
        }
    }
    Ok(())
}

fn open(context: &Context, serial: Option<&str>) -> Result<Camera> {
    for found in context.list_cameras().wait()? {
        let camera = context.get_camera(&found).wait().with_context(|| format!("cannot open the {}", found.model))?;
        if serial.is_none() || read(&camera, "serialnumber").as_deref() == serial {
            return Ok(camera);
        }
    }
    bail!(
        "no camera{} is connected and awake",
        serial.map(|serial| format!(" with serial number {serial}")).unwrap_or_default()
    )
}

fn read(camera: &Camera, name: &str) -> Option<String> {
    match camera.config_key::<Widget>(name).wait().ok()? {
        Widget::Text(text) => Some(text.value()),
        Widget::Radio(radio) => Some(radio.choice()),
        _ => None,
    }
}

fn apply(camera: &Camera, setting: &str) -> Result<()> {
    let (name, value) = setting.split_once('=').context("it is not NAME=VALUE")?;
    let widget = camera.config_key::<Widget>(name).wait().context("it has no such setting")?;
    match &widget {
        Widget::Radio(radio) => {
            let choices: Vec<String> = radio.choices_iter().collect();
            let same =
                |choice: &&String| choice.trim_start_matches("f/").eq_ignore_ascii_case(value.trim_start_matches("f/"));
            radio.set_choice(
                choices.iter().find(same).with_context(|| format!("its choices are {}", choices.join(", ")))?,
            )?;
        }
        Widget::Text(text) => text.set_value(value)?,
        Widget::Toggle(toggle) => toggle.set_toggled(matches!(value, "1" | "true" | "on")),
        Widget::Range(range) => range.set_value(value.parse()?),
        _ => bail!("that kind of setting cannot be set"),
    }
    Ok(camera.set_config(&widget).wait()?)
}

fn shoot(context: &Context, camera: &Camera, jpeg: &Path, raw_folder: &Path) -> Result<()> {
    // Returns whether the file was the JPEG.
    let fetch = |file: &CameraFilePath| -> Result<bool> {
        let (folder, name) = (file.folder(), file.name());
        let bytes = camera
            .fs()
            .download(&folder, &name)
            .wait()
            .and_then(|file| file.get_data(context).wait())
            .with_context(|| format!("cannot download {name}"))?;
        let is_jpeg = bytes.starts_with(&[0xff, 0xd8]);
        let raw = raw_folder
            .join(jpeg.file_name().unwrap_or_default())
            .with_extension(Path::new(&*name).extension().unwrap_or("raw".as_ref()));
        save(&bytes, if is_jpeg { jpeg } else { &raw })?;
        if let Err(error) = camera.fs().delete_file(&folder, &name).wait() {
            println!("cannot delete {name} from the camera's card: {error}");
        }
        Ok(is_jpeg)
    };
    let mut has_jpeg = fetch(&camera.capture_image().wait().context("the camera did not fire")?)?;
    for _ in 0..MAX_EVENTS {
        match camera.wait_event(if has_jpeg { RAW_WAIT } else { JPEG_WAIT }).wait() {
            Ok(CameraEvent::NewFile(file)) => match fetch(&file) {
                Ok(is_jpeg) => has_jpeg |= is_jpeg,
                // Some cameras announce the file that has just been fetched and deleted.
                Err(_) if has_jpeg => {}
                Err(error) => return Err(error),
            },
            Ok(CameraEvent::Timeout) | Err(_) => break,
            Ok(_) => {}
        }
    }
    ensure!(has_jpeg, "the camera sent no JPEG: set its image quality to JPEG or RAW+JPEG");
    Ok(())
}

/// Once this returns, the file is whole and survives a power cut; only then may the card's copy go.
fn save(bytes: &[u8], path: &Path) -> Result<()> {
    let folder = std::path::absolute(path)?.with_file_name("");
    let mut file =
        tempfile::NamedTempFile::new_in(&folder).with_context(|| format!("cannot write to {}", folder.display()))?;
    file.write_all(bytes)
        .and_then(|()| file.as_file().sync_all())
        .with_context(|| format!("cannot write {}", path.display()))?;
    file.persist(path)?;
    Ok(std::fs::File::open(folder)?.sync_all()?)
}
