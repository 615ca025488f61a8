use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use protocol::{Order, Request};
use reqwest::StatusCode;
use std::path::PathBuf;
use store::Store;
use unit::config::Hub;
use unit::folder::Folder;
use unit::link::{self, Https};
use unit::upload::{self, Contact, Host, Progress};

/// Send a season that replay made to a hub, as a unit that is enrolled there. A second run sends only what is new
#[derive(clap::Args)]
pub struct Args {
    /// The folder that replay wrote
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    #[arg(long, value_name = "URL")]
    hub: url::Url,
    /// The unit's token, from `hub add-unit` or the hub's pages
    #[arg(long, env = "ORCHARDCAM_TOKEN", hide_env_values = true)]
    token: String,
    /// The hub's certificate, as PEM, if no public authority signed it
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Join what the hub has from another folder or card of this unit, and refuse that one from now on
    #[arg(long)]
    take_over: bool,
    /// Send it even though it was recorded for another unit, or has been sent as one
    #[arg(long)]
    reassign: bool,
}

/// Takes entries, so that the folder's reports match the hub's. It has no camera to do the rest with.
pub(super) struct Laptop<'a>(pub &'a Store);

impl Host for Laptop<'_> {
    fn obey(&mut self, order: &Order) -> store::Result<Option<String>> {
        let Request::Note(entry) = &order.request else {
            return Ok(Some("this unit is a folder of photos that `orchardcam send` uploads".into()));
        };
        match self.0.add_note(&entry.clone().into()) {
            Err(store::Error::Refused(reason)) => Ok(Some(reason)),
            added => added.map(|()| None),
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    unit::config::check_address(&args.hub).context("--hub")?;
    let token = args.token.trim().to_owned();
    ensure!(token.bytes().all(|byte| byte.is_ascii_graphic()), "--token holds a space");
    let hub = Hub { ca_file: args.ca_file, monthly_mb: f64::MAX, ..Hub::new(args.hub, token) };
    let store = Folder::at(&args.data).store()?;
    let (folder, _lock) = Folder::claim(&args.data)?;
    let runtime = tokio::runtime::Runtime::new()?;
    let mut link = Https::new(&hub, Timestamp::now(), runtime.handle().clone())?;

    let welcome = upload::greet(&mut link, Some(&store))?;
    let title = welcome.title.replace(char::is_control, " ");
    ensure!(
        args.take_over || !welcome.has_other_stream,
        "another card or folder uploads as {title}. Enrol a unit for this folder, \
         or give --take-over, after which the hub refuses the other"
    );
    if args.reassign {
        unit::custody::reassign(&store, &hub)?;
    }
    let mut deliver = || {
        let now = Timestamp::now();
        let contact = Contact { store: &store, folder: &folder, link: &mut link, hub: &hub, now, with_pictures: true };
        contact.run(&mut Laptop(&store))
    };
    match deliver() {
        Err(error @ upload::Error::AnotherUnit) => bail!("{error}; give --reassign if it is all for {title}"),
        // This folder was itself taken over from.
        Err(upload::Error::Link(link::Error::Refused(StatusCode::CONFLICT, _))) if args.take_over => {
            upload::start_new_stream(&store)?;
            deliver()?
        }
        outcome => outcome?,
    };
    ensure!(store.changes_after(Progress::read(&store)?.sent)? == 0, "not all was sent; run this again");
    println!("the hub has all {} photos, as {title}", store.photo_count()?);
    Ok(())
}
