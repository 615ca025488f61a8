use anyhow::{Context, Result, ensure};
use protocol::{Enrolment, NewUnit};
use std::path::{Path, PathBuf};
use tables::Table;
use unit::config::{self, parse_table, set};
use unit::folder::write_with_mode;
use unit::link::{Https, Link};
use unit::setup::{FILE_NAME, Setup};

const COLUMNS: [&str; 8] = ["name", "farm", "block", "apn", "pin", "time_zone", "latitude", "longitude"];
const CA_NAME: &str = "hub-ca.pem";
const PASSWORD: &str = "ORCHARDCAM_PASSWORD";
/// Each section of the file, in order, with its explanation and an example for when it is not set.
const SECTIONS: [(&str, &str, &str); 7] = [
    ("unit", "What the unit calls itself on a network.", "name = \"north-1\""),
    ("hub", "Where measurements go.", "url = \"https://hub.example.org\"\ntoken = \"from the hub\""),
    ("modem", "The SIM's access point, and its PIN if it has one.", "apn = \"internet\"\npin = \"1234\""),
    ("wifi", "Instead of the modem, or as well.", "name = \"Packing shed\"\npassword = \"its password\""),
    ("ssh", "Lets the holder of this key in as root. Without it, no port is open.", "key = \"ssh-ed25519 AAAA...\""),
    (
        "place",
        "Photos keep to this place's daylight.",
        "time_zone = \"Europe/Rome\"\nlatitude = 44.55\nlongitude = 11.41",
    ),
    ("schedule", "Hourly from 07:00 to 18:00, unless set.", "at = [\"09:00\", \"12:00\", \"15:00\"]"),
];

/// Enrol units at the hub, and write the set-up file for each one's SD card
#[derive(clap::Args)]
pub struct Args {
    /// The unit's name
    #[arg(required_unless_present = "csv", requires_all = ["farm", "block"])]
    name: Option<String>,
    /// Many units, with the columns name, farm and block, and perhaps apn, pin, time_zone, latitude and longitude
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

impl Args {
    /// A unit and its settings. An empty field takes the option of the same name.
    fn unit(&self, fields: [String; 8], common: &toml::Table) -> Result<(NewUnit, toml::Table)> {
        let options = [
            &self.name,
            &self.farm,
            &self.block,
            &self.apn,
            &self.pin,
            &self.time_zone,
            &self.latitude,
            &self.longitude,
        ];
        let [name, farm, block, apn, pin, zone, latitude, longitude] = std::array::from_fn(|at| {
            Some(fields[at].clone()).filter(|field| !field.is_empty()).or(options[at].clone())
        });
        let unit = NewUnit {
            name: name.context("the name is missing")?,
            farm: farm.context("the farm is missing")?,
            block: block.context("the block is missing")?,
        };
        ensure!(
            pin.as_ref()
                .is_none_or(|pin| (4..=8).contains(&pin.len()) && pin.bytes().all(|byte| byte.is_ascii_digit())),
            "a PIN has 4 to 8 digits; a spreadsheet drops leading zeros unless the column is text"
        );
        let mut table = common.clone();
        let texts = [
            ("unit", "name", Some(unit.name.clone())),
            ("hub", "url", Some(self.hub.to_string())),
            ("hub", "token", Some("to-come".into())),
            ("hub", "ca_file", self.ca_file.as_ref().map(|_| CA_NAME.into())),
            ("modem", "apn", apn),
            ("modem", "pin", pin),
            ("place", "time_zone", zone),
        ];
        for (section, key, text) in texts {
            text.into_iter().for_each(|text| set(&mut table, section, key, text));
        }
        for (key, text) in [("latitude", latitude), ("longitude", longitude)] {
            let Some(text) = text else { continue };
            let degrees = text.replace(',', ".").parse::<f64>().ok();
            set(
                &mut table,
                "place",
                key,
                degrees.with_context(|| format!("the {key} {text:?} is not a number such as 44.55"))?,
            );
        }
        Setup::checked(table.clone())?;
        Ok((unit, table))
    }

