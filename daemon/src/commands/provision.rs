use anyhow::{Context, Result, ensure};
use protocol::{Enrolled, Enrolment, NewUnit};
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use toml::Table;
use unit::config::{self, parse_table, set};
use unit::folder::{write_whole, write_with_mode};
use unit::link::{Https, Link};
use unit::setup::{FILE_NAME, Setup, commented, is_pin};

const COLUMNS: [&str; 10] =
    ["name", "farm", "block", "apn", "pin", "modem_user", "modem_password", "time_zone", "latitude", "longitude"];
const REQUIRED_COLUMNS: usize = 3;
const CA_NAME: &str = "hub-ca.pem";
const PASSWORD: &str = "ORCHARDCAM_PASSWORD";

/// Enrol units at the hub, and write the set-up file for each one's SD card
#[derive(clap::Args)]
pub struct Args {
    /// The unit's name
    #[arg(required_unless_present = "csv", requires_all = ["farm", "block"])]
    name: Option<String>,
    /// Many units, with the columns name, farm and block, and perhaps apn, pin, modem_user, modem_password,
    /// time_zone, latitude and longitude
    #[arg(long, value_name = "FILE", conflicts_with = "name")]
    csv: Option<PathBuf>,
    /// The card's boot partition; with --csv, a folder that gets a folder for each unit
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[arg(long, value_name = "URL")]
    hub: url::Url,
    /// An administrator of the hub. The password is asked for, or taken from ORCHARDCAM_PASSWORD
    #[arg(long, value_name = "NAME", default_value = "admin")]
    admin: String,
    /// Give a unit that is already enrolled a new token, as for a replacement card. Its old card stops working
    #[arg(long)]
    renew: bool,
    #[arg(long)]
    farm: Option<String>,
    #[arg(long)]
    block: Option<String>,
    #[arg(long)]
    apn: Option<String>,
    #[arg(long)]
    pin: Option<String>,
    /// If the carrier asks for a user name
    #[arg(long, value_name = "NAME")]
    modem_user: Option<String>,
    #[arg(long, value_name = "PASSWORD", env = "ORCHARDCAM_MODEM_PASSWORD", hide_env_values = true)]
    modem_password: Option<String>,
    /// Such as Europe/Rome
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
    #[arg(long, allow_negative_numbers = true)]
    latitude: Option<String>,
    #[arg(long, allow_negative_numbers = true)]
    longitude: Option<String>,
    /// The authority that signed the hub's certificate, if it is not a public one
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Any other settings for every unit, such as [schedule], [wifi], [ssh] and hub.update_key
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
}

/// One unit's set-up, all but its token.
struct Card {
    unit: NewUnit,
    settings: Table,
    folder: PathBuf,
}

impl Args {
    /// In the order of COLUMNS.
    fn options(&self) -> [&Option<String>; COLUMNS.len()] {
        [
            &self.name,
            &self.farm,
            &self.block,
            &self.apn,
            &self.pin,
            &self.modem_user,
            &self.modem_password,
            &self.time_zone,
            &self.latitude,
            &self.longitude,
        ]
    }

    /// An empty field takes the option of the same name.
    fn card(&self, fields: [String; COLUMNS.len()], common: &Table) -> Result<Card> {
        let options = self.options();
        let value = |at: usize| if fields[at].is_empty() { options[at].clone() } else { Some(fields[at].clone()) };
        let [name, farm, block, apn, pin, user, password, zone, latitude, longitude] = std::array::from_fn(value);
        let unit = NewUnit {
            name: name.context("the name is missing")?,
            farm: farm.context("the farm is missing")?,
            block: block.context("the block is missing")?,
        };
        ensure!(
            pin.as_deref().is_none_or(is_pin),
            "a PIN has 4 to 8 digits; a spreadsheet drops leading zeros unless the column is text"
        );
        let mut settings = common.clone();
        for (section, key, text) in [
            ("unit", "name", Some(unit.name.clone())),
            ("hub", "url", Some(self.hub.to_string())),
            ("hub", "token", Some("to-come".into())),
            ("hub", "ca_file", self.ca_file.as_ref().map(|_| CA_NAME.into())),
            ("modem", "apn", apn),
            ("modem", "pin", pin),
            ("modem", "user", user),
            ("modem", "password", password),
            ("place", "time_zone", zone),
        ] {
            if let Some(text) = text {
                set(&mut settings, section, key, text);
            }
        }
        for (key, text) in [("latitude", latitude), ("longitude", longitude)] {
            let Some(text) = text else { continue };
            let degrees = text.replace(',', ".").parse::<f64>().ok();
            let degrees = degrees.with_context(|| format!("the {key} {text:?} is not a number such as 44.55"))?;
            set(&mut settings, "place", key, degrees);
        }
        Setup::checked(settings.clone())?;
        Ok(Card { folder: self.folder(&unit), unit, settings })
    }

