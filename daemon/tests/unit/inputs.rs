use std::path::Path;
use unit::config::Config;
use unit::machine::battery::{read_volts, ve_direct_volts};
use unit::power::Level;
use unit::schedule::sun_height;

fn config(text: &str) -> Config {
    Config::parse(text, Path::new("")).unwrap()
}

fn next_photos(settings: &str, after: &str, count: usize) -> Vec<String> {
    let config = config(settings);
    let times =
        std::iter::successors(after.parse().ok(), |&at| config.schedule.next_after(at, &config.zone(), &config.place));
    times.skip(1).take(count).map(|at| at.strftime("%m-%d %H:%M").to_string()).collect()
}

#[test]
fn schedules_follow_the_orchards_clock_sun_and_season() {
    assert_eq!(next_photos("", "2026-06-01T17:30Z", 2), ["06-01 18:00", "06-02 07:00"]);
    // Summer time ends between these two.
    assert_eq!(
        next_photos("place.time_zone = 'Europe/Rome'\nschedule.at = [09:00:00]", "2026-10-24T00:00Z", 2),
        ["10-24 07:00", "10-25 08:00"]
    );
    let southern = "[schedule]\nat = ['12:00']\nseason_start = '12-31'\nseason_end = '01-01'";
    assert_eq!(next_photos(southern, "2026-06-01T00:00Z", 3), ["12-31 12:00", "01-01 12:00", "12-31 12:00"]);
    let sunny = "[place]\nlatitude = 51.5\nlongitude = 0\n[schedule]\nevery = '1h'\nsun_above = 58";
    assert_eq!(
        next_photos(sunny, "2026-06-21T00:00Z", 4),
        ["06-21 11:00", "06-21 12:00", "06-21 13:00", "06-22 11:00"]
    );
    assert!((sun_height("2026-06-21T12:02Z".parse().unwrap(), (51.5, 0.0)) - 61.9).abs() < 0.1);
}

#[test]
fn the_example_settings_are_sound_with_every_line_switched_on() {
    let example = include_str!("../../../config/orchardcam.toml");
    config(example);
    let is_setting =
        |line: &&str| line.starts_with('[') || line.split_once(" = ").is_some_and(|(key, _)| !key.contains(' '));
    let lines: Vec<&str> =
        example.lines().map(|line| line.strip_prefix("# ").unwrap_or(line)).filter(is_setting).collect();
    assert_eq!(config(&lines.join("\n")).modem.unwrap().apn, "internet");
}

#[test]
fn a_wrong_setting_is_named_and_a_token_never_is() {
    for (text, named) in [
        ("[schedule]\nevry = '1h'", "evry"),
        ("[schedule]\nevery = 'often'", "schedule.every"),
        ("place.time_zone = 'Rome'", "time_zone"),
        ("block.target_mm = 3", "target_mm"),
        ("[hub]\nurl = 'http://hub.example.org'\ntoken = 'secret'", "https"),
        ("[hub]\ntoken = secret", "line 2"),
    ] {
        let message = format!("{:#}", Config::parse(text, Path::new("")).err().unwrap());
        assert!(message.contains(named) && !message.contains("secret"), "{message}");
    }
    assert!(
        config("").overlaid("hub.url = 'https://elsewhere.example'").err().unwrap().to_string().contains("hub.url")
    );
    assert_eq!(config("block.name = 'a'").overlaid("block.target_mm = 80").unwrap().block.name, "a");
}

#[test]
fn power_falls_by_steps_and_recovers_with_a_margin() {
    let (power, mut level) = (config("").power, Level::Normal);
    let levels = [12.6, 12.1, 11.9, 11.7, 11.4, 11.6, 12.25, 12.5, 0.0].map(|volts| {
        level = power.level(Some(volts), level);
        level as u8
    });
    assert_eq!(levels, [0, 1, 2, 3, 4, 4, 1, 0, 0]);
}

#[test]
fn batteries_are_read_from_ve_direct_and_the_kernel() {
    let frame = |millivolts: u32| {
        let text = format!("\r\nPID\t0xA053\r\nV\t{millivolts}\r\nVPV\t18000\r\nChecksum\t").into_bytes();
        [&text[..], &[0u8.wrapping_sub(text.iter().fold(0, |sum, &byte| byte.wrapping_add(sum)))]].concat()
    };
    let (mut damaged, sound) = (frame(11_000), frame(12_840));
    damaged[17] ^= 1;
    let stream = [&frame(9000)[5..], &damaged, &sound[..9], b":A0102000543\n", &sound[9..]].concat();
    assert_eq!(ve_direct_volts(stream), Some(12.84));
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("voltage_now", "12500000\n"), ("in1_input", "12500\n")] {
        std::fs::write(folder.path().join(name), text).unwrap();
        assert_eq!(read_volts(&folder.path().join(name)).unwrap(), 12.5);
    }
}
