use anyhow::{Result, ensure};
use hub::{Hub, Options, Role, Server, UnitId};
use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use unit::update::release::Release;
use url::Url;

pub(super) const FIRST_LINK_FILE: &str = "first-sign-in.txt";

/// Receive uploads and serve growers
#[derive(clap::Args)]
pub struct Args {
    /// The hub's folder
    #[arg(long, value_name = "DIR", default_value = "hub", global = true)]
    data: PathBuf,
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: SocketAddr,
    /// The certificate chain, as PEM; a renewed one is picked up within a minute
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// A proxy in front does TLS and sets X-Forwarded-For
    #[arg(long)]
    behind_proxy: bool,
    /// How people and units reach the hub, for links and set-up files
    #[arg(long, value_name = "URL", global = true)]
    public_url: Option<Url>,
    /// An object store for pictures, such as s3://bucket/prefix, with credentials in AWS_* variables [default: DIR/pictures]
    #[arg(long, value_name = "URL")]
    pictures: Option<Url>,
    /// The mail server for warnings, such as smtps://user:password@mail.example.org
    #[arg(long, value_name = "URL", env = "ORCHARDCAM_SMTP", hide_env_values = true, requires = "mail_from")]
    smtp: Option<String>,
    #[arg(long, value_name = "ADDRESS")]
    mail_from: Option<String>,
    /// Seconds between looks for warnings to send
    #[arg(long, value_name = "S", default_value_t = 60, value_parser = super::within::<u64, 1, 3600>)]
    alert_every: u64,
    /// The most that one unit may store; its pictures stop at four fifths of this
    #[arg(long, value_name = "MB", default_value_t = Options::UNIT_QUOTA_MB)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..))]
    unit_quota_mb: u64,
    /// Seconds after which a connection that makes no headway is closed
    #[arg(long, value_name = "S", default_value_t = Options::IDLE_SECONDS, value_parser = super::within::<u64, 1, 3600>)]
    idle_timeout: u64,
    #[command(subcommand)]
    task: Option<Task>,
}

/// All but `restore` work while the hub runs.
#[derive(clap::Subcommand)]
enum Task {
    /// Enrol a unit and print its token
    AddUnit {
        name: String,
        /// A new name adds a farm, unless it is nearly that of another
        #[arg(long)]
        farm: String,
        #[arg(long)]
        block: String,
    },
    /// Add a farm, even one whose name is nearly that of another
    AddFarm { name: String },
    /// List the units, as JSON lines
    Units,
    /// Stop a unit's token from working
    Revoke { unit: UnitId },
    /// Print a link at which a person chooses a password. Their old password, sessions and keys end
    Invite {
        name: String,
        #[arg(long, required_unless_present = "admin")]
        farm: Option<String>,
        /// They also enrol, move and set up the units of their farms
        #[arg(long, conflicts_with = "admin")]
        technician: bool,
        /// They do everything, on every farm
        #[arg(long)]
        admin: bool,
    },
    /// Send a file from `orchardcam release sign` to units
    Update {
        file: PathBuf,
        /// A unit's number, as `units` lists it; may be repeated
        #[arg(long, value_name = "N", required_unless_present = "all")]
        unit: Vec<UnitId>,
        #[arg(long, conflicts_with = "unit")]
        all: bool,
    },
    /// Copy everything to a new folder
    Backup { to: PathBuf },
    /// Put a backup into a stopped hub's folder, keeping its later people, tokens and moves. If those are lost,
    /// nobody signs in and no unit uploads until an administrator confirms them
    Restore { from: PathBuf },
    /// Let the units that came back with a backup upload again. First revoke those that should not
    ConfirmUnits,
}