    fn cards(&self) -> Result<Vec<Card>> {
        let cannot_use = |file: &Path| format!("cannot use {}", file.display());
        let common = match &self.settings {
            Some(file) => {
                config::read_text(file).and_then(|text| parse_table(&text)).with_context(|| cannot_use(file))?
            }
            None => Table::new(),
        };
        match &self.csv {
            Some(file) => self.cards_from(file, &common).with_context(|| cannot_use(file)),
            None => Ok(vec![self.card(Default::default(), &common)?]),
        }
    }

    fn cards_from(&self, file: &Path, common: &Table) -> Result<Vec<Card>> {
        let rows = tables::read_columns(file, COLUMNS, REQUIRED_COLUMNS)?;
        rows.into_iter()
            .map(|row| self.card(row.fields, common).with_context(|| format!("line {}", row.line)))
            .collect()
    }

    fn folder(&self, unit: &NewUnit) -> PathBuf {
        let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        if self.csv.is_some() { self.out.join(plain(&unit.farm)).join(plain(&unit.name)) } else { self.out.clone() }
    }
}

pub fn run(args: Args) -> Result<()> {
    config::check_address(&args.hub).context("--hub")?;
    let cards = args.cards()?;
    // A token is given only once, so everything that could stop it being written down is tried first.
    prepare_folders(&cards, args.renew)?;
    let authority = args.ca_file.as_deref().map(super::release::read).transpose()?;
    let (units, files): (Vec<_>, Vec<_>) =
        cards.into_iter().map(|card| (card.unit, (card.folder, card.settings))).unzip();
    for ((folder, mut settings), token) in files.into_iter().zip(enrol(args, units)?) {
        let file = folder.join(FILE_NAME);
        set(&mut settings, "hub", "token", token);
        write_with_mode(&file, commented(settings).as_bytes(), 0o600)?;
        if let Some(pem) = &authority {
            write_whole(&folder.join(CA_NAME), pem)?;
        }
        println!("{}", file.display());
    }
    Ok(())
}

fn prepare_folders(cards: &[Card], renew: bool) -> Result<()> {
    let mut seen = HashSet::new();
    for Card { unit, folder, .. } in cards {
        let is_first = seen.insert(folder.to_string_lossy().to_lowercase());
        ensure!(is_first, "{} has two units named like {}", unit.farm, unit.name);
        let file = folder.join(FILE_NAME);
        let has_token =
            std::fs::read_to_string(&file).is_ok_and(|text| text.lines().any(|line| line.starts_with("token")));
        ensure!(renew || !has_token, "{} already sets a unit up; give --renew to replace it", file.display());
    }
    for Card { folder, .. } in cards {
        let trial = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        trial.with_context(|| format!("cannot write to {}", folder.display()))?;
    }
    Ok(())
}

/// Returns each unit's token.
fn enrol(args: Args, units: Vec<NewUnit>) -> Result<Vec<String>> {
    let password =
        std::env::var(PASSWORD).or_else(|_| rpassword::prompt_password(format!("{}'s password: ", args.admin)));
    let password = password.with_context(|| format!("cannot ask for the password; set {PASSWORD}"))?;
    let request = serde_json::to_vec(&Enrolment { admin: args.admin, password, renew: args.renew, units })?;
    let runtime = tokio::runtime::Runtime::new()?;
    let hub = config::Hub { ca_file: args.ca_file, ..config::Hub::new(args.hub, "none".into()) };
    let mut link = Https::new(&hub, jiff::Timestamp::now(), runtime.handle().clone())?;
    let answer = link.send(reqwest::Method::POST, "enrol", request)?;
    let enrolled: Enrolled =
        serde_json::from_slice(&answer).context("that is not an orchardcam hub of this version")?;
    for farm in enrolled.new_farms {
        eprintln!("added the new farm {farm:?}");
    }
    Ok(enrolled.tokens)
}
