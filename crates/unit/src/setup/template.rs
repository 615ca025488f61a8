//! The set-up file as a technician first sees it.

use toml::Table;

/// It opens in Notepad with a double click, and Notepad saves it under the same name.
pub const FILE_NAME: &str = "orchardcam.txt";
pub const RESULT_NAME: &str = "orchardcam-result.txt";
const HEAD: &str = "# orchardcam's set-up. Lines that start with # are not read.
# The unit reads this at every start, and says in orchardcam-result.txt whether it is sound.
# It moves the token, PIN and passwords off this partition and leaves stars.
# To change one, replace all of its stars.
";
/// Each section of the file, in order, with its explanation and an example for when it is not set.
const SECTIONS: [(&str, &str, &str); 7] = [
    ("unit", "What the unit calls itself on a network.", "name = \"north-1\""),
    ("hub", "Where measurements go.", "url = \"https://hub.example.org\"\ntoken = \"from the hub\""),
    (
        "modem",
        "The SIM's access point. It may also need a pin, and the carrier a user and password.",
        "apn = \"internet\"\npin = \"1234\"",
    ),
    ("wifi", "Instead of the modem, or as well.", "name = \"Packing shed\"\npassword = \"its password\""),
    ("ssh", "Lets the holder of this key in as root. Without it, no port is open.", "key = \"ssh-ed25519 AAAA...\""),
    (
        "place",
        "Photos keep to this place's daylight.",
        "time_zone = \"Europe/Rome\"\nlatitude = 44.55\nlongitude = 11.41",
    ),
    ("schedule", "Hourly from 07:00 to 18:00, unless set.", "at = [\"09:00\", \"12:00\", \"15:00\"]"),
];

/// The text of a set-up file that holds `table`, with Windows' line endings.
pub fn commented(mut table: Table) -> String {
    let mut text = String::from(HEAD);
    for (name, explanation, example) in SECTIONS {
        let section = match table.remove(name) {
            Some(section) => Table::from_iter([(name.to_owned(), section)]).to_string(),
            None => format!("[{name}]\n{example}").lines().map(|line| format!("# {line}\n")).collect(),
        };
        text += &format!("\n# {explanation}\n{section}");
    }
    format!("{text}\n{table}").replace('\n', "\r\n")
}
