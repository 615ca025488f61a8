use anyhow::Result;
use hub::{Hub, Options, Server};
use std::io::Write;
use std::net::SocketAddr;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use unit::update::release::Release;
use url::Url;

const FIRST_LINK_FILE: &str = "first-sign-in.txt";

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
    /// How people reach the hub, for links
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
    #[command(subcommand)]
    task: Option<Task>,
}

/// These work while the hub runs.
#[derive(clap::Subcommand)]
enum Task {
    /// Enrol a unit and print its token
    AddUnit {
        name: String,
        #[arg(long)]
        farm: String,
        #[arg(long)]
        block: String,
    },
    /// List the units, as JSON lines
    Units,
    /// Stop a unit's token from working
    Revoke { unit: i64 },
    /// Print a link at which a person chooses a password. Their old password, sessions and keys end
    Invite {
        name: String,
        #[arg(long, required_unless_present = "admin")]
        farm: Option<String>,
        #[arg(long)]
        admin: bool,
    },
    /// Send a file from `orchardcam release sign` to units
    Update {
        file: PathBuf,
        /// A unit's number, as `units` lists it; may be repeated
        #[arg(long, value_name = "N", required_unless_present = "all")]
        unit: Vec<i64>,
        #[arg(long, conflicts_with = "unit")]
        all: bool,
    },
    /// Copy everything to a new folder, from which a hub can start
    Backup { to: PathBuf },
}

pub fn run(args: Args) -> Result<()> {
    let hub = Hub::open(&args.data)?;
    let options = Options {
        listen: args.listen,
        tls: args.tls_cert.zip(args.tls_key),
        behind_proxy: args.behind_proxy,
        public_url: args.public_url,
        pictures: args.pictures,
        smtp: args.smtp,
        mail_from: args.mail_from,
        alert_every: std::time::Duration::from_secs(args.alert_every),
    };
    match args.task {
        Some(Task::AddUnit { name, farm, block }) => println!("{}", hub.add_unit(&farm, &block, &name)?.1),
        Some(Task::Units) => hub
            .units()?
            .iter()
            .try_for_each(|unit| anyhow::Ok(writeln!(std::io::stdout(), "{}", serde_json::to_string(unit)?)?))?,
        Some(Task::Revoke { unit }) => hub.revoke_token(unit)?,
        Some(Task::Invite { name, farm, admin }) => {
            println!("{}", options.link(&hub.invite(hub.grant(&name, farm.as_deref(), admin)?)?))
        }
        Some(Task::Update { file, unit, all }) => {
            let bytes = super::release::read(&file)?;
            anyhow::ensure!(Release::is_update(&bytes), "{} is not from `orchardcam release sign`", file.display());
            let units =
                if all { hub.units()?.iter().filter(|unit| !unit.revoked).map(|unit| unit.id).collect() } else { unit };
            hub.send_update(&bytes, &units)?;
        }
        Some(Task::Backup { to }) => hub.back_up(&to)?,
        None => serve(hub, options, &args.data.join(FIRST_LINK_FILE))?,
    }
    Ok(())
}

fn serve(hub: Hub, options: Options, link_file: &std::path::Path) -> Result<()> {
    let first_link = if hub.has_administrator()? { None } else { Some(hub.invite(hub.grant("admin", None, true)?)?) };
    let server = Server::bind(hub, options)?;
    std::fs::remove_file(link_file).ok();
    // The link is a secret, so it goes to a private file and not to the log.
    if let Some(path) = first_link {
        writeln!(
            std::fs::File::options().write(true).create_new(true).mode(0o600).open(link_file)?,
            "{}",
            server.link(&path)
        )?;
        tracing::info!("to sign in for the first time, open the link in {}", link_file.display());
    }
    tokio::runtime::Runtime::new()?.block_on(async {
        let stop = super::run::stop_signal()?;
        println!("{}", server.link(""));
        sd_notify::notify(&[sd_notify::NotifyState::Ready]).ok();
        tokio::select! {
            ended = server.serve() => ended,
            () = stop => Ok(()),
        }
    })
}