    fn units(&self) -> Result<Vec<(NewUnit, toml::Table)>> {
        let read = |file: &Path| parse_table(&config::read_text(file)?);
        let common =
            self.settings.as_deref().map(|file| read(file).with_context(|| format!("cannot use {}", file.display())));
        let common = common.transpose()?.unwrap_or_default();
        let Some(file) = &self.csv else { return Ok(vec![self.unit(Default::default(), &common)?]) };
        let units = Table::read_some(file, COLUMNS, 3).and_then(|table| {
            let unit =
                |row: tables::Row<8>| self.unit(row.fields, &common).with_context(|| format!("line {}", row.line));
            table.rows.into_iter().map(unit).collect()
        });
        units.with_context(|| format!("cannot use {}", file.display()))
    }

    fn folder(&self, unit: &NewUnit) -> PathBuf {
        let plain = |name: &str| name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        if self.csv.is_some() { self.out.join(plain(&unit.farm)).join(plain(&unit.name)) } else { self.out.clone() }
    }
}

pub fn run(args: Args) -> Result<()> {
    unit::config::check_address(&args.hub).context("--hub")?;
    let (units, tables): (Vec<_>, Vec<_>) = args.units()?.into_iter().unzip();
    let (folders, mut seen): (Vec<_>, _) =
        (units.iter().map(|unit| args.folder(unit)).collect(), std::collections::HashSet::new());
    // A token is given only once, so everything that could stop it being written down is tried first.
    for (folder, unit) in folders.iter().zip(&units) {
        ensure!(
            seen.insert(folder.to_string_lossy().to_lowercase()),
            "{} has two units named like {}",
            unit.farm,
            unit.name
        );
        let has_token = std::fs::read_to_string(folder.join(FILE_NAME))
            .is_ok_and(|text| text.lines().any(|line| line.starts_with("token")));
        ensure!(
            args.renew || !has_token,
            "{} already sets a unit up; give --renew to replace it",
            folder.join(FILE_NAME).display()
        );
    }
    for folder in &folders {
        std::fs::create_dir_all(folder)
            .and_then(|()| tempfile::tempfile_in(folder))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
    }
    let authority = args.ca_file.as_deref().map(super::release::read).transpose()?;
    let password =
        std::env::var(PASSWORD).or_else(|_| rpassword::prompt_password(format!("{}'s password: ", args.admin)));
    let password = password.with_context(|| format!("cannot ask for the password; set {PASSWORD}"))?;

    let (runtime, hub) = (
        tokio::runtime::Runtime::new()?,
        config::Hub { ca_file: args.ca_file, ..config::Hub::new(args.hub, "none".into()) },
    );
    let request = serde_json::to_vec(&Enrolment { admin: args.admin, password, renew: args.renew, units })?;
    let answer = Https::new(&hub, jiff::Timestamp::now(), runtime.handle().clone())?.send(
        reqwest::Method::POST,
        "enrol",
        request,
    )?;
    let tokens: Vec<String> = serde_json::from_slice(&answer).context("that is not an orchardcam hub")?;
    for ((folder, mut table), token) in folders.iter().zip(tables).zip(tokens) {
        set(&mut table, "hub", "token", token);
        write_with_mode(&folder.join(FILE_NAME), commented(table).as_bytes(), 0o600)?;
        authority.iter().try_for_each(|pem| unit::folder::write_whole(&folder.join(CA_NAME), pem))?;
        println!("{}", folder.join(FILE_NAME).display());
    }
    Ok(())
}

pub(super) fn commented(mut table: toml::Table) -> String {
    let mut text = String::from(
        "# orchardcam's set-up. Lines that start with # are not read. Keep the straight quotes.\n\
         # The unit reads this at every start, and says in orchardcam-result.txt whether it is sound.\n\
         # It moves the token, PIN and password off this partition and leaves stars.\n\
         # Type over the stars to change one.\n",
    );
    for (name, explanation, example) in SECTIONS {
        let section = match table.remove(name) {
            Some(section) => toml::Table::from_iter([(name.to_owned(), section)]).to_string(),
            None => format!("[{name}]\n{example}").lines().map(|line| format!("# {line}\n")).collect(),
        };
        text += &format!("\n# {explanation}\n{section}");
    }
    format!("{text}\n{table}").replace('\n', "\r\n")
}