impl Args {
    fn options(&self) -> Options {
        Options {
            listen: self.listen,
            tls: self.tls_cert.clone().zip(self.tls_key.clone()),
            behind_proxy: self.behind_proxy,
            public_url: self.public_url.clone(),
            pictures: self.pictures.clone(),
            smtp: self.smtp.clone(),
            mail_from: self.mail_from.clone(),
            alert_every: Duration::from_secs(self.alert_every),
            unit_quota_mb: self.unit_quota_mb,
            idle_timeout: Duration::from_secs(self.idle_timeout),
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let options = args.options();
    let data = args.data;
    // Only serving and enrolling create a hub, so a mistyped folder is not taken for an empty one.
    let existing = || Hub::open_existing(&data);
    match args.task {
        None => serve(Hub::open(&data)?, options, &data.join(FIRST_LINK_FILE))?,
        Some(Task::AddUnit { name, farm, block }) => {
            let hub = Hub::open(&data)?;
            let (_, token) = saying_if_new(&hub, Some(&farm), || hub.add_unit(&farm, &block, &name))?;
            println!("{token}");
        }
        Some(Task::AddFarm { name }) => {
            existing()?.add_farm(&name)?;
            eprintln!("added the farm {name:?}");
        }
        Some(Task::Units) => {
            for unit in existing()?.units()? {
                writeln!(std::io::stdout(), "{}", serde_json::to_string(&unit)?)?;
            }
        }
        Some(Task::Revoke { unit }) => {
            existing()?.revoke_token(unit)?;
            eprintln!("revoked unit {unit}");
        }
        Some(Task::Invite { name, farm, technician, admin }) => {
            let role = match (admin, technician) {
                (true, _) => Role::Administrator,
                (_, true) => Role::Technician,
                _ => Role::Grower,
            };
            let hub = existing()?;
            let person = saying_if_new(&hub, farm.as_deref(), || hub.grant(&name, farm.as_deref(), role))?;
            println!("{}", options.link(&hub.invite(person)?));
        }
        Some(Task::Update { file, unit, all }) => update(&existing()?, &file, (!all).then_some(unit))?,
        Some(Task::Backup { to }) => existing()?.back_up(&to)?,
        Some(Task::Restore { from }) => restore(&from, &data)?,
        Some(Task::ConfirmUnits) => eprintln!("units confirmed: {}", existing()?.confirm_units()?),
    }
    Ok(())
}

/// Says so if `change` adds the farm.
fn saying_if_new<T>(hub: &Hub, farm: Option<&str>, change: impl FnOnce() -> hub::Result<T>) -> Result<T> {
    let Some(farm) = farm else { return Ok(change()?) };
    let is_new = !hub.has_farm(farm)?;
    let outcome = change()?;
    if is_new {
        eprintln!("added the new farm {farm:?}");
    }
    Ok(outcome)
}

/// With no `units`, to every active one.
fn update(hub: &Hub, file: &Path, units: Option<Vec<UnitId>>) -> Result<()> {
    let bytes = super::release::read(file)?;
    ensure!(Release::is_update(&bytes), "{} is not from `orchardcam release sign`", file.display());
    let units = match units {
        Some(named) => named,
        None => hub.units()?.iter().filter(|unit| unit.is_active()).map(|unit| unit.id).collect(),
    };
    Ok(hub.send_update(&bytes, &units)?)
}

fn restore(backup: &Path, data: &Path) -> Result<()> {
    let restored = hub::restore(backup, data)?;
    if restored.access_carried_over {
        println!("Restored. People, passwords, keys, tokens and moves stay as they were before the restore.");
    } else {
        println!(
            "Restored, but {} held no later state of this hub, so all passwords, sessions and keys have ended.\n\
             Start the hub, open the link in {}, and confirm which people and units remain.",
            data.display(),
            data.join(FIRST_LINK_FILE).display()
        );
    }
    if let Some(folder) = restored.replaced {
        println!("What was replaced is in {}; delete that once all is well.", folder.display());
    }
    Ok(())
}

fn serve(hub: Hub, options: Options, link_file: &Path) -> Result<()> {
    let first_link = if hub.has_administrator()? {
        None
    } else {
        Some(hub.invite(hub.grant("admin", None, Role::Administrator)?)?)
    };
    let server = Server::bind(hub, options)?;
    std::fs::remove_file(link_file).ok();
    // The link is a secret, so it goes to a private file and not to the log.
    if let Some(path) = first_link {
        let mut file = std::fs::File::options().write(true).create_new(true).mode(0o600).open(link_file)?;
        writeln!(file, "{}", server.link(&path))?;
        tracing::info!("no administrator can sign in yet; open the link in {}", link_file.display());
    }
    tokio::runtime::Runtime::new()?.block_on(async {
        let stop = super::run::stop_signal()?;
        println!("{}", server.link(""));
        sd_notify::notify(&[sd_notify::NotifyState::Ready]).ok();
        tokio::select! {
            ended = server.serve() => Ok(ended?),
            () = stop => Ok(()),
        }
    })
}
