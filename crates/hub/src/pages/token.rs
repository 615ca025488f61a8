//! Shows a unit's new token, with a set-up file that is ready for its card.

use super::forms::{Fields, field};
use super::layout::secret;
use crate::error::{Result, bad};
use crate::options::Options;
use crate::user::User;
use axum::response::Response;
use base64::Engine;
use maud::{Markup, html};
use unit::config::set;
use unit::setup::{FILE_NAME, commented};

/// What the set-up file says besides the unit's name and token.
pub(super) struct Card(toml::Table);

impl Card {
    pub fn fields(typed: &Fields) -> Markup {
        html! {
            (field("SIM's APN (optional)", "apn", "text", typed.text("apn")))
            (field("Time zone, such as Europe/Rome (optional)", "time_zone", "text", typed.text("time_zone")))
        }
    }

    /// Read before the token is made, which cannot be shown twice.
    pub fn read(fields: &Fields) -> Result<Self> {
        let mut table = toml::Table::new();
        if !fields.text("time_zone").is_empty() {
            set(&mut table, "place", "time_zone", fields.text("time_zone"));
            unit::config::check_remote(&table.to_string()).map_err(bad)?;
        }
        if !fields.text("apn").is_empty() {
            set(&mut table, "modem", "apn", fields.text("apn"));
        }
        Ok(Self(table))
    }

    /// The hub keeps no token, so the page itself holds the file.
    pub fn page(self, options: &Options, user: &User, title: &str, name: &str, token: &str) -> Response {
        let Self(mut table) = self;
        set(&mut table, "unit", "name", name);
        set(&mut table, "hub", "url", options.link(""));
        set(&mut table, "hub", "token", token);
        let file = base64::prelude::BASE64_STANDARD.encode(commented(table));
        let download = html! {
            p { a.button download=(FILE_NAME) href={"data:text/plain;charset=utf-8;base64," (file)} { "Download " (FILE_NAME) } }
            p { "Copy the file onto the card's boot partition, in place of the one that is there." }
            @if options.public_url.is_none() {
                p.warning {
                    "The hub was started without --public-url, so the file names " (options.link("")) ". "
                    "Correct that if the unit reaches the hub at another address."
                }
            }
            a href="/units" { "All units" }
        };
        secret(user, title, "This is its token, the setting hub.token.", token, download)
    }
}
